import { HandrailError, toHandrailError } from "../state/errors.ts";
import { type Key, SHORTCUT_MODIFIER } from "../state/keys.ts";
import type { InputEvent, Point, Window } from "./desktop.ts";
import type { Guard } from "./guard.ts";
import type { ActionOf } from "./methods.ts";
import type { Turn } from "./seat.ts";
import { pause, waitFor } from "./wait.ts";

const FRAME_MS = 12;
const CLICK_FOCUS_MS = 300;
/** Chromium counts presses that bear the same time as one click. */
const BETWEEN_CLICKS_MS = 10;
/** A form checks its field in the background, and ignores an Enter that comes before that is done. */
const BEFORE_SUBMIT_MS = 200;
/** Toolkits take a press for a drag only after several moves. */
const LEAST_DRAG_STEPS = 5;
const LONGEST_AUTO_TYPED = 200;

function holding(keys: Key[], events: InputEvent[]): InputEvent[] {
  const turn =
    (down: boolean) =>
    (key: Key): InputEvent => ({ type: "key", key, down });
  return [...keys.map(turn(true)), ...events, ...keys.toReversed().map(turn(false))];
}

async function sendAt({ desktop, seat }: Turn, point: Point, events: InputEvent[] = []): Promise<void> {
  await desktop.input([{ type: "move", x: point.x, y: point.y }, ...events]);
  seat.pointer = point;
}

async function glide(turn: Turn, from: Point, to: Point, ms: number, leastSteps: number): Promise<void> {
  const steps = Math.max(Math.round(ms / FRAME_MS), leastSteps);
  for (let step = 1; step <= steps; step++) {
    if (ms > 0) await pause(ms / steps, turn.signal);
    turn.assertMayAct();
    const share = step / steps;
    await sendAt(turn, { x: from.x + (to.x - from.x) * share, y: from.y + (to.y - from.y) * share });
  }
}

export async function move(turn: Turn, { at, ms }: ActionOf<"move">): Promise<void> {
  await glide(turn, (await turn.desktop.pointer()) ?? turn.seat.pointer ?? at, at, ms, 1);
}

/** Each press goes out together with its release, so that a stop can leave nothing held. Gives a note of any doubt. */
export async function click(
  turn: Turn,
  guard: Guard,
  window: Window | undefined,
  { at, button, count, modifiers }: ActionOf<"click">,
): Promise<string | undefined> {
  function send(clicks: number): Promise<void> {
    const presses: InputEvent[] = [
      { type: "button", button, down: true, clicks },
      { type: "button", button, down: false, clicks },
    ];
    return sendAt(turn, at, modifiers.length > 0 ? holding(modifiers, presses) : presses);
  }
  await send(1);
  for (let clicks = 2; clicks <= count; clicks++) {
    await pause(BETWEEN_CLICKS_MS, turn.signal);
    // A click may close a menu or a window, and lay bare another app.
    const sent = (!window || (await guard.admitsPointer(at))) && (await send(clicks).then(() => true, unlessOvertaken));
    if (!sent)
      return `Only ${clicks - 1} of ${count} clicks were sent, since another window then lay under the pointer.`;
  }
  return !window || window.focused || window.overlay ? undefined : awaitFocus(turn, window);
}

function unlessOvertaken(error: unknown): false {
  if (error instanceof HandrailError && error.code === "TARGET_NOT_FRONTMOST") return false;
  throw error;
}

/** The focus follows a moment later, and the next call's keys must not go to the window that is losing it. */
async function awaitFocus({ desktop, signal }: Turn, window: Window): Promise<string | undefined> {
  await waitFor(async () => (await desktop.keyboardTarget())?.id === window.id, CLICK_FOCUS_MS, signal);
  if ((await desktop.keyboardTarget())?.app.id === window.app.id) return undefined;
  return "That app did not get the focus. The click may only have closed another app's menu.";
}

export function scroll(turn: Turn, at: Point, { dx, dy }: ActionOf<"scroll">): Promise<void> {
  return sendAt(turn, at, [{ type: "scroll", dx, dy }]);
}

export async function drag(turn: Turn, guard: Guard, { at, to, ms }: ActionOf<"drag">): Promise<void> {
  const button = (down: boolean): InputEvent => ({ type: "button", button: "left", down, clicks: 1 });
  await guard.pointer(to);
  let dropAt = at;
  try {
    await sendAt(turn, at, [button(true)]);
    await glide(turn, at, to, ms, LEAST_DRAG_STEPS);
    // The app under the pointer must have time to accept the drop.
    await pause(3 * FRAME_MS, turn.signal);
    await guard.pointer(to);
    dropAt = to;
  } finally {
    // A drag that is cut short goes back to its start, and drops nothing on an app that lies on the way.
    await sendAt(turn, dropAt, [button(false)]);
  }
}

export async function pressChord({ desktop }: Turn, guard: Guard, keys: Key[], repeat = 1): Promise<void> {
  for (let pressed = 0; pressed < repeat; pressed++) {
    await guard.keyboard().catch((error: unknown) => {
      throw pressed === 0 ? error : partly(error, `${pressed} of ${repeat} presses were sent.`);
    });
    await desktop.input(holding(keys, []));
  }
}

export async function enterText(
  turn: Turn,
  guard: Guard,
  window: Window | undefined,
  { text, mode }: Omit<ActionOf<"text">, "type">,
): Promise<"typed" | "pasted"> {
  const { desktop } = turn;
  const typable = mode !== "paste" && (await desktop.canType(text));
  if (mode === "keystroke" && !typable) {
    throw new HandrailError("UNSUPPORTED", "This desktop would drop some of these characters. Use the mode paste.");
  }
  const inTerminal = window?.app.categories?.includes("TerminalEmulator") === true;
  const types = typable && (mode === "keystroke" || !(await isBetterPasted(turn, text, inTerminal)));
  const body = mode === "auto" ? text.replace(/(?<=.)\n$/s, "") : text;
  if (types) {
    const checkpoint = async (): Promise<void> => void (await guard.keyboard());
    await desktop.type(body, checkpoint).catch((error: unknown) => {
      throw partly(error, "Some of the text may have been typed.");
    });
  } else {
    const pasteChord = [SHORTCUT_MODIFIER, ...(inTerminal ? ["shift"] : []), "v"];
    await desktop.clipboard.lend(body, () => pressChord(turn, guard, pasteChord));
  }
  if (body !== text) {
    await pause(BEFORE_SUBMIT_MS, turn.signal);
    await pressChord(turn, guard, ["enter"]).catch((error: unknown) => {
      throw partly(error, "All but the last Enter was sent.");
    });
  }
  return types ? "typed" : "pasted";
}

/** A paste is quick, and no auto-indent alters it. In short text, Enter and Tab are more likely meant as keys. */
async function isBetterPasted({ desktop }: Turn, text: string, inTerminal: boolean): Promise<boolean> {
  // Terminals differ in how they paste, and some cannot.
  if (inTerminal) return false;
  if (text.length > LONGEST_AUTO_TYPED) return true;
  return !/[\n\t]./s.test(text) && !text.endsWith("\t") && (await desktop.typesSlowly?.(text)) === true;
}

function partly(error: unknown, progress: string): HandrailError {
  const { code, message } = toHandrailError(error);
  return new HandrailError(code, `${message} ${progress}`);
}
