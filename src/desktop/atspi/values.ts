import type { Remote } from "../linux/bus.ts";
import { call, property, textOf } from "./accessible.ts";
import { hasState, type StateSet } from "./vocabulary.ts";

const LONGEST_TEXT = 2001;
const WITH_TEXT = ["textbox", "spinbutton", "terminal"];
const WITH_NUMBER = ["slider", "progressbar"];

/** What an element holds, as a tree shows it. */
export async function readValue(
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
  // A spreadsheet names a cell by its address.
  const isUnnamed = name === "" || (role === "cell" && /^[A-Z]+\d+$/.test(name));
  const mayHoldText = isUnnamed && children.length === 0 && ["group", "text", "cell", "listitem"].includes(role);
  if (!WITH_TEXT.includes(role) && !hasState(state, "editable") && !mayHoldText) return undefined;
  // This character stands for a child, which is listed by itself.
  return (await textOf(remote, LONGEST_TEXT))?.replaceAll("\ufffc", "");
}

export async function readNumber(remote: Remote): Promise<string | undefined> {
  return (await property<number>(remote, "Value", "CurrentValue"))?.toString();
}

async function chosenOption(remote: Remote): Promise<string | undefined> {
  const [, path] = (await call<[string, string]>(remote, "Selection.GetSelectedChild", "i", 0)) ?? [];
  return path === undefined ? undefined : property({ ...remote, path }, "Accessible", "Name");
}
