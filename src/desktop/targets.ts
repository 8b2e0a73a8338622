import { type App, isApp, isForHumanOnly } from "../state/apps.ts";
import { HandrailError } from "../state/errors.ts";
import type { Desktop, Point, Window } from "./desktop.ts";
import { contains, formatRect } from "./geometry.ts";
import type { Action, Aim, Intent, Target } from "./methods.ts";
import { staleRef } from "./refs.ts";
import type { Turn } from "./seat.ts";

/** What a call names: an app, and its window where it has one. */
export interface Named {
  app: App;
  window: Window | undefined;
}

export function assertDrivable(subject: { app: App; title?: string } | undefined): void {
  if (!subject || !isForHumanOnly(subject)) return;
  throw new HandrailError(
    "FORBIDDEN",
    "That window is where the human gives consent, so it is never driven or read. Leave it to them.",
  );
}

export async function windowsOf(desktop: Desktop, app: App): Promise<Window[]> {
  return (await desktop.windows()).filter((window) => !window.overlay && window.app.id === app.id);
}

export async function windowById(desktop: Desktop, id: number): Promise<Window | undefined> {
  return (await desktop.windows()).find((window) => window.id === id);
}

export async function requireWindow(desktop: Desktop, id: number): Promise<Window> {
  const window = await windowById(desktop, id);
  if (!window) throw unresolved(`There is no window ${id}`);
  return window;
}

/** Undefined where the call names nothing, and so means whatever is in front or under the pointer. */
export async function findNamed({ desktop, seat }: Turn, { target, action }: Intent): Promise<Named | undefined> {
  if (action.type === "element") {
    const window = await windowById(desktop, seat.refs.find(action.ref).windowId);
    if (!window) throw staleRef(action.ref);
    return { app: window.app, window };
  }
  if (target.window_id !== undefined) {
    const window = await requireWindow(desktop, target.window_id);
    if (target.bundle_id === undefined || isApp(window.app, target.bundle_id)) return { app: window.app, window };
    throw unresolved(`Window ${window.id} belongs to ${window.app.id}, not to ${target.bundle_id}`);
  }
  if (target.bundle_id !== undefined) return findApp(desktop, target.bundle_id, mayLackWindow(target, action));
  if (action.type !== "launch" || !action.open) return undefined;
  const app = await desktop.apps.opener(action.open);
  if (!app) throw new HandrailError("TARGET_UNRESOLVED", "No app is set to open that. Name one in bundle_id.");
  return { app, window: undefined };
}

function mayLackWindow(target: Target, action: Action): boolean {
  return target.launch_if_needed === true || action.type === "launch" || action.type === "quit";
}

async function findApp(desktop: Desktop, id: string, mayLackWindow: boolean): Promise<Named> {
  const windows = (await desktop.windows()).filter((window) => !window.overlay);
  const app = windows.find((window) => isApp(window.app, id))?.app ?? (await desktop.apps.find(id));
  if (!app) throw unresolved(`No running or installed app is called ${id}`);
  const own = windows.filter((window) => window.app.id === app.id);
  const window = own.find((each) => each.focused) ?? own.find((each) => !each.minimized) ?? own[0];
  if (window || mayLackWindow) return { app, window };
  throw new HandrailError("TARGET_UNRESOLVED", `${app.id} has no window. Start it with app_launch.`);
}

function unresolved(what: string): HandrailError {
  return new HandrailError("TARGET_UNRESOLVED", `${what}. See list_windows.`);
}

/** Where a pointer action presses and releases. A scroll with no point goes to its window, or stays at the pointer. */
export async function pointsOf({ desktop, seat }: Turn, action: Action, window: Window | undefined): Promise<Point[]> {
  if (action.type === "drag") return [action.at, action.to];
  if (action.type === "click" || action.type === "move") return [action.at];
  if (action.type !== "scroll") return [];
  const point = action.at ?? (await desktop.pointer()) ?? seat.pointer;
  const frame = action.at ? undefined : window?.frame;
  if (frame && !(point && contains(frame, point))) {
    return [{ x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 }];
  }
  if (!point) throw new HandrailError("INVALID_ARGUMENT", "The pointer's place is not known here. Give x and y.");
  return [point];
}

/** The system would move such a point to the screen's edge, and click something else. */
export async function assertOnScreen(desktop: Desktop, points: Point[]): Promise<void> {
  if (points.length === 0) return;
  const frames = (await desktop.displays()).map((display) => display.frame);
  const stray = points.find((point) => !frames.some((frame) => contains(frame, point)));
  if (!stray) return;
  throw new HandrailError(
    "INVALID_ARGUMENT",
    `${stray.x},${stray.y} is on no display. They cover ${frames.map(formatRect).join(" and ")}.`,
  );
}

/** The files behind the app, where this action would start it. An app that has a window is started only to open something. */
export function sourcesOf(desktop: Desktop, named: Named | undefined, action: Action): string[] | undefined {
  const opens = action.type === "launch" && action.open !== undefined;
  return named && action.type !== "quit" && (opens || !named.window) ? desktop.apps.sources(named.app) : undefined;
}

export function isInput(action: Action): boolean {
  return ["click", "move", "drag", "scroll", "text", "chord"].includes(action.type);
}

export function isInFront({ app, window }: Named, target: Target, front: Window | undefined): boolean {
  if (front?.app.id !== app.id) return false;
  return target.window_id === undefined || front.overlay || front.id === window?.id;
}

export function notInFront(app: App, front: Window | undefined): HandrailError {
  return new HandrailError(
    "TARGET_NOT_FRONTMOST",
    `That window of ${app.id} is not in front${front ? `; window ${front.id} of ${front.app.id} is` : ""}. ` +
      "Pass auto_focus, or call focus_window.",
  );
}

/** Finds out who would get the action, for the gate to judge. It changes nothing. */
export async function aim(turn: Turn, intent: Intent): Promise<Aim> {
  const { desktop } = turn;
  const [named, front] = await Promise.all([findNamed(turn, intent), desktop.keyboardTarget()]);
  if (named) assertDrivable(intent.action.type === "launch" ? named : (named.window ?? named));
  // The human is not asked for an app that has nothing to read, such as the bare desktop.
  if (!named && !isInput(intent.action) && front?.overlay && (await windowsOf(desktop, front.app)).length === 0) {
    assertDrivable(front);
    throw unresolved("No window is in front");
  }
  const mustBeInFront = named?.window && isInput(intent.action) && !intent.target.auto_focus;
  if (mustBeInFront && front && !isInFront(named, intent.target, front)) throw notInFront(named.app, front);

  const points = await pointsOf(turn, intent.action, named?.window);
  await assertOnScreen(desktop, points);
  const frame = named?.window?.frame;
  // The named app gets the press, or nobody does. A drop outside its window may go to another.
  const open = named ? points.slice(1).filter((point) => !frame || !contains(frame, point)) : points;
  const others = await Promise.all(open.map((point) => desktop.pointerTarget(point)));
  if (!named && points.length === 0) others.push(front);
  others.forEach(assertDrivable);

  const apps = others.map((window) => window?.app ?? null);
  if (named) apps.unshift(named.app);
  if (named && isInput(intent.action) && !(await canVerify(desktop, points[0], front))) apps.push(null);
  const node = intent.action.type === "element" ? turn.seat.refs.find(intent.action.ref).node : undefined;
  return {
    apps: [...new Map(apps.map((app) => [app?.id, app])).values()],
    front: front?.id,
    sources: sourcesOf(desktop, named, intent.action),
    element: node && `the ${node.role} ${JSON.stringify(node.name.slice(0, 80))}`,
  };
}

async function canVerify(desktop: Desktop, point: Point | undefined, front: Window | undefined): Promise<boolean> {
  return (point ? await desktop.pointerTarget(point) : front) !== undefined;
}
