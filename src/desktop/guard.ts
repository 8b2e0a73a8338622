import { type App, isForHumanOnly } from "../state/apps.ts";
import { noteDriven } from "../state/browsers.ts";
import { HandrailError } from "../state/errors.ts";
import type { Point, Window } from "./desktop.ts";
import type { Turn } from "./seat.ts";
import { assertDrivable } from "./targets.ts";

/** Checks, at the last moment, that an event goes to an app that the gate judged. */
export class Guard {
  private readonly turn: Turn;
  private readonly judged: (string | null)[];

  constructor(turn: Turn, judged: (string | null)[]) {
    this.turn = turn;
    this.judged = judged;
  }

  async keyboard(): Promise<Window | undefined> {
    return this.admit(await this.turn.desktop.keyboardTarget(), "has the keyboard");
  }

  async pointer(point: Point): Promise<Window | undefined> {
    return this.admit(await this.turn.desktop.pointerTarget(point), `is on top at ${point.x},${point.y}`);
  }

  /** For an action that is under way, where a refusal would pass for nothing having been sent. */
  async admitsPointer(point: Point): Promise<boolean> {
    const window = await this.turn.desktop.pointerTarget(point);
    this.turn.assertMayAct();
    return window !== undefined && !isForHumanOnly(window) && this.judged.includes(window.app.id);
  }

  /** Call before acting on one of the window's elements, which goes neither by the pointer nor by the focus. */
  element(window: Window): void {
    this.turn.assertMayAct();
    noteDriven(window.app);
  }

  /** The guard for just one of the judged apps. */
  narrow(app: App): Guard {
    return new Guard(
      this.turn,
      this.judged.filter((id) => id === app.id || id === null),
    );
  }

  assertJudged(subject: { app: App; title?: string } | undefined, how: string): void {
    assertDrivable(subject);
    if (this.judged.includes(subject?.app.id ?? null)) return;
    throw new HandrailError(
      "TARGET_NOT_FRONTMOST",
      `${subject?.app.id ?? "An unknown app"} ${how}, and this call is for ${this.judged[0] ?? "another"}. ` +
        "Look again, or bring the target forward with focus_window.",
    );
  }

  private admit(window: Window | undefined, how: string): Window | undefined {
    this.turn.assertMayAct();
    this.assertJudged(window, how);
    if (window) noteDriven(window.app);
    return window;
  }
}
