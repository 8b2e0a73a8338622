import type { DisplayEnvironment } from "../../state/display.ts";
import { HandrailError } from "../../state/errors.ts";
import { Atspi } from "../atspi/index.ts";
import type { Desktop, Display, InputEvent, Permissions, Pixels, Point, Rect, Window } from "../desktop.ts";
import { LinuxApps } from "../linux/apps.ts";
import { X11Clipboard } from "./clipboard.ts";
import { Connection } from "./connection.ts";
import { hasDrawn } from "./drawn.ts";
import { watchHotkey } from "./hotkey.ts";
import { Keyboard } from "./keyboard.ts";
import { awaitManager, focus, setFrame, setState } from "./manage.ts";
import { sendPointerEvent } from "./pointer.ts";
import { Stack } from "./stack.ts";
import { TargetLock } from "./target-lock.ts";
import { focusedWindow, keyboardTarget, listWindows, pointerTarget, topAt } from "./targets.ts";

const Z_PIXMAP = 2;
/** Every app reloads the layout for each borrowed key, which keeps some window managers busy for seconds. */
const MOST_CHEAPLY_BORROWED = 6;
const ALL_PLANES = 0xffff_ffff;
const HELD_CLICK_MS = 500;

export async function openX11Desktop(environment: DisplayEnvironment): Promise<Desktop> {
  const connection = await Connection.open(environment);
  try {
    await refuseXWayland(connection);
    return await desktopOn(connection, environment);
  } catch (error) {
    connection.close();
    throw error;
  }
}

async function desktopOn(connection: Connection, environment: DisplayEnvironment): Promise<Desktop> {
  const [xtest, res] = await Promise.all([connection.extension("xtest"), connection.extension("res")]);
  const apps = new LinuxApps(environment);
  const accessibility = new Atspi(environment);
  const stack = new Stack(connection, res, apps);
  const withKeyboard = async <T>(use: (keyboard: Keyboard) => Promise<T>): Promise<T> =>
    Keyboard.with(connection, (await keyboardTarget(connection, stack))?.id, use);
  const [focusLock, hitLock] = [new TargetLock(connection), new TargetLock(connection)];
  let stopWatching: (() => void) | undefined;

  return {
    name: "x11",
    alive: () => connection.alive(),
    async close(): Promise<void> {
      // The server drops what it has not read, which may be the release of a button.
      await connection.sync().catch(() => {});
      connection.close();
      accessibility.close();
    },
    async permissions(): Promise<Permissions> {
      const remediation = await accessibility.fault();
      return { accessibility: !remediation, screenRecording: true, identity: process.execPath, remediation };
    },

    displays: watchDisplays(connection),
    windows: () => listWindows(connection, stack),
    async keyboardTarget(): Promise<Window | undefined> {
      const noted = focusLock.note(() => focusedWindow(connection));
      return (await Promise.all([noted, keyboardTarget(connection, stack)]))[1];
    },
    pointerTarget(point): Promise<Window | undefined> {
      const hit = hitLock.note(() => topAt(connection, point));
      return pointerTarget(connection, stack, hit);
    },
    focus: (window) => focus(connection, window),
    setFrame: (window, frame) => setFrame(connection, window, frame),
    setState: (window, state) => setState(connection, window, state),

    async pointer(): Promise<Point> {
      const { rootX, rootY } = await connection.ask<{ rootX: number; rootY: number }>((done) =>
        connection.x.QueryPointer(connection.root, done),
      );
      return { x: rootX, y: rootY };
    },
    async input(events): Promise<void> {
      const send = (chosen: InputEvent[], keyboard?: Keyboard): void => {
        for (const event of chosen) {
          if (event.type === "key") keyboard?.turn(event.key, event.down);
          else sendPointerEvent(connection, xtest, event);
        }
      };
      if (events.every(isKey)) {
        return withKeyboard((keyboard) => keyboard.press(() => send(events, keyboard), focusLock));
      }
      // An earlier click may be closing its window just now.
      const lock = events.some((event) => event.type === "button" && event.clicks > 1) ? hitLock : undefined;
      if (events.some(isKey)) {
        // A click goes by the pointer, so the app with the focus is not waited for. A window manager may hold the click
        // back for a moment, so the modifiers stay down until it has caught up.
        const held = events.filter((event) => !isKey(event) || event.down);
        return Keyboard.with(connection, undefined, async (keyboard) => {
          await keyboard.press(() => send(held, keyboard), lock);
          await awaitManager(connection, HELD_CLICK_MS);
        });
      }
      if (lock) await lock.insist(() => send(events));
      else send(events);
      return connection.flush();
    },
    canType: (text) => withKeyboard(async (keyboard) => keyboard.canType(text)),
    typesSlowly: (text) => withKeyboard(async (keyboard) => keyboard.lacks(text) > MOST_CHEAPLY_BORROWED),
    type: (text, checkpoint) => withKeyboard((keyboard) => keyboard.type(text, checkpoint, focusLock)),
    async watchHotkey(chord, pressed): Promise<void> {
      stopWatching?.();
      stopWatching = await watchHotkey(connection, chord, pressed);
    },

    hasDrawn: (window) => hasDrawn(connection, stack, window.id),
    capture: (region) => capture(connection, region),
    accessibility,
    clipboard: new X11Clipboard(connection, async (requestor) => {
      const [pid, target] = await Promise.all([stack.pidOf(requestor), keyboardTarget(connection, stack)]);
      return pid === undefined || pid === target?.pid;
    }),
    apps,
  };
}

function isKey(event: InputEvent): event is Extract<InputEvent, { type: "key" }> {
  return event.type === "key";
}

/** Its window list and its pixels leave out every native Wayland window. */
async function refuseXWayland(connection: Connection): Promise<void> {
  const { present } = await connection.ask<{ present: number }>((done) =>
    connection.x.QueryExtension("XWAYLAND", done),
  );
  // Before 23.1 it has no such extension, but gives its outputs these names.
  if (!present && !(await outputNames(connection)).some((name) => name.startsWith("XWAYLAND"))) return;
  throw new HandrailError(
    "DISPLAY_MISSING",
    "DISPLAY leads to XWayland, which is only a part of the desktop. Set WAYLAND_DISPLAY and XDG_RUNTIME_DIR in the " +
      "environment that the MCP client gives Handrail.",
  );
}

async function outputNames(connection: Connection): Promise<string[]> {
  const randr = await connection.extension("randr").catch(() => undefined);
  if (!randr) return [];
  const { outputs } = await connection.ask<{ outputs: number[] }>((done) =>
    randr.GetScreenResourcesCurrent(connection.root, done),
  );
  const infos = outputs.map((output) =>
    connection.ask<{ name: string }>((done) => randr.GetOutputInfo(output, 0, done)),
  );
  return (await Promise.all(infos)).map(({ name }) => name);
}

/** X11 has one pixel grid, so a point is a pixel. The monitors are read again when the root window changes. */
function watchDisplays(connection: Connection): () => Promise<Display[]> {
  let known: Promise<Display[]> | undefined;
  connection.listen((event) => {
    if (event.name === "ConfigureNotify") known = undefined;
  });
  async function read(): Promise<Display[]> {
    const xinerama = await connection.extension("xinerama").catch(() => undefined);
    const monitors = xinerama ? await connection.ask<Rect[]>((done) => xinerama.QueryScreens(done)) : [];
    const frames = monitors.length > 0 ? monitors : [await connection.geometry(connection.root)];
    return frames.flatMap((frame) => (frame ? [{ frame, scale: 1 }] : []));
  }
  return () => {
    known ??= read();
    return known;
  };
}

async function capture(connection: Connection, frame: Rect): Promise<Pixels> {
  const { x, y, width, height } = frame;
  const { depth, data } = await connection.ask<{ depth: number; data: Buffer }>((done) =>
    connection.x.GetImage(Z_PIXMAP, connection.root, x, y, width, height, ALL_PLANES, done),
  );
  if (depth === 24 || depth === 32) return { frame, format: "bgrx", data, width, height };
  throw new HandrailError("UNSUPPORTED", `The screen has ${depth} bits a pixel. Captures need a depth of 24.`);
}
