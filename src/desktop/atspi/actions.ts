import { Variant } from "dbus-native";
import { HandrailError } from "../../state/errors.ts";
import type { UiAction, UiNode } from "../desktop.ts";
import { invoke, type Remote } from "../linux/bus.ts";
import { descendants, hasLabel } from "../tree-text.ts";
import { waitFor } from "../wait.ts";
import { ATSPI, call, datePartOf, property, stateOf, unlessGone } from "./accessible.ts";
import type { Registry } from "./registry.ts";
import { hasState, statesOf } from "./vocabulary.ts";

const FOCUS_MS = 2000;
const VALUE_MS = 1000;
const PRESSING = /^(click|press|activate|jump|toggle|check|uncheck|select|open|dodefault|clickancestor)$/;
const EXPANDING = /expand|^(open|press|click|showmenu)$/;

export interface Subject {
  remote: Remote;
  role: string;
  registry: Registry;
  /** The element with all that is in it, showing or not. */
  whole(): Promise<UiNode | undefined>;
}

export async function perform(subject: Subject, action: UiAction, value: string | undefined): Promise<void> {
  const { remote, role, registry } = subject;
  const state = (await stateOf(remote)) ?? [];
  const states = statesOf(state);
  if (states.includes("disabled")) throw new HandrailError("EXEC_FAILED", `That ${role} is disabled just now.`);
  const offered = (await call<string[]>(remote, "Accessible.GetInterfaces")) ?? [];
  const offers = (name: string): boolean => offered.includes(`${ATSPI}.${name}`);
  const named = async (names: RegExp): Promise<boolean> =>
    offers("Action") && registry.alone(remote, (own) => doAction(own, names));
  const ways: Record<UiAction, () => Promise<boolean>> = {
    press: () => named(PRESSING),
    expand: async () => states.includes("expanded") || named(EXPANDING),
    focus: () => takeFocus(remote),
    select: async () =>
      value === undefined
        ? (await named(/^select$/)) || (await selectInParent(remote)) || named(PRESSING)
        : pickOption(subject, value),
    set_value: async () => {
      if (offers("EditableText") && states.includes("editable") && role !== "spinbutton") {
        return (await call<boolean>(remote, "EditableText.SetTextContents", "s", value ?? "")) === true;
      }
      // A browser's number field accepts a new value, and ignores it.
      if (states.includes("editable") && !offers("EditableText")) return false;
      if ((await datePartOf(remote, role, state)) !== undefined) return false;
      return offers("Value") && setNumber(remote, value ?? "");
    },
  };
  if (await ways[action]()) return;
  throw new HandrailError(
    "UNSUPPORTED",
    `That ${role} does not take ${action}. Try another action, or the mouse and keys.`,
  );
}

async function doAction(remote: Remote, wanted: RegExp): Promise<boolean> {
  const count = (await property<number>(remote, "Action", "NActions")) ?? 0;
  const names = await Promise.all(
    Array.from({ length: count }, (_, index) => call<string>(remote, "Action.GetName", "i", index)),
  );
  const index = names.findIndex((name) => wanted.test(name?.toLowerCase() ?? ""));
  return index >= 0 && (await call<boolean>(remote, "Action.DoAction", "i", index)) === true;
}

async function takeFocus(remote: Remote): Promise<boolean> {
  if (!(await call<boolean>(remote, "Component.GrabFocus"))) return false;
  return (await waitFor(async () => hasState((await stateOf(remote)) ?? [], "focused"), FOCUS_MS)) === true;
}

async function selectInParent(remote: Remote): Promise<boolean> {
  const [[, path] = [], index] = await Promise.all([
    property<[string, string]>(remote, "Accessible", "Parent"),
    call<number>(remote, "Accessible.GetIndexInParent"),
  ]);
  if (path === undefined || index === undefined) return false;
  return (await call<boolean>({ ...remote, path }, "Selection.SelectChild", "i", index)) === true;
}

async function pickOption({ whole, role }: Subject, label: string): Promise<boolean> {
  const list = await whole();
  const options = list ? descendants(list).filter((node) => node.name !== "" && node.role !== "menu") : [];
  const option = options.find((node) => hasLabel(node, label));
  if (!option) {
    const names = `It has: ${options
      .slice(0, 100)
      .map((node) => node.name)
      .join(", ")}`;
    throw new HandrailError("NOT_FOUND", `That ${role} has no such option.`, names);
  }
  await option.act(option.role === "menuitem" ? "press" : "select", undefined);
  return true;
}

async function setNumber(remote: Remote, text: string): Promise<boolean> {
  const number = Number(text);
  if (text.trim() === "" || !Number.isFinite(number)) {
    throw new HandrailError("INVALID_ARGUMENT", "That element holds a number. Give one as the value.");
  }
  const current = (): Promise<number | undefined> => property(remote, "Value", "CurrentValue");
  const before = await current();
  const set = invoke(
    remote,
    "org.freedesktop.DBus.Properties.Set",
    "ssv",
    `${ATSPI}.Value`,
    "CurrentValue",
    new Variant("d", number),
  );
  if (!(await unlessGone(set.then(() => true)))) return false;
  // A page's own widget accepts the call whether or not it acts on it. One that acts may round the number.
  return before === number || (await waitFor(async () => (await current()) !== before, VALUE_MS)) === true;
}
