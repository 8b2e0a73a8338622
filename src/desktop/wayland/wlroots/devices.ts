import { closeSync } from "node:fs";
import { isModifier, type Key } from "../../../state/keys.ts";
import type { Display, InputEvent, Rect, Window } from "../../desktop.ts";
import { enclose } from "../../geometry.ts";
import { pause } from "../../wait.ts";
import { BUTTONS, wheelTurns } from "../evdev.ts";
import type { Devices } from "../parts.ts";
import type { Wire } from "../wire.ts";
import { type Keymap, keymapFor, LEVEL_MASKS, MASKS } from "./keymap.ts";

const CREATE = 0;
const KEYBOARD = { keymap: 0, key: 1, modifiers: 2 };
const POINTER = { motionAbsolute: 1, button: 2, frame: 4, axisSource: 5, axisDiscrete: 7 };
const XKB_V1 = 1;
const WHEEL = 0;
/** 15 degrees, as a fixed-point number. */
const NOTCH = 15 * 256;
const STEPS_A_POINT = 16;
const POINTER_AND_KEYBOARD = 3;
/** Where the seat had no keyboard or pointer, apps only now begin to listen for one, and miss what comes before. */
const APPS_LISTEN_MS = 400;

/** Undefined where the compositor lacks the virtual keyboard and pointer of wlroots. */
export async function openVirtualDevices(
  wire: Wire,
  displays: () => Promise<Display[]>,
  isX11: (window: Window) => boolean,
): Promise<Devices | undefined> {
  const [seatGlobal] = wire.globals("wl_seat");
  const [keyboards] = wire.globals("zwp_virtual_keyboard_manager_v1");
  const [pointers] = wire.globals("zwlr_virtual_pointer_manager_v1");
  if (!seatGlobal || !keyboards || !pointers) return undefined;
  let capabilities = 0;
  const seat = wire.bind(seatGlobal, (_, args) => {
    capabilities = args.int();
  });
  await wire.sync();
  const readyAt = (capabilities & POINTER_AND_KEYBOARD) === POINTER_AND_KEYBOARD ? 0 : Date.now() + APPS_LISTEN_MS;
  const [keyboard = 0, pointer = 0] = [keyboards, pointers].map((global) => {
    const manager = wire.bind(global);
    const device = wire.create();
    wire.send(manager, CREATE, seat, device);
    return device;
  });
  let held = 0;
  let keymap = load([]);
  await wire.sync();

  /** A keymap reaches an app in order with the keys, so it can change between any two. */
  function load(wanted: string[]): Keymap {
    const made = keymapFor(wanted);
    const file = wire.system.memoryFile(made.source);
    wire.send(keyboard, KEYBOARD.keymap, XKB_V1, Buffer.byteLength(made.source));
    wire.flush(file);
    closeSync(file);
    return made;
  }

  function turn(key: Key, down: boolean): void {
    if (!keymap.strokes.has(key)) keymap = load([key]);
    const { code = 0, level = 0 } = keymap.strokes.get(key) ?? {};
    const hold = (mask: number): void => wire.send(keyboard, KEYBOARD.modifiers, mask, 0, 0, 0);
    if (down && level > 0) hold(held | (LEVEL_MASKS[level] ?? 0));
    wire.send(keyboard, KEYBOARD.key, now(), code, Number(down));
    if (isModifier(key)) held = down ? held | MASKS[key] : held & ~MASKS[key];
    if (isModifier(key) || (!down && level > 0)) hold(held);
  }

  function point(event: Exclude<InputEvent, { type: "key" }>, screen: Rect): void {
    const framed = (opcode: number, ...args: number[]): void => {
      wire.send(pointer, opcode, now(), ...args);
      if (opcode === POINTER.axisDiscrete) wire.send(pointer, POINTER.axisSource, WHEEL);
      wire.send(pointer, POINTER.frame);
    };
    if (event.type === "button") framed(POINTER.button, BUTTONS[event.button], Number(event.down));
    else if (event.type === "move") {
      // The middle of the point, so that rounding cannot put it in the window next door.
      const place = [Math.floor(event.x) + 0.5 - screen.x, Math.floor(event.y) + 0.5 - screen.y];
      framed(POINTER.motionAbsolute, ...[...place, screen.width, screen.height].map((size) => size * STEPS_A_POINT));
    } else {
      for (const { axis, notches } of wheelTurns(event)) framed(POINTER.axisDiscrete, axis, notches * NOTCH, notches);
    }
  }

  return {
    async ready(): Promise<void> {
      if (Date.now() < readyAt) await pause(readyAt - Date.now());
    },
    async send(events): Promise<void> {
      const screen = enclose((await displays()).map(({ frame }) => frame));
      for (const event of events) {
        if (event.type === "key") turn(event.key, event.down);
        else point(event, screen);
      }
      await wire.sync();
    },
    // An X11 app looks a key up some time after it came. Chromium cuts a key's character down to 16 bits.
    canType: (text, target) => !(!target || isX11(target) ? /[^\0-~]/ : /[^\0-\uffff]/u).test(text),
    type(characters, start, end): Promise<void> {
      const batch = characters.slice(start, end);
      if (!batch.every((character) => keymap.strokes.has(character))) keymap = load(characters.slice(start));
      for (const character of batch) for (const down of [true, false]) turn(character, down);
      return wire.sync();
    },
  };
}

/** Compositors stamp events with the monotonic clock. */
function now(): number {
  return Number((process.hrtime.bigint() / 1_000_000n) & 0xffff_ffffn);
}
