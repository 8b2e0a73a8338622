import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { ignoring } from "./errors.ts";

const DISPLAY_VARIABLES = [
  ...["DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "SWAYSOCK", "DBUS_SESSION_BUS_ADDRESS", "AT_SPI_BUS_ADDRESS"],
  ...["XDG_RUNTIME_DIR", "XDG_SESSION_TYPE", "XDG_CURRENT_DESKTOP", "XDG_DATA_DIRS", "XDG_DATA_HOME"],
];
const GONE_OR_PRIVATE = ["ENOENT", "ESRCH", "EACCES", "EPERM", "EINVAL"];
const SEARCH_AGAIN_MS = 5000;

export type DisplayEnvironment = Record<string, string>;
type Variables = Record<string, string | undefined>;

let lastSearch: { at: number; found: DisplayEnvironment | undefined } | undefined;

/**
 * The variables that reach the user's Linux desktop, or undefined where there is none. Clients drop some or all of
 * them, so what is missing comes from the login session, unless HANDRAIL_FIND_DISPLAY is 0.
 */
export function displayEnvironment(): DisplayEnvironment | undefined {
  if (!lastSearch || Date.now() - lastSearch.at > SEARCH_AGAIN_MS) {
    lastSearch = { at: Date.now(), found: complete(pick(process.env), lastSearch?.found) };
  }
  return lastSearch.found;
}

export function isWayland(environment: DisplayEnvironment): boolean {
  return environment.WAYLAND_DISPLAY !== undefined;
}

function complete(given: DisplayEnvironment, earlier: DisplayEnvironment | undefined): DisplayEnvironment | undefined {
  if (process.platform !== "linux" || process.env.HANDRAIL_FIND_DISPLAY === "0") {
    return namesDisplay(given) ? given : undefined;
  }
  if (earlier && isServed(earlier)) return earlier;
  const whole = given.DBUS_SESSION_BUS_ADDRESS && (given.WAYLAND_DISPLAY || given.XAUTHORITY);
  if (whole && isServed(given)) return given;
  if (!namesDisplay(given)) return findSession(() => true);
  const same = findSession((session) =>
    ["DISPLAY", "WAYLAND_DISPLAY"].every((name) => !given[name] || given[name] === session[name]),
  );
  return { ...same, ...given };
}

/** The oldest process with a live display belongs to the session itself, and not to something that was run in it. */
function findSession(wanted: (session: DisplayEnvironment) => boolean): DisplayEnvironment | undefined {
  for (const pid of readdirSync("/proc").filter((name) => /^\d+$/.test(name))) {
    const variables = ignoring(GONE_OR_PRIVATE, () => sessionVariablesOf(pid));
    const session = variables && pick(variables);
    if (!session || variables.HOME !== process.env.HOME || !wanted(session)) continue;
    // A compositor has no WAYLAND_DISPLAY of its own. Its children do.
    if (session.XDG_SESSION_TYPE === "wayland" && !isWayland(session)) continue;
    if (isServed(session) && ignoring(GONE_OR_PRIVATE, () => sharesOurProcesses(pid))) return session;
  }
  return undefined;
}

/** Undefined unless the process is one of this user's, in a graphical session. */
function sessionVariablesOf(pid: string): Variables | undefined {
  if (statSync(`/proc/${pid}`).uid !== process.getuid?.()) return undefined;
  const all = readFileSync(`/proc/${pid}/environ`, "utf8");
  if (!/XDG_SESSION_TYPE=(x11|wayland)\0/.test(all)) return undefined;
  return Object.fromEntries(all.split("\0").map((entry) => entry.split(/=(.*)/s, 2)));
}

/** A sandboxed command has a PID namespace of its own, and must not be able to pose as the session. */
function sharesOurProcesses(pid: string): boolean {
  return statSync(`/proc/${pid}/ns/pid`).ino === statSync("/proc/self/ns/pid").ino;
}

function isServed({ DISPLAY = "", WAYLAND_DISPLAY, XDG_RUNTIME_DIR = "/" }: DisplayEnvironment): boolean {
  if (WAYLAND_DISPLAY) return existsSync(resolve(XDG_RUNTIME_DIR, WAYLAND_DISPLAY));
  const number = /^:(\d+)/.exec(DISPLAY)?.[1];
  return number !== undefined && existsSync(`/tmp/.X11-unix/X${number}`);
}

function namesDisplay(environment: DisplayEnvironment): boolean {
  return "DISPLAY" in environment || isWayland(environment);
}

function pick(variables: Variables): DisplayEnvironment {
  return Object.fromEntries(DISPLAY_VARIABLES.flatMap((name) => (variables[name] ? [[name, variables[name]]] : [])));
}
