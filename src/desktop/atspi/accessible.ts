import { DBusError, TimeoutError } from "dbus-native";
import { HandrailError } from "../../state/errors.ts";
import type { Rect } from "../desktop.ts";
import { invoke, type Remote, readProperty } from "../linux/bus.ts";
import { hasState, roleName, type StateSet } from "./vocabulary.ts";

export const ATSPI = "org.a11y.atspi";
/** Coordinates that start at the window's corner, which Wayland has too. */
export const IN_WINDOW = 1;
const MAY_BE_AN_ICON = ["button", "toggle", "checkbox", "radio"];

/** An element may go at any moment, or lack an interface. An app that hangs is another matter. */
export function unlessGone<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (error instanceof TimeoutError) {
      throw new HandrailError("TIMEOUT", "The app does not answer. It may be busy; try again, or use screen_capture.");
    }
    if (error instanceof DBusError) return undefined;
    throw error;
  });
}

export function call<Reply>(
  remote: Remote,
  method: string,
  signature?: string,
  ...body: unknown[]
): Promise<Reply | undefined> {
  return unlessGone(invoke<Reply>(remote, `${ATSPI}.${method}`, signature, ...body));
}

export function property<Value>(remote: Remote, ofInterface: string, name: string): Promise<Value | undefined> {
  return unlessGone(readProperty<Value>(remote, `${ATSPI}.${ofInterface}`, name));
}

export function stateOf(remote: Remote): Promise<StateSet | undefined> {
  return call(remote, "Accessible.GetState");
}

export async function boxOf(remote: Remote): Promise<Rect | undefined> {
  const extents = await call<[number, number, number, number]>(remote, "Component.GetExtents", "u", IN_WINDOW);
  return extents && { x: extents[0], y: extents[1], width: extents[2], height: extents[3] };
}

/** Asking an element for an interface that it lacks makes some toolkits log a warning. */
export async function offers(remote: Remote, name: string): Promise<boolean> {
  return (await call<string[]>(remote, "Accessible.GetInterfaces"))?.includes(`${ATSPI}.${name}`) === true;
}

export async function lengthOf(remote: Remote): Promise<number | undefined> {
  return (await offers(remote, "Text")) ? property(remote, "Text", "CharacterCount") : undefined;
}

/** The start of an element's text, in which U+FFFC stands for a child. */
export async function textOf(remote: Remote, limit: number): Promise<string | undefined> {
  const length = await lengthOf(remote);
  if (length === undefined) return undefined;
  const text = length > 0 ? await call<string>(remote, "Text.GetText", "ii", 0, Math.min(length, limit)) : "";
  // Firefox pads each character that takes two UTF-16 units.
  return text?.replaceAll("\ufeff", "");
}

export async function identityOf(remote: Remote): Promise<{ role: string; name: string } | undefined> {
  const [role, name] = await Promise.all([
    call<number>(remote, "Accessible.GetRole"),
    property<string>(remote, "Accessible", "Name"),
  ]);
  if (role === undefined) return undefined;
  const identity = { role: roleName(role), name: name?.trim() ?? "" };
  if (identity.name !== "") return identity;
  // GTK calls the tick box in a list's row a cell.
  if (identity.role === "cell" && (await call(remote, "Action.GetName", "i", 0)) === "toggle") {
    return { role: "checkbox", name: "" };
  }
  if (!MAY_BE_AN_ICON.includes(identity.role)) return identity;
  const tooltip = await property<string>(remote, "Accessible", "Description");
  return { ...identity, name: tooltip?.trim() ?? "" };
}

/**
 * What a part of a browser's date or time field shows, or undefined for any other element. Such a part takes keys,
 * though it claims to hold no text and not to be editable.
 */
export async function datePartOf(remote: Remote, role: string, state: StateSet): Promise<string | undefined> {
  if (role !== "spinbutton" || hasState(state, "editable")) return undefined;
  const attributes = (await call<Record<string, string>>(remote, "Accessible.GetAttributes")) ?? {};
  const { valuetext, placeholder } = attributes;
  if (attributes.class?.includes("datetime-edit-field")) return valuetext;
  // In Chromium an empty part says 0, where a filled one says 00.
  return placeholder === undefined ? undefined : valuetext === "0" ? "" : valuetext;
}
