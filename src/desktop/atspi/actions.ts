import { Variant } from "dbus-native";
import { HandrailError } from "../../state/errors.ts";
import type { UiAction, UiNode } from "../desktop.ts";
import { invoke, type Remote } from "../linux/bus.ts";
import { descendants, hasLabel } from "../tree-text.ts";
import { pause, waitFor } from "../wait.ts";
import { ATSPI, call, datePartOf, property, stateOf, unlessGone } from "./accessible.ts";
import type { Registry } from "./registry.ts";
import { hasState, statesOf } from "./vocabulary.ts";

const FOCUS_MS = 2000;
const VALUE_MS = 1000;
const DIALOG_MS = 100;
const PRESSING = /^(click|press|activate|jump|toggle|check|uncheck|select|switch|open|dodefault|clickancestor)$/;
/** Not `activate`, which would open a list's row or submit a field. */
const CHOOSING = /^(click|press|toggle|check|select|dodefault|clickancestor)$/;
const EXPANDING = /expand|^(open|press|click|showmenu)$/;

export interface Subject {
  remote: Remote;
  role: string;
  registry: Registry;
  gecko: boolean;
  /** The element with all that is in it, showing or not. */
  whole(): Promise<UiNode | undefined>;
  /** For a drop-down list whose options work only in its popup: that popup, once it is open. */
  popup: (() => Promise<UiNode | undefined>) | undefined;
}

export async function perform(subject: Subject, action: UiAction, value: string | undefined): Promise<void> {
  const { remote, role, registry } = subject;
  const state = (await stateOf(remote)) ?? [];
  const states = statesOf(state);
  if (states.includes("disabled")) throw new HandrailError("EXEC_FAILED", `That ${role} is disabled just now.`);
  const offered = (await call<string[]>(remote, "Accessible.GetInterfaces")) ?? [];
  const offers = (name: string): boolean => offered.includes(`${ATSPI}.${name}`);
  const named = async (names: RegExp): Promise<boolean> =>
    offers("Action") && registry.alone(remote, (own) => doAction(own, names, own.bus === remote.bus));
  const ways: Record<UiAction, () => Promise<boolean>> = {
    press: async () => (await named(PRESSING)) || (role === "tab" && selectInParent(remote)),
    expand: async () => states.includes("expanded") || named(EXPANDING),
    focus: () => takeFocus(remote),
    select: async () => {
      if (value !== undefined) return pickOption(subject, value);
      if (role === "checkbox" || role === "toggle" || role === "radio") {
        return states.includes("checked") || ((await named(CHOOSING)) && becomesChecked(remote));
      }
      // To select it again would undo the choice in a list that takes several.
      if (states.includes("selected")) return true;
      if ((await named(/^(select|switch)$/)) || (await selectInParent(remote))) return true;
      return (await named(CHOOSING)) || (offers("TableCell") && selectRow(remote));
    },
    set_value: async () => {
      if (role === "combobox" && !states.includes("editable")) return pickOption(subject, value ?? "");
      // Firefox accepts any new text, and ignores it.
      if (subject.gecko && states.includes("editable")) return false;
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

async function doAction(remote: Remote, wanted: RegExp, shared: boolean): Promise<boolean> {
  const count = (await property<number>(remote, "Action", "NActions")) ?? 0;
  const names = await Promise.all(
    Array.from({ length: count }, (_, index) => call<string>(remote, "Action.GetName", "i", index)),
  );
  const index = names.findIndex((name) => wanted.test(name?.toLowerCase() ?? ""));
  if (index < 0) return false;
  const done = call<boolean>(remote, "Action.DoAction", "i", index).then((reply) => reply === true);
  if (!shared) return done;
  // Qt replies only once a dialog that the action opened has closed. An answer to a later call shows that it began.
  const late = await Promise.race([done.then(() => false), pause(DIALOG_MS).then(() => true)]);
  return late ? Promise.race([done, stateOf(remote).then((state) => state !== undefined || done)]) : done;
}

async function becomesChecked(remote: Remote): Promise<boolean> {
  const isChecked = async (): Promise<boolean> => {
    const state = await stateOf(remote);
    // A ticked item may leave its list.
    return !state || hasState(state, "defunct") || statesOf(state).includes("checked");
  };
  if (await waitFor(isChecked, VALUE_MS)) return true;
  throw new HandrailError("EXEC_FAILED", "It was pressed, but is not checked. See ui_snapshot.");
}

async function selectRow(remote: Remote): Promise<boolean> {
  const [[, path] = [], [row] = []] = await Promise.all([
    property<[string, string]>(remote, "TableCell", "Table"),
    property<number[]>(remote, "TableCell", "Position"),
  ]);
  if (path === undefined || row === undefined) return false;
  return (await call<boolean>({ ...remote, path }, "Table.AddRowSelection", "i", row)) === true;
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
  if (!(await call<boolean>({ ...remote, path }, "Selection.SelectChild", "i", index))) return false;
  // GTK agrees even where the list allows no selection. Its parent knows, where a child may not say so.
  const isSelected = async (): Promise<boolean> =>
    (await call<boolean>({ ...remote, path }, "Selection.IsChildSelected", "i", index)) !== false;
  return (await waitFor(isSelected, VALUE_MS)) === true;
}

function optionsOf(list: UiNode | undefined): UiNode[] {
  return (list ? descendants(list) : []).filter((node) => node.name !== "" && node.role !== "menu");
}

function findOption({ role }: Subject, options: UiNode[], label: string): UiNode {
  const option = options.find((node) => hasLabel(node, label));
  if (option) return option;
  const names = options.slice(0, 100).map((node) => node.name);
  throw new HandrailError("NOT_FOUND", `That ${role} has no such option.`, `It has: ${names.join(", ")}`);
}

async function pickOption(subject: Subject, label: string): Promise<boolean> {
  const options = optionsOf(await subject.whole());
  if (options.length === 0) return false;
  let option = findOption(subject, options, label);
  if (subject.popup && option.role === "menuitem" && !option.states.includes("disabled")) {
    await perform(subject, "expand", undefined);
    const popup = await subject.popup();
    if (!popup) throw new HandrailError("EXEC_FAILED", "That list did not open. See ui_snapshot.");
    option = findOption(subject, optionsOf(popup), label);
  }
  await option.act(option.role === "menuitem" ? "press" : "select", undefined);
  return true;
}

export async function placeOfOption(subject: Subject, label: string): Promise<number> {
  const options = optionsOf(await subject.whole()).filter(
    ({ role, states }) => role === "listitem" && !states.includes("disabled"),
  );
  return options.indexOf(findOption(subject, options, label));
}

async function setNumber(remote: Remote, text: string): Promise<boolean> {
  const number = Number(text);
  if (text.trim() === "" || !Number.isFinite(number)) {
    throw new HandrailError("INVALID_ARGUMENT", "That element holds a number. Give one as the value.");
  }
  const set = invoke(
    remote,
    "org.freedesktop.DBus.Properties.Set",
    "ssv",
    `${ATSPI}.Value`,
    "CurrentValue",
    new Variant("d", number),
  );
  return (await unlessGone(set.then(() => true))) === true;
}
