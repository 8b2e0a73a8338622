import { isForHumanOnly } from "../state/apps.ts";
import { HandrailError } from "../state/errors.ts";
import type { Window } from "./desktop.ts";
import { actOnElement, snapshot } from "./elements.ts";
import { Guard } from "./guard.ts";
import { click, drag, enterText, move, pressChord, scroll } from "./input.ts";
import { pickFromMenu } from "./menus.ts";
import type { Action, JudgedIntent, Outcome } from "./methods.ts";
import type { Turn } from "./seat.ts";
import {
  assertOnScreen,
  findNamed,
  isInFront,
  isInput,
  type Named,
  notInFront,
  pointsOf,
  sourcesOf,
  windowById,
  windowsOf,
} from "./targets.ts";
import { pause, waitFor } from "./wait.ts";
import { arrange, focus, launch, quit } from "./windows.ts";

const DIALOG_CLOSE_MS = 1000;
/** A shortcut often opens a field, a moment later. Keys that come sooner go to the wrong place. */
const AFTER_SHORTCUT_MS = 150;

/** Does what the gate allowed, provided that it still goes to the apps that were judged. */
export async function act(turn: Turn, intent: JudgedIntent): Promise<Outcome> {
  const { action, target } = intent;
  const guard = new Guard(turn, intent.judged);
  const early = action.type === "text" ? (turn.seat.shortcutAt ?? 0) + AFTER_SHORTCUT_MS - Date.now() : 0;
  if (early > 0) await pause(Math.min(early, AFTER_SHORTCUT_MS), turn.signal);
  if (isInput(action)) await turn.desktop.prepareInput?.();
  if (intent.refocus !== undefined) await restoreFocus(turn, intent.refocus, !intent.judged.includes(null));
  const named = await findNamed(turn, intent);
  if (named) {
    guard.assertJudged(action.type === "launch" ? named : (named.window ?? named), "is the target now");
    if (sourcesOf(turn.desktop, named, action)?.some((file) => !intent.sources?.includes(file))) {
      throw new HandrailError("CONFLICT", `${named.app.id} has closed or changed since it was checked. Try again.`);
    }
    if (action.type === "launch") return launch(turn, named.app, action);
    if (action.type === "quit") return quit(turn, named.app);
    named.window ??= (await launch(turn, named.app, { activate: true })).window;
    if (isInput(action)) await bringForward(turn, named, intent);
  }
  if (isInput(action)) return sendInput(turn, guard, named, action);

  const window = named ? named.window : await frontWindow(turn);
  if (!window) {
    const subject = target.bundle_id ?? "The front app";
    throw new HandrailError("TARGET_UNRESOLVED", `${subject} has no window to work on. See list_windows.`);
  }
  guard.assertJudged(window, "is in front now");
  return actOnWindow(turn, guard, window, action);
}

/** The human answers in a dialog or in their client, and either takes the focus away. */
async function restoreFocus(turn: Turn, id: number, verifiable: boolean): Promise<void> {
  const { desktop, signal } = turn;
  const isDialog = (window: Window): boolean => window.title.startsWith("Handrail approval");
  await waitFor(async () => !(await desktop.windows()).some(isDialog), DIALOG_CLOSE_MS, signal);
  const window = await windowById(desktop, id);
  if (!window || window.focused || window.overlay || isForHumanOnly(window)) return;
  // Where this fails, the guard refuses whatever would go astray, if it can tell.
  await focus(turn, window).catch((error: unknown) => {
    signal.throwIfAborted();
    if (!verifiable) throw error;
  });
}

/** While a menu is open it has the keyboard, but its elements belong to the app's window. */
async function frontWindow({ desktop }: Turn): Promise<Window | undefined> {
  const front = await desktop.keyboardTarget();
  return front?.overlay ? (await windowsOf(desktop, front.app))[0] : front;
}

async function bringForward(turn: Turn, named: Named, { target }: JudgedIntent): Promise<void> {
  const front = await turn.desktop.keyboardTarget();
  if (isInFront(named, target, front)) return;
  if (target.auto_focus && named.window) await focus(turn, named.window);
  else if (front) throw notInFront(named.app, front);
}

async function sendInput(turn: Turn, guard: Guard, named: Named | undefined, action: Action): Promise<Outcome> {
  const points = await pointsOf(turn, action, named?.window);
  await assertOnScreen(turn.desktop, points);
  const [at] = points;
  const own = named ? guard.narrow(named.app) : guard;
  const window = await (at ? own.pointer(at) : own.keyboard());
  if (action.type === "click") return { window, note: await click(turn, own, window, action) };
  if (action.type === "move") await move(turn, action);
  else if (action.type === "drag") await drag(turn, guard, action);
  else if (action.type === "scroll" && at) await scroll(turn, at, action);
  else if (action.type === "chord") await pressChord(turn, own, action.keys, action.repeat);
  else if (action.type === "text") return { window, note: await enterText(turn, own, window, action) };
  if (action.type === "chord" && action.keys.length > 1) turn.seat.shortcutAt = Date.now();
  return { window };
}

async function actOnWindow(turn: Turn, guard: Guard, window: Window, action: Action): Promise<Outcome> {
  if (action.type === "snapshot") return snapshot(turn, window, action.query);
  if (action.type === "arrange") return arrange(turn, window, action);
  if (action.type === "focus") {
    const others = action.all ? await windowsOf(turn.desktop, window.app) : [];
    for (const other of others.toReversed()) {
      if (other.id !== window.id && !isForHumanOnly(other)) await focus(turn, other);
    }
    return { window: await focus(turn, window) };
  }
  if (action.type === "element") return { window, note: await actOnElement(turn, guard, window, action) };
  if (action.type === "menu") await pickFromMenu(turn, guard, window, action.path);
  return { window };
}
