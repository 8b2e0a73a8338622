import { HandrailError } from "../state/errors.ts";
import type { UiNode, Window } from "./desktop.ts";
import type { Guard } from "./guard.ts";
import { pressChord } from "./input.ts";
import type { Turn } from "./seat.ts";
import { hasLabel } from "./tree-text.ts";
import { waitFor } from "./wait.ts";

const FILL_MS = 1000;

export async function pickFromMenu(turn: Turn, guard: Guard, window: Window, path: string[]): Promise<void> {
  const readBar = (): Promise<UiNode | undefined> => turn.desktop.accessibility.menuBar(window, turn.signal);
  const press = async (node: UiNode): Promise<void> => {
    guard.element(window);
    await node.act("press", undefined);
  };
  let item = await readBar();
  if (!item) {
    throw new HandrailError("NOT_FOUND", `${window.app.id} shows no menu bar. Find its menu button with ui_snapshot.`);
  }
  let opened = false;
  const refuse = async (error: HandrailError): Promise<never> => {
    // An open menu would keep the keyboard. Where Escape cannot be sent, the first error matters more.
    if (opened) await pressChord(turn, guard, ["escape"]).catch(() => turn.signal.throwIfAborted());
    throw error;
  };
  for (const [depth, label] of path.entries()) {
    let choices: UiNode[] = itemsOf(item);
    // Some apps fill a menu only as it opens.
    if (choices.length === 0 && item.role === "menu") {
      await press(item);
      opened = true;
      const filled = async (): Promise<UiNode[] | false> => {
        const menu = path.slice(0, depth).reduce(itemCalled, await readBar());
        return menu !== undefined && itemsOf(menu).length > 0 && itemsOf(menu);
      };
      choices = (await waitFor(filled, FILL_MS, turn.signal)) ?? [];
    }
    item = choices.find((choice) => hasLabel(choice, label));
    if (!item) {
      const names = `It has: ${choices.map((choice) => choice.name).join(", ")}`;
      return refuse(new HandrailError("NOT_FOUND", `The menu has no ${JSON.stringify(label)}.`, names));
    }
  }
  if (item.states.includes("disabled")) {
    return refuse(new HandrailError("EXEC_FAILED", `${path.join(" > ")} is disabled just now.`));
  }
  await press(item);
}

function itemCalled(menu: UiNode | undefined, label: string): UiNode | undefined {
  return menu && itemsOf(menu).find((item) => hasLabel(item, label));
}

/** Some toolkits put an unnamed menu between an item and its own items. */
function itemsOf(menu: UiNode): UiNode[] {
  return menu.children.flatMap((child) =>
    child.name === "" || (child.role === "menu" && child.name === menu.name) ? itemsOf(child) : [child],
  );
}
