import type { Translated } from "x11";
import type { Point, Window } from "../desktop.ts";
import { waitFor } from "../wait.ts";
import type { Connection } from "./connection.ts";
import type { Layer, Stack } from "./stack.ts";

const POINTER_ROOT = 1;
const ALREADY_GRABBED = 1;
const ASYNCHRONOUS = 1;
/** A window manager holds the keyboard for a moment while it deals with a shortcut or a click. */
const PASSING_GRAB_MS = 60;

/** Input on the bare desktop goes to the window manager, whose menus start programs, so it is an app like any other. */
function background({ root }: Connection): Window {
  const app = { id: "desktop-background", name: "The desktop background" };
  return {
    id: root,
    app,
    pid: undefined,
    title: "",
    frame: undefined,
    focused: false,
    minimized: false,
    overlay: true,
  };
}

function inFrame(layers: Layer[], top: number | undefined): Layer | undefined {
  return layers.find((layer) => layer.top === top && !layer.window.minimized);
}

export async function focusedWindow(connection: Connection): Promise<number> {
  return (await connection.ask<{ focus: number }>((done) => connection.x.GetInputFocus(done))).focus;
}

/** The child of the root at a point, by the server's own hit test, which honours the stacking order and shapes. */
export async function topAt(connection: Connection, { x, y }: Point): Promise<number> {
  const { root } = connection;
  const { child } = await connection.ask<Translated>((done) =>
    connection.x.TranslateCoordinates(root, root, Math.floor(x), Math.floor(y), done),
  );
  return child;
}

/** The child of the root that has the focus: zero for none. */
async function focusedTop(connection: Connection, stack: Stack): Promise<number | undefined> {
  const { x, root } = connection;
  const focus = await focusedWindow(connection);
  if (focus === 0) return 0;
  if (focus !== POINTER_ROOT && focus !== root) return stack.topOf(focus);
  return (await connection.ask<{ child: number }>((done) => x.QueryPointer(root, done))).child;
}

/** Grabbing for a window that is not shown always fails, and how it fails tells whether another client has a grab. */
async function isGrabbed(connection: Connection): Promise<boolean> {
  const status = await connection.ask<number>((done) =>
    connection.x.GrabKeyboard(connection.helper, 0, 0, ASYNCHRONOUS, ASYNCHRONOUS, done),
  );
  return status === ALREADY_GRABBED;
}

export async function listWindows(connection: Connection, stack: Stack): Promise<Window[]> {
  const top = await focusedTop(connection, stack);
  const layers = await stack.read();
  const focused = inFrame(layers, top);
  return layers.filter((layer) => !layer.invisible).map((layer) => ({ ...layer.window, focused: layer === focused }));
}

/** A grab, as by a menu or a screen lock, takes the keys whatever has the focus. */
export async function keyboardTarget(connection: Connection, stack: Stack): Promise<Window | undefined> {
  return waitFor(async () => {
    const [top, grabbed] = await Promise.all([focusedTop(connection, stack), isGrabbed(connection)]);
    const layers = await stack.read();
    const focused = inFrame(layers, top);
    if (!grabbed)
      return focused && !focused.invisible ? { ...focused.window, focused: true } : unfocused(connection, top, layers);
    const popups = layers
      .slice(0, focused && layers.indexOf(focused) + 1)
      .filter((layer) => layer.popup && !layer.invisible);
    const owner = popups[0]?.window;
    if (!owner || popups.some((popup) => popup.window.app.id !== owner.app.id)) return undefined;
    return { ...(focused?.window.app.id === owner.app.id ? focused.window : owner), focused: true };
  }, PASSING_GRAB_MS);
}

/** With no app in front, a window manager parks the focus on a hidden window of its own. */
function unfocused(connection: Connection, top: number | undefined, layers: Layer[]): Window | undefined {
  const hiding = layers.some((layer) => layer.top === top && layer.window.minimized);
  return top === undefined || hiding ? undefined : background(connection);
}

/** `hit` comes from `topAt`. */
export async function pointerTarget(
  connection: Connection,
  stack: Stack,
  hit: Promise<number>,
): Promise<Window | undefined> {
  const [child, top] = await Promise.all([hit, focusedTop(connection, stack)]);
  if (child === 0) return background(connection);
  const layer = inFrame(await stack.read(), child);
  return layer && { ...layer.window, focused: child === top };
}
