import type { Key } from "../../state/keys.ts";
import type { Button } from "../desktop.ts";

/** The kernel's numbers for buttons and keys, which Wayland and the portals use. */
export const BUTTONS: Record<Button, number> = { left: 0x110, right: 0x111, center: 0x112 };

/** XKB numbers each key this much higher. */
export const XKB_OFFSET = 8;

const FUNCTION_KEYS = [59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 87, 88, 183, 184, 185, 186, 187, 188, 189, 190];

export const NAMED_KEYS: ReadonlyMap<Key, number> = new Map([
  ...Object.entries({ ctrl: 29, shift: 42, alt: 56, meta: 125, escape: 1, backspace: 14, menu: 127 }),
  ...Object.entries({ tab: 15, "\t": 15, enter: 28, "\n": 28, space: 57, " ": 57, insert: 110, forwarddelete: 111 }),
  ...Object.entries({ home: 102, up: 103, pageup: 104, left: 105, right: 106, end: 107, down: 108, pagedown: 109 }),
  ...FUNCTION_KEYS.map((code, index): [Key, number] => [`f${index + 1}`, code]),
]);

/** The key that gives a character. Level 1 is with Shift. */
export interface Stroke {
  code: number;
  level: number;
}

const PIXELS_A_NOTCH = 100;

/** The turns of a wheel for a scroll, on axis 0 (down) and axis 1 (right). */
export function wheelTurns({ dx, dy }: { dx: number; dy: number }): { axis: number; notches: number }[] {
  return [dy, dx].flatMap((pixels, axis) => {
    const notches = -Math.sign(pixels) * Math.max(Math.round(Math.abs(pixels) / PIXELS_A_NOTCH), 1);
    return pixels === 0 ? [] : [{ axis, notches }];
  });
}
