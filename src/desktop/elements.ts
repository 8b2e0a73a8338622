import { noteDriven } from "../state/browsers.ts";
import { HandrailError } from "../state/errors.ts";
import { SHORTCUT_MODIFIER } from "../state/keys.ts";
import type { UiNode, Window } from "./desktop.ts";
import type { Guard } from "./guard.ts";
import { enterText, pressChord } from "./input.ts";
import type { ActionOf, Outcome } from "./methods.ts";
import { staleRef } from "./refs.ts";
import type { Turn } from "./seat.ts";
import { assertDrivable, windowById } from "./targets.ts";
import { descendants, hasLabel, treeText } from "./tree-text.ts";
import { focus } from "./windows.ts";

const MOST_NODES = 5000;

export async function snapshot({ desktop, seat, signal }: Turn, window: Window, query?: string): Promise<Outcome> {
  const root = await desktop.accessibility.tree(window, MOST_NODES, signal);
  // A browser may have turned to the dashboard meanwhile, or show it beside another page.
  const inside = descendants(root);
  for (const { name } of [root, ...inside.filter(({ role }) => role === "document")])
    assertDrivable({ app: window.app, title: name });
  assertDrivable(await windowById(desktop, window.id));
  const cut = inside.length + 1 >= MOST_NODES;
  return {
    window,
    tree: treeText(root, query, (node) => seat.refs.name(node, window.id)),
    note: cut ? `Only the first ${MOST_NODES} elements were read.` : undefined,
  };
}

export async function actOnElement(
  turn: Turn,
  guard: Guard,
  window: Window,
  { ref, action, value }: ActionOf<"element">,
): Promise<void> {
  const { node } = turn.seat.refs.find(ref);
  const now = await node.reread();
  if (now?.role !== node.role || now.name !== node.name) throw staleRef(ref);
  if (action === "focus" && !window.focused) await focus(turn, window);
  turn.assertMayAct();
  noteDriven(window.app);
  try {
    await node.act(action, value);
  } catch (error) {
    const refused = error instanceof HandrailError && error.code === "UNSUPPORTED";
    if (!refused || action !== "set_value" || !node.states.includes("editable")) throw error;
    await overtype(turn, guard, window, node, value ?? "");
  }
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

export async function pickFromMenu(turn: Turn, window: Window, path: string[]): Promise<void> {
  let item = await turn.desktop.accessibility.menuBar(window, turn.signal);
  if (!item) {
    throw new HandrailError("NOT_FOUND", `${window.app.id} shows no menu bar. Find its menu button with ui_snapshot.`);
  }
  for (const label of path) {
    const choices = itemsOf(item);
    item = choices.find((choice) => hasLabel(choice, label));
    if (!item) {
      const names = `It has: ${choices.map((choice) => choice.name).join(", ")}`;
      throw new HandrailError("NOT_FOUND", `The menu has no ${JSON.stringify(label)}.`, names);
    }
  }
  if (item.states.includes("disabled")) {
    throw new HandrailError("EXEC_FAILED", `${path.join(" > ")} is disabled just now.`);
  }
  turn.assertMayAct();
  noteDriven(window.app);
  await item.act("press", undefined);
}

/** Some toolkits put an unnamed menu between an item and its own items. */
function itemsOf(menu: UiNode): UiNode[] {
  return menu.children.flatMap((child) =>
    child.name === "" || (child.role === "menu" && child.name === menu.name) ? itemsOf(child) : [child],
  );
}
