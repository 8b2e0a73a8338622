import { count, oneLine } from "../state/text.ts";

export const REPLY_LIMIT = 30_000;

/** What a tool's bodies may take together, leaving room for the fields. */
export const BODY_LIMIT = 27_000;

const FIELD_LIMIT = 1500;

export interface Reply {
  /** `name: value` lines. Undefined, false and empty values are left out. */
  fields?: Record<string, string | number | boolean | undefined>;
  /** Raw text, each under a `--- name` line. `rest` says how to get what a cut leaves out. */
  bodies?: { name: string; text: string; rest?: string }[];
  /** Not sent: what a `write` effect left in its file, so that undo need not read it back. */
  written?: Buffer;
  /** Base64. */
  image?: { data: string; mimeType: string };
}

export function renderReply({ fields = {}, bodies = [] }: Reply): string {
  let head = "";
  for (const name in fields) {
    const value = fields[name];
    if (value === undefined || value === false || value === "") continue;
    head += `${head && "\n"}${name}: ${oneLine(cutMiddle(String(value), FIELD_LIMIT))}`;
  }
  let room = REPLY_LIMIT - head.length;
  let wanted = 0;
  for (const { name, text } of bodies) {
    if (text !== "") room -= `\n--- ${name}\n`.length;
    wanted += text.length;
  }
  const cap = wanted > room ? evenShare(bodies, room) : room;
  let reply = head;
  let separator = head && "\n";
  for (const { name, text, rest } of bodies) {
    if (text === "") continue;
    const shown = cutMiddle(text, cap, rest);
    reply += `${separator}--- ${name}\n${shown}`;
    separator = shown.endsWith("\n") ? "" : "\n";
  }
  return reply || "ok";
}

/** Short bodies stay whole, and the long ones split what is left evenly. */
function evenShare(bodies: { text: string }[], room: number): number {
  let left = room;
  let share = 0;
  for (const [index, size] of bodies
    .map(({ text }) => text.length)
    .sort((a, b) => a - b)
    .entries()) {
    share = Math.min(size, Math.floor(left / (bodies.length - index)));
    left -= share;
  }
  return share;
}

/** Keeps the head and the tail within `limit`, and counts what is missing between them. */
export function cutMiddle(text: string, limit: number, rest?: string): string {
  if (text.length <= limit) return text;
  const marker = (missing: number): string => `\n[${count(missing, "character")} cut${rest ? `; ${rest}` : ""}]\n`;
  const half = Math.max(Math.floor((limit - marker(text.length).length) / 2), 0);
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  return head + marker(text.length - head.length - tail.length) + tail;
}
