import { HandrailError } from "../../../state/errors.ts";
import { isModifier, type Key } from "../../../state/keys.ts";
import type { InputEvent, Point } from "../../desktop.ts";
import { contains } from "../../geometry.ts";
import { keysymOf } from "../../linux/keysyms.ts";
import { pause } from "../../wait.ts";
import { BUTTONS, NAMED_KEYS, type Stroke, wheelTurns } from "../evdev.ts";
import type { Devices } from "../parts.ts";
import { isCapsLockOn, type Layouts } from "./layout.ts";
import { type Portal, within } from "./portal.ts";
import { type RemoteSession, startSession } from "./session.ts";

/** Time enough to restore a consent. A dialog takes longer, and moves the focus, so the call is then made anew. */
const RESTORE_MS = 2000;
/** A compositor makes its devices on their first use, and apps then take a moment to listen. */
const APPS_LISTEN_MS = 300;

/** The member after `Notify`, the signature and the arguments. */
type Notice = [member: string, signature: string, ...args: number[]];

/** Input through the RemoteDesktop portal, which presses keys of the user's own layout. */
export class PortalDevices implements Devices {
  private readonly portal: Portal;
  private readonly layouts: () => Promise<Layouts>;
  private readonly ended: () => void;
  private starting: Promise<RemoteSession> | undefined;
  private session: RemoteSession | undefined;

  /** `ended` is called where the human ends the session, as by the desktop's sharing indicator. */
  constructor(portal: Portal, layouts: () => Promise<Layouts>, ended: () => void) {
    this.portal = portal;
    this.layouts = layouts;
    this.ended = ended;
  }

  async ready(): Promise<void> {
    await this.current();
  }

  async send(events: InputEvent[]): Promise<void> {
    const session = await this.current();
    const layouts = events.some(({ type }) => type === "key") ? await this.layouts() : [];
    const shortcut = events.some((event) => event.type === "key" && isModifier(event.key) && event.key !== "shift");
    // All are worked out first, so that one that cannot be sent leaves no key down.
    const steps = events.map((event): Notice[] => {
      if (event.type === "key")
        return keyNotices(event.key, event.down, shortcut ? anyOf(layouts, event.key) : allOf(layouts, event.key));
      if (event.type === "move") return [motion(session, event)];
      if (event.type === "button") return [["PointerButton", "iu", BUTTONS[event.button], Number(event.down)]];
      return wheelTurns(event).map(({ axis, notches }) => ["PointerAxisDiscrete", "ui", axis, notches]);
    });
    for (const step of steps) await this.notify(session, step);
  }

  /** The compositor drops, without a word, what the layout lacks. */
  async canType(text: string): Promise<boolean> {
    await this.current();
    const layouts = await this.layouts();
    if (/\p{L}/u.test(text) && isCapsLockOn()) return false;
    return [...new Set(text)].every((character) => allOf(layouts, character));
  }

  type(characters: string[], start: number, end: number): Promise<void> {
    const press = (key: Key): InputEvent[] => [true, false].map((down) => ({ type: "key", key, down }));
    return this.send(characters.slice(start, end).flatMap(press));
  }

  private async current(): Promise<RemoteSession> {
    if (this.session) return this.session;
    this.starting ??= this.start();
    const session = await within(RESTORE_MS, this.starting).catch((error: unknown) => {
      this.starting = undefined;
      throw error;
    });
    if (session) return session;
    throw new HandrailError(
      "ACCESSIBILITY_MISSING",
      "The desktop is asking the user to allow remote interaction. Nothing was sent. Ask them to allow it and to " +
        "share every display, then call again.",
    );
  }

  private async start(): Promise<RemoteSession> {
    const session = await startSession(this.portal, () => {
      [this.session, this.starting] = [undefined, undefined];
      this.ended();
    });
    const tap = [true, false].flatMap((down) => keyNotices("shift", down, allOf([], "shift")));
    await this.notify(session, [["PointerMotion", "dd", 0, 0], ...tap]);
    await pause(APPS_LISTEN_MS);
    this.session = session;
    return session;
  }

  /** One at a time: the portal handles calls in several threads, and would mix up those sent together. */
  private async notify({ path }: RemoteSession, notices: Notice[]): Promise<void> {
    for (const [member, signature, ...args] of notices) {
      await this.portal
        .call(`RemoteDesktop.Notify${member}`, `oa{sv}${signature}`, path, {}, ...args)
        .catch(async (error: unknown) => {
          // The compositor releases whatever a session holds when it ends.
          [this.session, this.starting] = [undefined, undefined];
          await this.portal.closeSession(path);
          throw error;
        });
    }
  }
}

function motion({ streams }: RemoteSession, point: Point): Notice {
  const stream = streams.find(({ frame }) => contains(frame, point));
  if (stream) return ["PointerMotionAbsolute", "udd", stream.node, point.x - stream.frame.x, point.y - stream.frame.y];
  throw new HandrailError("UNSUPPORTED", `${point.x},${point.y} is on a display that the user has not shared.`);
}

/** The key that gives this, whichever layout is active. */
function allOf(layouts: Layouts, key: Key): Stroke | undefined {
  const stroke = anyOf(layouts, key);
  const same = (layout: Layouts[number]): boolean =>
    layout.get(key)?.code === stroke?.code && layout.get(key)?.level === stroke?.level;
  return NAMED_KEYS.has(key) || layouts.every(same) ? stroke : undefined;
}

/** Apps read a shortcut by another layout where the active one lacks its letter. Layouts that disagree give none. */
function anyOf(layouts: Layouts, key: Key): Stroke | undefined {
  const code = NAMED_KEYS.get(key);
  if (code !== undefined) return { code, level: 0 };
  const strokes = layouts.flatMap((layout) => layout.get(key) ?? []);
  return strokes.every((stroke) => stroke.code === strokes[0]?.code) ? strokes[0] : undefined;
}

function keyNotices(key: Key, down: boolean, stroke: Stroke | undefined): Notice[] {
  if (!stroke) {
    throw new HandrailError(
      "UNSUPPORTED",
      `No one key gives ${JSON.stringify(key)} on all of the user's keyboard layouts. Use text_input or ui_act.`,
    );
  }
  // The user may have swapped keys such as Ctrl and Caps Lock, so named keys go by their meaning.
  if (NAMED_KEYS.has(key)) return [["KeyboardKeysym", "iu", keysymOf(key), Number(down)]];
  const own: Notice = ["KeyboardKeycode", "iu", stroke.code, Number(down)];
  const shift = stroke.level > 0 ? keyNotices("shift", down, stroke) : [];
  return down ? [...shift, own] : [own, ...shift];
}
