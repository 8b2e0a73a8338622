import { count } from "../../state/text.ts";

const LONG = 1000;
const KEPT = 100;

/** A diff for the agent's eyes. A very long line, as of a minified file, keeps only what lies around its change. */
export function shortenLongLines(diff: string): string {
  const lines = diff.split("\n");
  if (lines.every((line) => line.length <= LONG)) return diff;
  const partners = pairLines(lines);
  return lines.map((line, index) => (line.length > LONG ? shorten(line, partners.get(index)) : line)).join("\n");
}

/** For each removed or added line, the one at its place on the other side. */
function pairLines(lines: string[]): Map<number, string> {
  const partners = new Map<number, string>();
  let removed: number[] = [];
  let paired = 0;
  for (const [index, line] of lines.entries()) {
    if (line.startsWith("-")) removed.push(index);
    else if (line.startsWith("+")) {
      const old = removed[paired++];
      if (old !== undefined) partners.set(old, line).set(index, lines[old] ?? "");
    } else if (!line.startsWith("\\")) [removed, paired] = [[], 0];
  }
  return partners;
}

function shorten(line: string, partner = ""): string {
  const shorter = Math.min(line.length, partner.length);
  let start = 1;
  while (start < shorter && line[start] === partner[start]) start++;
  let tail = 0;
  while (start + tail < shorter && line.at(-1 - tail) === partner.at(-1 - tail)) tail++;
  const end = line.length - tail;
  return line.charAt(0) + [line.slice(1, start), line.slice(start, end), line.slice(end)].map(ends).join("");
}

function ends(text: string): string {
  if (text.length <= 3 * KEPT) return text;
  // A cut may fall inside a surrogate pair.
  const [head, tail] = [text.slice(0, KEPT), text.slice(-KEPT)].map((part) => part.replace(/\p{Cs}/gu, ""));
  return `${head}[${count(text.length - 2 * KEPT, "character")} cut]${tail}`;
}
