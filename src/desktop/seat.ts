import { loadConfig } from "../state/config.ts";
import type { DisplayEnvironment } from "../state/display.ts";
import { HandrailError, toHandrailError } from "../state/errors.ts";
import { type Chord, foldChord } from "../state/keys.ts";
import type { Desktop, Point } from "./desktop.ts";
import { Refs } from "./refs.ts";

export type OpenDesktop = (environment: DisplayEnvironment | undefined) => Promise<Desktop>;

/** One open desktop, and what is remembered about it between calls. */
export interface Seat {
  desktop: Desktop;
  refs: Refs;
  /** Where the agent last put the pointer. */
  pointer?: Point;
  /** When the agent last pressed a shortcut. */
  shortcutAt?: number;
  hotkey?: { keys: string; fault?: string };
}

/** One turn in the queue. */
export interface Turn {
  seat: Seat;
  desktop: Desktop;
  signal: AbortSignal;
  /** Throws once acting must end: on a stop, a cancelled call or a pending approval. */
  assertMayAct(): void;
}

/** Servers that were given different displays share one broker. */
export class Seats {
  private readonly open = new Map<string, Seat>();
  private readonly onHotkey: () => void;
  private readonly openDesktop: OpenDesktop;

  constructor(openDesktop: OpenDesktop, onHotkey: () => void) {
    this.openDesktop = openDesktop;
    this.onHotkey = onHotkey;
  }

  async get(environment: DisplayEnvironment | undefined): Promise<Seat> {
    const key = JSON.stringify(Object.entries(environment ?? {}).sort());
    let seat = this.open.get(key);
    if (!seat?.desktop.alive()) {
      this.open.delete(key);
      await seat?.desktop.close();
      seat = { desktop: await this.openDesktop(environment), refs: new Refs() };
      this.open.set(key, seat);
    }
    await this.armHotkey(seat);
    return seat;
  }

  /** Whether the clipboard or an app would suffer if the broker left now. */
  held(): boolean {
    return [...this.open.values()].some(
      ({ desktop }) => desktop.alive() && (desktop.clipboard.held?.() || desktop.accessibility.held?.()),
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.open.values()].map((seat) => seat.desktop.close()));
  }

  private async armHotkey(seat: Seat): Promise<void> {
    const keys = loadConfig().kill_switch_hotkey;
    if (seat.hotkey?.keys === keys) return;
    const chord = hotkeyChord(keys);
    try {
      await seat.desktop.watchHotkey(chord, this.onHotkey);
      seat.hotkey = { keys };
    } catch (error) {
      const { code, message } = toHandrailError(error);
      // A missing permission may be given at any time, so that is tried again.
      seat.hotkey = { keys: code === "UNSUPPORTED" ? keys : "", fault: message };
    }
  }
}

function hotkeyChord(keys: string): Chord {
  try {
    return foldChord([keys], "meta");
  } catch (error) {
    const { message } = toHandrailError(error);
    throw new HandrailError("CONFIG_INVALID", `kill_switch_hotkey in the config is wrong: ${message}`);
  }
}
