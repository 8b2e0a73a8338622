import type { Extensions } from "x11";
import type { Button, InputEvent } from "../desktop.ts";
import type { Connection } from "./connection.ts";

const BUTTON_PRESS = 4;
const BUTTON_RELEASE = 5;
const MOTION = 6;
const BUTTONS: Record<Button, number> = { left: 1, center: 2, right: 3 };
const WHEEL = { up: 4, down: 5, left: 6, right: 7 };
/** X11 scrolls by notches of a wheel. Apps move about this far for each. */
const PIXELS_A_NOTCH = 100;

export function sendPointerEvent(
  { root }: Connection,
  xtest: Extensions["xtest"],
  event: Exclude<InputEvent, { type: "key" }>,
): void {
  const button = (number: number, down: boolean): void =>
    xtest.FakeInput(down ? BUTTON_PRESS : BUTTON_RELEASE, number, 0, 0, 0, 0);
  const turnWheel = (pixels: number, number: number): void => {
    const notches = pixels === 0 ? 0 : Math.max(Math.round(Math.abs(pixels) / PIXELS_A_NOTCH), 1);
    for (let turned = 0; turned < notches; turned++) for (const down of [true, false]) button(number, down);
  };
  if (event.type === "move") xtest.FakeInput(MOTION, 0, 0, root, Math.floor(event.x), Math.floor(event.y));
  else if (event.type === "button") button(BUTTONS[event.button], event.down);
  else {
    turnWheel(event.dy, event.dy > 0 ? WHEEL.up : WHEEL.down);
    turnWheel(event.dx, event.dx > 0 ? WHEEL.left : WHEEL.right);
  }
}
