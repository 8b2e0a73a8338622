import type { App } from "../state/apps.ts";
import type { Chord, Key } from "../state/keys.ts";

/** In global points: the origin is the primary display's, and others may lie at negative coordinates. */
export interface Point {
  x: number;
  y: number;
}

export interface Rect extends Point {
  width: number;
  height: number;
}

export interface Display {
  frame: Rect;
  /** Pixels for each point. */
  scale: number;
}

export interface Window {
  id: number;
  app: App;
  pid: number | undefined;
  title: string;
  /** With its decorations. Undefined where the compositor does not tell. */
  frame: Rect | undefined;
  focused: boolean;
  /** Not on screen: minimized, or on another workspace. */
  minimized: boolean;
  /** A menu, tooltip, panel or the like. It can get input and is masked in captures, but is not listed. */
  overlay: boolean;
  /** What lies under it may show through, so it hides nothing from a capture. */
  seeThrough?: boolean;
}

export type WindowState = "normal" | "minimized" | "maximized" | "closed";
export type Button = "left" | "right" | "center";

export type InputEvent =
  /** With a button held, this drags. */
  | ({ type: "move" } & Point)
  /** `clicks` is 2 for the second press and release of a double click. */
  | { type: "button"; button: Button; down: boolean; clicks: number }
  /** In pixels, at the pointer. Positive is left and up. */
  | { type: "scroll"; dx: number; dy: number }
  /** A character means the key that gives it on the user's layout. Held modifiers apply to all that follows. */
  | { type: "key"; key: Key; down: boolean };

/** Pixels that cover `frame` exactly, so that their scale is their width over its width. */
export type Pixels = { frame: Rect; data: Buffer } & (
  | { format: "bgrx" | "rgbx" | "rgb"; width: number; height: number }
  /** A PNG or JPEG file. */
  | { format: "encoded" }
);

export type UiAction = "press" | "set_value" | "focus" | "select" | "expand";
export type UiState = "focused" | "disabled" | "checked" | "selected" | "expanded" | "collapsed" | "editable";

export interface UiNode {
  /** The same for the same element in a later tree, where the platform can tell. It keeps refs steady. */
  key: string | undefined;
  /** One lower-case word: button, textbox, password, checkbox, link, menu, menuitem, text, group ... */
  role: string;
  name: string;
  /** Never read for the role `password`. */
  value: string | undefined;
  states: UiState[];
  children: UiNode[];
  /** Reads this very element again. Undefined once it has gone. */
  reread(): Promise<{ role: string; name: string } | undefined>;
  /** The time before which the app might ignore a press. */
  readyAt?: number | undefined;
  /** It works only while its window has the focus. */
  needsFocus?: boolean;
  /** Its value as it is now, where that can be read. For a password, only the count of its characters. */
  currentValue?(): Promise<string | undefined>;
  /** For a drop-down list that takes a choice only by keys: how many steps down from its top the option is. */
  placeOf?: ((label: string) => Promise<number>) | undefined;
  /** Throws where the element or its app refuses. After `UNSUPPORTED`, an editable element is typed over. */
  act(action: UiAction, value: string | undefined): Promise<void>;
}

/** Its methods throw `ACCESSIBILITY_MISSING`, with the fix, where there is no tree to read. */
export interface Accessibility {
  /** What is showing in the window. It stops descending after `limit` nodes. */
  tree(window: Window, limit: number, signal: AbortSignal): Promise<UiNode>;
  /** The menu bar that serves the window, with the items of closed menus too. */
  menuBar(window: Window, signal: AbortSignal): Promise<UiNode | undefined>;
  /** True while an app depends on this process staying alive. */
  held?(): boolean;
}

export interface Clipboard {
  /** Undefined where it holds no text. */
  read(): Promise<string | undefined>;
  write(text: string): Promise<void>;
  /** Holds `text` while `paste` runs and until the app has taken it, then puts back what was there, come what may. */
  lend(text: string, paste: () => Promise<void>): Promise<void>;
  /** True while the clipboard's contents live in this process, and would go with it. */
  held?(): boolean;
}

export type Openable = { url: string } | { path: string };

export interface Apps {
  /** An installed app, by its id or its name. */
  find(idOrName: string): Promise<App | undefined>;
  /** The app that would open this by default. */
  opener(target: Openable): Promise<App | undefined>;
  /** The files that decide what starting the app runs. */
  sources(app: App): string[];
  /** Resolves once the app has been started, which may be before it has a window. */
  launch(app: App, options: { open?: Openable; activate: boolean }): Promise<void>;
  /** Whether starting the app may show this window, though the window goes by another id. */
  mayShow?(app: App, window: Window): boolean;
  /** Asks the app to quit. Without this method, its windows are asked to close. */
  quit?(app: App): Promise<void>;
}

export interface Permissions {
  accessibility: boolean;
  screenRecording: boolean;
  /** The program that the system gives these permissions to. */
  identity: string;
  /** How to get what is missing. */
  remediation?: string;
}

/**
 * The OS calls of one kind of desktop. The queue, targets, rules, coordinates, refs and the release of held keys are
 * above it. Calls come one at a time. What a platform cannot do throws `UNSUPPORTED` with the reason, a missing
 * permission throws its own code, and nothing may fail silently.
 */
export interface Desktop {
  /** Such as `x11`, `macos` or `wayland (sway)`. */
  readonly name: string;
  /** True where windows may be missing from `windows`, and have no frame, so that nothing can be blacked out. */
  readonly cannotMask?: boolean;
  /** False once the connection is lost. The next call then opens a new desktop. */
  alive(): boolean;
  close(): void | Promise<void>;
  /** Never prompts. */
  permissions(): Promise<Permissions>;

  /** The primary display comes first. */
  displays(): Promise<Display[]>;
  /** Front to back, overlays and minimized windows too. */
  windows(): Promise<Window[]>;
  /** The window that would get a key now. Undefined where that cannot be verified: the gate then asks. */
  keyboardTarget(): Promise<Window | undefined>;
  /** The window that would get a click there. Undefined as above. */
  pointerTarget(point: Point): Promise<Window | undefined>;
  /** Restores, raises and focuses it. The caller waits for `keyboardTarget` to agree. */
  focus(window: Window): Promise<void>;
  /** These two only ask. The caller waits for `windows` to show the outcome. */
  setFrame(window: Window, frame: Rect): Promise<void>;
  setState(window: Window, state: WindowState): Promise<void>;

  /** Undefined where the platform does not tell. The caller then goes by its own last move. */
  pointer(): Promise<Point | undefined>;
  /** Gets consent or devices ready. It may take a while, so it comes before the target is checked. */
  prepareInput?(): Promise<void>;
  /** Sends these in order, and resolves once the system has them. */
  input(events: InputEvent[]): Promise<void>;
  /** False where `type` would drop some of this text, which is then pasted. */
  canType(text: string): boolean | Promise<boolean>;
  /** True where this text can be typed, but is better pasted. */
  typesSlowly?(text: string): Promise<boolean>;
  /**
   * Types exactly this, with `\n` as Enter and `\t` as Tab, and leaves no key down. It awaits `checkpoint` at least
   * every 20 ms and after each Enter or Tab. That throws once typing must end, as when focus has left the app.
   */
  type(text: string, checkpoint: () => Promise<void>): Promise<void>;
  /** Calls `pressed` whenever the human presses this chord, until `close`. A later call replaces the chord. */
  watchHotkey(chord: Chord, pressed: () => void): Promise<void>;

  /** Waits a little for the window to be drawn. False where it may still show what lies under it. */
  hasDrawn?(window: Window): Promise<boolean>;
  /** What is on screen in `region`, or in a larger frame, which the caller crops. */
  capture(region: Rect, signal: AbortSignal): Promise<Pixels>;

  readonly accessibility: Accessibility;
  readonly clipboard: Clipboard;
  readonly apps: Apps;
}
