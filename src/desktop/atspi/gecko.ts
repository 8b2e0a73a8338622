// Firefox and Thunderbird. Their text has no elements of its own, and a page's drop-down list is drawn by the window.
import type { UiNode } from "../desktop.ts";
import type { Remote } from "../linux/bus.ts";
import { waitFor } from "../wait.ts";
import { boxOf, call, identityOf, property, stateOf, textOf } from "./accessible.ts";
import { type Registry, ROOT } from "./registry.ts";
import { hasState, type StateSet } from "./vocabulary.ts";

const MOST_CHARACTERS = 200_000;
const POPUP_MS = 3000;
const FACTS_MS = 2000;
/** These mostly have their text as their name, as every role that is not listed has. */
const NAMED_BY_TEXT = ["text", "cell", "listitem"];
const HOLDS_TEXT = ["group", "document", "form", "dialog", "alert", "statusbar", ...NAMED_BY_TEXT];

export async function isGecko(remote: Remote): Promise<boolean> {
  return (await property({ ...remote, path: ROOT }, "Application", "ToolkitName")) === "Gecko";
}

/** Each kind of fact about pages is fetched only once it is first asked for, and until then is said to be empty. */
export async function awaitFacts(page: Remote): Promise<void> {
  await Promise.all([
    property(page, "Accessible", "Name"),
    property(page, "Action", "NActions"),
    // Without the places, what counts as showing stays as it was when the page scrolls.
    boxOf(page),
  ]);
  // This asks for all the other kinds, and they arrive in order.
  await waitFor(async () => (await call<Record<string, string>>(page, "Accessible.GetAttributes"))?.display, FACTS_MS);
}

/** The frame around a page stops taking the focus while the page is in another tab, or behind an alert. */
export async function isInUse(frame: Remote): Promise<boolean> {
  return hasState((await stateOf(frame)) ?? [], "focusable");
}

/** The text of what is editable is its value. */
export function holdsText(role: string, state: StateSet): boolean {
  return HOLDS_TEXT.includes(role) && !hasState(state, "editable");
}

/** The node's children with its own text between them. `read` has the node of each of `below` that is showing. */
export async function withOwnText(
  remote: Remote,
  node: UiNode,
  below: Remote[],
  read: (UiNode | undefined)[],
): Promise<UiNode[]> {
  const isInName = (run: string): boolean =>
    run === "" || (NAMED_BY_TEXT.includes(node.role) ? node.name.includes(run) : node.name === run);
  const runs = await runsOf(remote);
  const texts = runs.map((run, place) => (isInName(run) ? undefined : runNode(remote, node, run, place)));
  if (texts.every((text) => !text)) return node.children;
  if (runs.length === below.length + 1) return texts.flatMap((text, place) => [text, read[place]]).filter(isNode);
  // Of many children only those in view were read, so only the text around them is given.
  const places = await Promise.all(below.map((child) => call<number>(child, "Accessible.GetIndexInParent")));
  const around = places.flatMap((place = -1, index) => [texts[place], read[index], texts[place + 1]]);
  return [...new Set(around)].filter(isNode);
}

/** The text before, between and after an element's children. */
async function runsOf(remote: Remote): Promise<string[]> {
  return (await textOf(remote, MOST_CHARACTERS))?.split("\ufffc").map((run) => run.trim()) ?? [];
}

function isNode(node: UiNode | undefined): node is UiNode {
  return node !== undefined;
}

/** An action on a run of text goes to the element that holds it. */
function runNode(remote: Remote, holder: UiNode, text: string, place: number): UiNode {
  const identity = { role: "text", name: "" };
  return {
    key: `${holder.key} ${place} ${text}`,
    ...identity,
    value: text,
    states: [],
    children: [],
    reread: async () => ((await holder.reread()) && (await runsOf(remote))[place] === text ? identity : undefined),
    act: holder.act,
  };
}

/** The popup of a list that was just opened. It is the window's child, except on the browser's own pages. */
export function awaitOpenList(list: Remote, window: Remote, registry: Registry): Promise<Remote | undefined> {
  const isOpen = async (remote: Remote): Promise<boolean> =>
    hasState((await stateOf(remote)) ?? [], "expanded") && (await identityOf(remote))?.role === "combobox";
  return waitFor(async () => {
    for (const remote of [...(await registry.childrenOf(window)), list]) if (await isOpen(remote)) return remote;
    return undefined;
  }, POPUP_MS);
}
