import type { UiNode, UiState } from "../desktop.ts";
import type { Remote } from "../linux/bus.ts";
import { datePartOf, identityOf, lengthOf, offers, stateOf } from "./accessible.ts";
import { perform, placeOfOption, type Subject } from "./actions.ts";
import { awaitFacts, awaitOpenList, holdsText, isInUse, withOwnText } from "./gecko.ts";
import type { Registry } from "./registry.ts";
import { readNumber, readValue } from "./values.ts";
import { hasState, type StateSet, statesOf } from "./vocabulary.ts";

/** Where an app cannot sift its children, each costs a call, so a list of a million rows is not gone through. */
const MOST_CHILDREN = 10_000;
/** Against stray clicks, Chromium ignores the buttons of a prompt for its first half second. */
const PROMPT_DEAF_MS = 600;

export interface Walk {
  /** How many more elements may be read. */
  left: number;
  /** Whether to go into what is not showing, such as a closed menu. */
  hidden: boolean;
  /** Whether to go by the state `visible`, for a toolkit that marks only its windows as showing. */
  byVisible?: boolean;
  gecko: boolean;
  signal: AbortSignal | undefined;
  registry: Registry;
}

/** The way down from the window to an element, or to the web page that holds it. */
interface Trail {
  steps: Remote[];
  inPage: boolean;
  /** Whether it leads into a dialog that a browser draws inside its window. */
  inPrompt: boolean;
  /** In Firefox, what holds the page. */
  frame?: Remote;
}

/** The calls for a whole level of the tree are in flight together. */
export async function readTree(remote: Remote, walk: Walk): Promise<UiNode | undefined> {
  const state = await stateOf(remote);
  const trail = { steps: [], inPage: false, inPrompt: false };
  const root = state && (await readNode(remote, state, walk, trail));
  // GTK 4.8 is such a toolkit, and has paths of its own.
  const seemsEmpty = state && root?.children.length === 0 && !walk.hidden && !remote.path.startsWith("/org/a11y/");
  return seemsEmpty ? readNode(remote, state, { ...walk, byVisible: true }, trail) : root;
}

async function readChild(remote: Remote, walk: Walk, above: Trail): Promise<UiNode | undefined> {
  const state = await stateOf(remote);
  return state && (walk.hidden || hasState(state, walk.byVisible ? "visible" : "showing"))
    ? readNode(remote, state, walk, above)
    : undefined;
}

async function readNode(remote: Remote, state: StateSet, walk: Walk, above: Trail): Promise<UiNode | undefined> {
  walk.signal?.throwIfAborted();
  if (walk.left-- <= 0) return undefined;
  const [identity, below] = await Promise.all([
    identityOf(remote),
    walk.registry.childrenOf(remote, !walk.hidden && !walk.byVisible),
  ]);
  if (!identity) return undefined;
  const { role } = identity;
  const frame = above.steps.at(-1);
  if (walk.gecko && role === "document" && !above.frame && frame) {
    await awaitFacts(remote);
    return readChild(remote, walk, { ...above, frame });
  }
  const inPrompt = above.inPrompt || (above.steps.length === 1 && (role === "dialog" || role === "alert"));
  const trail = above.inPage
    ? above
    : { ...above, steps: [...above.steps, remote], inPage: role === "document", inPrompt };
  // A password field's inner text is as secret as its value.
  const inside = role === "password" ? [] : below.slice(0, MOST_CHILDREN);
  const hasRuns = walk.gecko && !walk.hidden && holdsText(role, state);
  const [datePart, value, children] = await Promise.all([
    datePartOf(remote, role, state),
    hasRuns ? undefined : readValue(remote, identity, state, below),
    Promise.all(inside.map((child) => readChild(child, walk, trail))),
  ]);
  const showed = hasState(state, "showing");
  const kind = role === "combobox" ? dropDownKind(children, walk, trail) : undefined;
  const hidesList = kind && !walk.hidden && (kind === "keys" || !hasState(state, "expanded"));
  const subject = subjectOf(remote, role, walk, kind === "popup" ? trail.steps[0] : undefined);
  const node: UiNode = {
    key: remote.owner + remote.path,
    ...identity,
    value: datePart ?? value,
    states: datePart === undefined ? shownStates(state) : [...statesOf(state), "editable"],
    children: children.filter((child) => child !== undefined).filter((child) => !(hidesList && isList(child))),
    async reread(): ReturnType<UiNode["reread"]> {
      const now = await stateOf(remote);
      const gone =
        !now || hasState(now, "defunct") || (showed && !hasState(now, "visible") && !hasState(now, "showing"));
      return gone || (trail.inPage && !(await isUnbroken(trail, walk.registry))) ? undefined : identityOf(remote);
    },
    async currentValue(): Promise<string | undefined> {
      if (role === "password") return lengthOf(remote).then((length) => length?.toString());
      const parts = await walk.registry.childrenOf(remote);
      // A page's rich editor keeps its text in its children.
      if (trail.inPage && parts.length > 0 && hasState(state, "editable") && role !== "spinbutton") return undefined;
      const value = (await datePartOf(remote, role, state)) ?? (await readValue(remote, identity, state, parts));
      // A scroll bar or a splitter can be set too, though a tree does not show its number.
      return value ?? ((await offers(remote, "Value")) ? readNumber(remote) : undefined);
    },
    readyAt: inPrompt && role === "button" ? Date.now() + PROMPT_DEAF_MS : undefined,
    needsFocus: kind === "popup",
    act: (action, text) => perform(subject, action, text),
    placeOf: kind === "keys" ? (label): Promise<number> => placeOfOption(subject, label) : undefined,
  };
  if (hasRuns) node.children = await withOwnText(remote, node, inside, children);
  return node;
}

/** What is editable may be typed over. In a spreadsheet, the keys that select a field's text would select every cell. */
function shownStates(state: StateSet): UiState[] {
  const inSheet = hasState(state, "transient") || hasState(state, "managesDescendants");
  return statesOf(state).filter((each) => !(inSheet && each === "editable"));
}

function isList({ role }: UiNode): boolean {
  return role === "list" || role === "menu";
}

/**
 * How to choose in a drop-down list whose own items are no use. Qt's always claim to show, and to act on one only
 * highlights it. Those in a page of Firefox do nothing.
 */
function dropDownKind(
  children: (UiNode | undefined)[],
  { gecko }: Walk,
  { inPage }: Trail,
): "keys" | "popup" | undefined {
  if (inPage) return gecko && children[0]?.role === "menu" ? "popup" : undefined;
  return children.some((child) => child?.role === "list") ? "keys" : undefined;
}

/** `popupIn` is the window that draws the element's popup. */
function subjectOf(remote: Remote, role: string, walk: Walk, popupIn: Remote | undefined): Subject {
  const { registry, gecko } = walk;
  const whole = async (top: Remote | undefined): Promise<UiNode | undefined> =>
    top && readTree(top, { ...walk, left: MOST_CHILDREN, hidden: true, signal: undefined });
  const popup = popupIn && ((): Promise<UiNode | undefined> => awaitOpenList(remote, popupIn, registry).then(whole));
  return { remote, role, registry, gecko, whole: () => whole(remote), popup };
}

/** A page in another tab, or behind an alert, still claims to be showing. But Chromium's window no longer leads to it. */
async function isUnbroken({ steps, frame }: Trail, registry: Registry): Promise<boolean> {
  if (frame && !(await isInUse(frame))) return false;
  const children = await Promise.all(steps.slice(0, -1).map((step) => registry.childrenOf(step)));
  return steps.slice(1).every((step, index) => children[index]?.some(({ path }) => path === step.path));
}
