import type { Extensions } from "x11";
import { HandrailError } from "../../state/errors.ts";
import type { Key } from "../../state/keys.ts";
import { keysymOf } from "../linux/keysyms.ts";
import { pause } from "../wait.ts";
import type { Connection } from "./connection.ts";
import { type Keymap, readRows, type Stroke, toKeymap } from "./keymap.ts";
import { awaitManager } from "./manage.ts";
import { answersPings, ping } from "./ping.ts";
import type { TargetLock } from "./target-lock.ts";

const KEY_PRESS = 2;
const KEY_RELEASE = 3;
const CORE_KEYBOARD = 0x100;
const CAPS_LOCK = 2;
const COLUMNS = 8;
/** The most keys that are on their way to the app at once, and so the most that a stop comes too late for. */
const BATCH = 16;
const SLICE_MS = 10;
const UNRESPONSIVE_MS = 10_000;
const HELD_MS = 5000;
const LAST_KEYS_MS = 500;
const GIVE_BACK_MS = 3000;
/** An app that cannot be asked whether it has caught up gets this long to read a borrowed key. */
const BLIND_WAIT_MS = 40;

type Checkpoint = () => Promise<void>;

/** One run of key events to one window, on the layout as it is now. */
export class Keyboard {
  private readonly connection: Connection;
  private readonly xtest: Extensions["xtest"];
  private readonly xkb: Extensions["xkb"];
  private readonly keymap: Keymap;
  /** The window that gets the keys, where it answers pings. */
  private readonly pingable: number | undefined;
  /** Keysyms that the layout lacks, and the spare keycodes that stand for them just now. */
  private readonly borrowed = new Map<number, number>();
  private readonly touched = new Set<number>();
  private readonly down = new Set<number>();

  /** Runs `use`, then leaves the keyboard as it was: no key down, no keycode borrowed, Caps Lock as before. */
  static async with<T>(
    connection: Connection,
    window: number | undefined,
    use: (keyboard: Keyboard) => Promise<T>,
  ): Promise<T> {
    const [xtest, xkb] = await Promise.all([connection.extension("xtest"), connection.extension("xkb")]);
    // The server shows the layout of the keyboard that was used last, and the test device may have its own.
    xtest.FakeInput(KEY_RELEASE, connection.setup.min_keycode, 0, 0, 0, 0);
    const [rows, state, answers] = await Promise.all([
      readRows(connection),
      connection.ask<{ lockedMods: number; group: number }>((done) => xkb.GetState(CORE_KEYBOARD, done)),
      window !== undefined && answersPings(connection, window),
    ]);
    const pingable = answers ? window : undefined;
    const keyboard = new Keyboard(connection, { xtest, xkb }, toKeymap(rows, state.group), pingable);
    const setCapsLock = (locks: number): void => {
      if (state.lockedMods & CAPS_LOCK) xkb.LatchLockState(CORE_KEYBOARD, CAPS_LOCK, locks, 0, 0, 0, 0, 0, 0);
    };
    setCapsLock(0);
    try {
      return await use(keyboard);
    } finally {
      for (const keycode of keyboard.down) keyboard.send(keycode, false);
      setCapsLock(CAPS_LOCK);
      await keyboard.giveBack();
    }
  }

  private constructor(
    connection: Connection,
    { xtest, xkb }: Pick<Extensions, "xtest" | "xkb">,
    keymap: Keymap,
    pingable: number | undefined,
  ) {
    this.connection = connection;
    this.xtest = xtest;
    this.xkb = xkb;
    this.keymap = keymap;
    this.pingable = pingable;
  }

  /** Presses or releases the key that gives `key`, with Shift where the layout needs it. */
  turn(key: Key, down: boolean): void {
    const stroke = this.strokeFor(keysymOf(key));
    if (!stroke) {
      throw new HandrailError(
        "UNSUPPORTED",
        "The layout lacks a character, and has no free key for it. Paste it instead.",
      );
    }
    const shift = stroke.shift ? this.keymap.strokes.get(keysymOf("shift"))?.keycode : undefined;
    if (shift && down) this.send(shift, true);
    this.send(stroke.keycode, down);
    if (shift && !down) this.send(shift, false);
  }

  /** How many of the text's different characters the layout lacks. */
  lacks(text: string): number {
    return [...new Set(text)].filter((character) => !this.keymap.strokes.has(keysymOf(character))).length;
  }

  canType(text: string): boolean {
    return this.keymap.spare.length > 0 || this.lacks(text) === 0;
  }

  async type(text: string, checkpoint: Checkpoint, lock: TargetLock): Promise<void> {
    const characters = [...text];
    for (let at = 0; at < characters.length; ) {
      // The app has read all that was sent, so its borrowed keys may take new meanings.
      if (!this.canSend(characters[at])) this.borrowed.clear();
      await this.borrowFor(characters.slice(at, at + BATCH), checkpoint);
      await this.awaitFreeHands(checkpoint);
      await lock.ifUnmoved(() => {
        at += this.sendBatch(characters.slice(at, at + BATCH));
      });
      // The last key may well close the window or move the focus, and then all has been typed.
      if (at === characters.length) await this.caughtUp(LAST_KEYS_MS);
      else if (!(await this.caughtUp(UNRESPONSIVE_MS, checkpoint))) {
        throw new HandrailError("TIMEOUT", "The app has stopped reading its input. Look at it before going on.");
      }
    }
  }

  /** It is refused while the human holds a modifier, which would make another chord of the one that was judged. */
  async press(sendChord: () => void, lock: TargetLock | undefined): Promise<void> {
    if (!(await this.handsAreFree())) throw modifierHeld();
    if (lock) await lock.insist(sendChord);
    else sendChord();
    await this.caughtUp(LAST_KEYS_MS);
  }

  /** Typing waits for such a modifier instead: the human may be on the way to the hotkey. */
  private async awaitFreeHands(checkpoint: Checkpoint): Promise<void> {
    for (const deadline = Date.now() + HELD_MS; Date.now() < deadline; await pause(SLICE_MS)) {
      const [free] = await Promise.all([this.handsAreFree(), checkpoint()]);
      if (free) return;
    }
    throw modifierHeld();
  }

  private async handsAreFree(): Promise<boolean> {
    const state = await this.connection.ask<{ baseMods: number }>((done) => this.xkb.GetState(CORE_KEYBOARD, done));
    return state.baseMods === 0;
  }

  /** Chromium learns of a new meaning on another connection, and drops a key that comes before it has. */
  private async borrowFor(characters: string[], checkpoint: Checkpoint): Promise<void> {
    const before = this.borrowed.size;
    for (const character of characters) this.strokeFor(keysymOf(character));
    if (this.borrowed.size > before) await this.caughtUp(UNRESPONSIVE_MS, checkpoint);
  }

  /** Gives how many it sent. It ends early where the focus may move, or no spare key is left. */
  private sendBatch(characters: string[]): number {
    for (const [index, character] of characters.entries()) {
      if (index > 0 && !this.canSend(character)) return index;
      this.turn(character, true);
      this.turn(character, false);
      if (character === "\n" || character === "\t") return index + 1;
    }
    return characters.length;
  }

  private canSend(character = ""): boolean {
    const keysym = keysymOf(character);
    return (
      this.keymap.strokes.has(keysym) || this.borrowed.has(keysym) || this.borrowed.size < this.keymap.spare.length
    );
  }

  private strokeFor(keysym: number): Stroke | undefined {
    const own = this.keymap.strokes.get(keysym);
    if (own) return own;
    const keycode = this.borrowed.get(keysym) ?? this.keymap.spare[this.borrowed.size];
    if (keycode === undefined) return undefined;
    if (!this.borrowed.has(keysym)) {
      this.borrowed.set(keysym, keycode);
      this.touched.add(keycode);
      this.connection.x.ChangeKeyboardMapping(keycode, COLUMNS, Array(COLUMNS).fill(keysym));
    }
    return { keycode, shift: false };
  }

  private send(keycode: number, down: boolean): void {
    this.xtest.FakeInput(down ? KEY_PRESS : KEY_RELEASE, keycode, 0, 0, 0, 0);
    if (down) this.down.add(keycode);
    else this.down.delete(keycode);
  }

  /** Whether the app has read the keys so far. A window that has gone needs no wait. */
  private async caughtUp(ms: number, checkpoint?: Checkpoint): Promise<boolean> {
    const { connection, pingable } = this;
    if (pingable === undefined) {
      await connection.sync();
      await pause(this.borrowed.size > 0 ? BLIND_WAIT_MS : 1);
      return true;
    }
    const answer = ping(connection, pingable, ms);
    for (;;) {
      const outcome = await Promise.race([answer, pause(SLICE_MS).then(() => "waiting" as const)]);
      if (outcome !== "waiting") return outcome;
      await checkpoint?.();
      if (!(await connection.geometry(pingable))) return true;
    }
  }

  private async giveBack(): Promise<void> {
    if (this.touched.size > 0) await this.caughtUp(GIVE_BACK_MS);
    for (const keycode of this.touched)
      this.connection.x.ChangeKeyboardMapping(keycode, COLUMNS, Array(COLUMNS).fill(0));
    await (this.touched.size > 0 ? awaitManager(this.connection, GIVE_BACK_MS) : this.connection.sync());
  }
}

function modifierHeld(): HandrailError {
  return new HandrailError("CONFLICT", "A modifier key is being held down. Try again once it is released.");
}
