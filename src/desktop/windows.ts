import { isDeepStrictEqual } from "node:util";
import { type App, isForHumanOnly, isSensitive } from "../state/apps.ts";
import { loadConfig } from "../state/config.ts";
import { HandrailError } from "../state/errors.ts";
import type { Window } from "./desktop.ts";
import { formatRect } from "./geometry.ts";
import type { ActionOf, Outcome } from "./methods.ts";
import type { Turn } from "./seat.ts";
import { assertDrivable, windowById, windowsOf } from "./targets.ts";
import { pause, waitFor } from "./wait.ts";

const LAUNCH_MS = 20_000;
const FOCUS_MS = 3000;
const CLOSE_MS = 3000;
const ARRANGE_MS = 1000;
const ANIMATION_STEP_MS = 60;

/** Whether what the window shows is kept from the agent. */
export function isPrivate(window: Window): boolean {
  return isForHumanOnly(window) || isSensitive(window.app, loadConfig().sensitive_bundle_ids);
}

export function withoutSecrets(window: Window): Window {
  return isPrivate(window) ? { ...window, title: "(hidden)" } : window;
}

/** Gives the window that has the focus afterwards, which may be a dialog that this one has open. */
export async function focus(turn: Turn, window: Window): Promise<Window> {
  const { desktop, signal } = turn;
  const before = await desktop.keyboardTarget();
  await desktop.focus(window);
  const focused = await waitFor(
    async () => {
      const front = await desktop.keyboardTarget();
      return front?.app.id === window.app.id && (front.id === window.id || front.id !== before?.id) && front;
    },
    FOCUS_MS,
    signal,
  );
  if (focused) return window.minimized ? atRest(turn, focused) : focused;
  throw new HandrailError(
    "TARGET_NOT_FRONTMOST",
    `Window ${window.id} did not get the focus. A dialog or a menu may be holding it; see list_windows.`,
  );
}

/** A window manager may animate a window's return, and until that ends its frame is not where clicks should go. */
async function atRest({ desktop, signal }: Turn, window: Window): Promise<Window> {
  let last = window;
  const still = async (): Promise<boolean> => {
    const before = last;
    await pause(ANIMATION_STEP_MS, signal);
    last = (await windowById(desktop, window.id)) ?? last;
    return isDeepStrictEqual(last.frame, before.frame);
  };
  await waitFor(still, ARRANGE_MS, signal);
  return last;
}

/** Gives the app's window once there is one. An app that is already open is not started twice. */
export async function launch(turn: Turn, app: App, options: Omit<ActionOf<"launch">, "type">): Promise<Outcome> {
  const { desktop, signal } = turn;
  const isOwn = (window: Window): boolean => window.app.id === app.id;
  const candidates = async (): Promise<Window[]> =>
    (await desktop.windows()).filter(
      (window) => !window.overlay && (isOwn(window) || desktop.apps.mayShow?.(app, window)),
    );
  const before = await candidates();
  const existing = before.find(isOwn);
  const starts = options.open !== undefined || !existing;
  if (starts) await desktop.apps.launch(app, options);
  const changed = (window: Window): boolean =>
    !before.some(({ id, title }) => id === window.id && title === window.title);
  const shown = async (): Promise<Window | undefined> => (await candidates()).find(changed);
  const fresh = starts && (await waitFor(shown, existing ? FOCUS_MS : LAUNCH_MS, signal));
  const window = fresh || existing;
  if (!window) return { note: `${app.id} was started, and has shown no window in ${LAUNCH_MS / 1000} s.` };
  turn.assertMayAct();
  const renamed = isOwn(window) ? undefined : `The windows of ${app.id} go by ${window.app.id}. Use that id.`;
  return { window: options.activate ? await focus(turn, window) : window, note: starts ? renamed : "already open" };
}

export async function quit({ desktop, signal }: Turn, app: App): Promise<Outcome> {
  const windows = await windowsOf(desktop, app);
  windows.forEach(assertDrivable);
  if (desktop.apps.quit) await desktop.apps.quit(app);
  else if (windows.length === 0) return { note: `${app.id} has no window to close.` };
  else for (const window of windows) await desktop.setState(window, "closed");
  const gone = await waitFor(async () => (await windowsOf(desktop, app)).length === 0, CLOSE_MS, signal);
  return gone ? {} : stillOpen((await windowsOf(desktop, app))[0]);
}

function stillOpen(window: Window | undefined): Outcome {
  return { window, note: "Still open. It may be asking about unsaved work." };
}

export async function arrange(turn: Turn, window: Window, { frame, state }: ActionOf<"arrange">): Promise<Outcome> {
  const { desktop, signal } = turn;
  const current = (): Promise<Window | undefined> => windowById(desktop, window.id);
  const reaches = (goal: (now: Window) => boolean): Promise<boolean | undefined> =>
    waitFor(() => current().then((now) => !now || goal(now)), state === "closed" ? CLOSE_MS : ARRANGE_MS, signal);
  const place = (of: Window): string => (of.frame ? formatRect(of.frame) : "");

  if (state) await desktop.setState(window, state);
  if (state === "closed") return (await reaches(() => false)) ? {} : stillOpen(await current());
  if (frame) await desktop.setFrame(window, frame);
  const reached = await reaches((now) => {
    if (state === "minimized") return now.minimized;
    if (frame) return place(now) === formatRect(frame);
    return !now.minimized && (window.minimized || place(now) !== place(window));
  });
  const missed = frame ? "The app or the window manager chose another frame." : "Nothing changed.";
  return { window: await current(), note: reached ? undefined : missed };
}
