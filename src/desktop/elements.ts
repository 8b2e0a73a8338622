import { HandrailError } from "../state/errors.ts";
import { withRoomyHeap } from "../state/heap.ts";
import { SHORTCUT_MODIFIER } from "../state/keys.ts";
import type { Desktop, UiNode, Window } from "./desktop.ts";
import type { Guard } from "./guard.ts";
import { enterText, pressChord } from "./input.ts";
import type { ActionOf, Outcome } from "./methods.ts";
import { staleRef } from "./refs.ts";
import type { Turn } from "./seat.ts";
import { assertDrivable, windowById, windowsOf } from "./targets.ts";
import { descendants, hasLabel, quoteValue, treeText } from "./tree-text.ts";
import { pause, waitFor } from "./wait.ts";
import { focus } from "./windows.ts";

const MOST_NODES = 5000;
const READ_BACK_MS = 1000;

export async function snapshot({ desktop, seat, signal }: Turn, window: Window, query?: string): Promise<Outcome> {
  const root = await withRoomyHeap(() => desktop.accessibility.tree(window, MOST_NODES, signal));
  // A browser may have turned to the dashboard meanwhile, or show it beside another page.
  const inside = descendants(root);
  for (const { name } of [root, ...inside.filter(({ role }) => role === "document")])
    assertDrivable({ app: window.app, title: name });
  assertDrivable(await windowById(desktop, window.id));
  await assertOwnTree(desktop, window, root);
  const cut = inside.length + 1 >= MOST_NODES;
  return {
    window,
    tree: treeText(root, query, (node) => seat.refs.name(node, window.id)),
    note: cut ? `Only the first ${MOST_NODES} elements were read.` : undefined,
  };
}

/** A window with no elements, such as Chromium's file chooser, must not be given those of the window behind it. */
async function assertOwnTree(desktop: Desktop, window: Window, root: UiNode): Promise<void> {
  const fits = ({ title }: Window): boolean => title.trim() !== "" && root.name.startsWith(title.trim());
  if (fits(window)) return;
  const owners = (await windowsOf(desktop, window.app)).filter(fits);
  if (owners.length === 0 || owners.some(({ id }) => id === window.id)) return;
  throw new HandrailError(
    "ACCESSIBILITY_MISSING",
    `Window ${window.id} of ${window.app.id} shows no elements. Use screen_capture, and the mouse and keys.`,
  );
}

/** Gives a note where the outcome is not quite what was asked. */
export async function actOnElement(
  turn: Turn,
  guard: Guard,
  window: Window,
  { ref, action, value }: ActionOf<"element">,
): Promise<string | undefined> {
  const { node } = turn.seat.refs.find(ref);
  if (node.readyAt) await pause(Math.max(0, node.readyAt - Date.now()), turn.signal);
  const now = await node.reread();
  if (now?.role !== node.role || now.name !== node.name) throw staleRef(ref);
  if (node.placeOf && value !== undefined && (action === "select" || action === "set_value")) {
    return chooseByKeys(turn, guard, window, node, await node.placeOf(value), value);
  }
  const sets = action === "set_value" || (action === "select" && value !== undefined && node.role === "combobox");
  const before = sets ? await node.currentValue?.() : undefined;
  if ((action === "focus" || node.needsFocus) && !window.focused) await focus(turn, window);
  guard.element(window);
  try {
    await node.act(action, value);
  } catch (error) {
    const refused = error instanceof HandrailError && error.code === "UNSUPPORTED";
    if (!refused || action !== "set_value" || !node.states.includes("editable")) throw error;
    await overtype(turn, guard, window, node, value ?? "");
  }
  return before === undefined ? undefined : readBack(turn, node, before, value ?? "");
}

async function chooseByKeys(
  turn: Turn,
  guard: Guard,
  window: Window,
  list: UiNode,
  place: number,
  label: string,
): Promise<string | undefined> {
  await turn.desktop.prepareInput?.();
  if (!window.focused) await focus(turn, window);
  guard.element(window);
  await list.act("expand", undefined);
  await pressChord(turn, guard, ["home"]);
  if (place > 0) await pressChord(turn, guard, ["down"], place);
  await pressChord(turn, guard, ["enter"]);
  // Such a list is named after its choice.
  const chosen = async (): Promise<boolean> => hasLabel((await list.reread()) ?? { name: label }, label);
  return (await waitFor(chosen, READ_BACK_MS, turn.signal))
    ? undefined
    : "It does not show that option. See ui_snapshot.";
}

/** A field may cut, round, reformat or drop what it is given, and report nothing. */
async function readBack({ signal }: Turn, node: UiNode, before: string, wanted: string): Promise<string | undefined> {
  let held: string | undefined;
  const arrived = async (): Promise<boolean> => {
    held = await node.currentValue?.();
    return held === undefined || isSameValue(held, wanted, node.role);
  };
  if ((await waitFor(arrived, READ_BACK_MS, signal)) || held === undefined) return undefined;
  if (node.role === "password") {
    throw new HandrailError(
      "EXEC_FAILED",
      "That password field does not hold as many characters as it was given. It may have cut them, or lost the focus.",
    );
  }
  if (held !== before) return `It now holds ${quoteValue(held)}.`;
  throw new HandrailError("EXEC_FAILED", `That ${node.role} kept the value that it had. It may not allow this one.`);
}

function isSameValue(held: string, wanted: string, role: string): boolean {
  if (role === "combobox") return hasLabel({ name: held }, wanted);
  // Toolkits differ in what they count as one character.
  if (role === "password") {
    return [wanted, [...wanted], [...new Intl.Segmenter().segment(wanted)]].some(({ length }) => `${length}` === held);
  }
  // A browser reports one newline too many at the end.
  if (quoteValue(held.trimEnd()) === quoteValue(wanted.trimEnd())) return true;
  if ((role !== "spinbutton" && role !== "slider") || wanted === "") return false;
  // A spin button may add its unit, and a browser reports a slider in single precision.
  return [Number(wanted), Math.fround(Number(wanted))].some((number) => number === Number.parseFloat(held));
}

/** Browsers let their fields be read and focused, but not set. */
async function overtype(turn: Turn, guard: Guard, window: Window, node: UiNode, text: string): Promise<void> {
  await turn.desktop.prepareInput?.();
  if (!window.focused) await focus(turn, window);
  await node.act("focus", undefined);
  await pressChord(turn, guard, [SHORTCUT_MODIFIER, "a"]);
  if (text === "") await pressChord(turn, guard, ["backspace"]);
  // Typed, Enter would submit the form and Tab would leave the field.
  else await enterText(turn, guard, window, { text, mode: /[\n\t]/.test(text) ? "paste" : "auto" });
}
