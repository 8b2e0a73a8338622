import type { UiNode } from "../desktop.ts";
import type { Remote } from "../linux/bus.ts";
import { ATSPI, call, datePartOf, identityOf, property, stateOf } from "./accessible.ts";
import { perform, placeOfOption, type Subject } from "./actions.ts";
import type { Registry } from "./registry.ts";
import { hasState, type StateSet, statesOf } from "./vocabulary.ts";

const LONGEST_TEXT = 2001;
/** Where an app cannot sift its children, each costs a call, so a list of a million rows is not gone through. */
const MOST_CHILDREN = 10_000;
/** Against stray clicks, Chromium ignores the buttons of a prompt for its first half second. */
const PROMPT_DEAF_MS = 600;
const WITH_TEXT = ["textbox", "spinbutton", "terminal"];
const WITH_NUMBER = ["slider", "progressbar"];

export interface Walk {
  /** How many more elements may be read. */
  left: number;
  /** Whether to go into what is not showing, such as a closed menu. */
  hidden: boolean;
  /** Whether to go by the state `visible`, for a toolkit that marks only its windows as showing. */
  byVisible?: boolean;
  signal: AbortSignal | undefined;
  registry: Registry;
}

/** The way down from the window to an element, or to the web page that holds it. */
interface Trail {
  steps: Remote[];
  inPage: boolean;
  /** Whether it leads into a dialog that a browser draws inside its window. */
  inPrompt: boolean;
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
  const inPrompt = above.inPrompt || (above.steps.length === 1 && (role === "dialog" || role === "alert"));
  const trail = above.inPage ? above : { steps: [...above.steps, remote], inPage: role === "document", inPrompt };
  // A password field's inner text is as secret as its value.
  const inside = role === "password" ? [] : below.slice(0, MOST_CHILDREN);
  const [datePart, value, children] = await Promise.all([
    datePartOf(remote, role, state),
    readValue(remote, identity, state, below),
    Promise.all(inside.map((child) => readChild(child, walk, trail))),
  ]);
  const showed = hasState(state, "showing");
  const subject: Subject = {
    remote,
    role,
    registry: walk.registry,
    whole: () => readTree(remote, { ...walk, left: MOST_CHILDREN, hidden: true, signal: undefined }),
  };
  // The items of Qt's drop-down list always claim to show, and to act on one only highlights it.
  const isQtList = (child: UiNode | undefined): boolean =>
    role === "combobox" && !trail.inPage && child?.role === "list";
  const takesOnlyKeys = children.some(isQtList);
  const node: UiNode = {
    key: remote.owner + remote.path,
    ...identity,
    value: datePart ?? value,
    states: datePart === undefined ? statesOf(state) : [...statesOf(state), "editable"],
    children: children.filter((child) => child !== undefined).filter((child) => walk.hidden || !isQtList(child)),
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
    act: (action, text) => perform(subject, action, text),
    placeOf: takesOnlyKeys ? (label): Promise<number> => placeOfOption(subject, label) : undefined,
  };
  return node;
}

/** A page in another tab, or behind an alert, still claims to be showing. But its window no longer leads to it. */
async function isUnbroken({ steps }: Trail, registry: Registry): Promise<boolean> {
  const children = await Promise.all(steps.slice(0, -1).map((step) => registry.childrenOf(step)));
  return steps.slice(1).every((step, index) => children[index]?.some(({ path }) => path === step.path));
}

async function readValue(
  remote: Remote,
  { role, name }: { role: string; name: string },
  state: StateSet,
  children: Remote[],
): Promise<string | undefined> {
  if (role === "password") return undefined;
  if (WITH_NUMBER.includes(role)) return readNumber(remote);
  if (role === "combobox" && !hasState(state, "editable")) {
    // In a browser it is the menu inside that knows.
    return (await chosenOption(remote)) ?? (children[0] && chosenOption(children[0]));
  }
  const mayHoldText = name === "" && children.length === 0 && ["group", "text", "cell", "listitem"].includes(role);
  if (!WITH_TEXT.includes(role) && !hasState(state, "editable") && !mayHoldText) return undefined;
  const length = await lengthOf(remote);
  if (length === undefined) return undefined;
  const text = length > 0 ? await call<string>(remote, "Text.GetText", "ii", 0, Math.min(length, LONGEST_TEXT)) : "";
  // This character stands for a child, which is listed by itself.
  return text?.replaceAll("\ufffc", "");
}

/** Asking an element for an interface that it lacks makes some toolkits log a warning. */
async function offers(remote: Remote, name: string): Promise<boolean> {
  return (await call<string[]>(remote, "Accessible.GetInterfaces"))?.includes(`${ATSPI}.${name}`) === true;
}

async function lengthOf(remote: Remote): Promise<number | undefined> {
  return (await offers(remote, "Text")) ? property(remote, "Text", "CharacterCount") : undefined;
}

async function readNumber(remote: Remote): Promise<string | undefined> {
  return (await property<number>(remote, "Value", "CurrentValue"))?.toString();
}

async function chosenOption(remote: Remote): Promise<string | undefined> {
  const [, path] = (await call<[string, string]>(remote, "Selection.GetSelectedChild", "i", 0)) ?? [];
  return path === undefined ? undefined : property({ ...remote, path }, "Accessible", "Name");
}
