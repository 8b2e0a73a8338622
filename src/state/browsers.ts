// Whoever can type into a browser can make its pages do anything, so the dashboard must know which the agent has driven.
import { statSync, utimesSync, writeFileSync } from "node:fs";
import { type App, idsOf } from "./apps.ts";
import { errno } from "./errors.ts";
import { ensureStateFolder, statePath } from "./folders.ts";

/** Browsers go by engine, which is all that both a window and a request tell. The order matters for `header`. */
const ENGINES = [
  { name: "gecko", header: "Firefox/", app: /firefox|mozilla\.nightly|librewolf|waterfox|floorp|\bzen\b/ },
  {
    name: "blink",
    header: "Chrome/",
    app: /chrom(e|ium)|^crx_|brave|(ms|microsoft.)edge|vivaldi|\bopera(software)?\b|thebrowser|\.comet|openai\.atlas/,
  },
  { name: "webkit", header: "Safari/", app: /safari|epiphany|kagimacos/ },
] as const;

/** `other` may be any of them. */
export type Engine = (typeof ENGINES)[number]["name"] | "other";

const marksFolder: string = statePath("desktop");
const ALL: readonly Engine[] = [...ENGINES.map(({ name }) => name), "other"];

export function engineOfRequest(userAgent = ""): Engine {
  return ENGINES.find(({ header }) => userAgent.includes(header))?.name ?? "other";
}

/** Undefined where the app is no browser. */
export function engineOfApp(app: App): Engine | undefined {
  const ids = idsOf(app);
  const known = ENGINES.find((engine) => ids.some((id) => engine.app.test(id)));
  const isBrowser = app.categories?.length ? app.categories.includes("WebBrowser") : /browser/.test(ids.join());
  return known?.name ?? (isBrowser ? "other" : undefined);
}

/** Call before the app gets any input. */
export function noteDriven(app: App): void {
  const engine = engineOfApp(app);
  if (!engine) return;
  const now = Date.now() / 1000;
  try {
    utimesSync(markOf(engine), now, now);
  } catch (error) {
    if (errno(error) !== "ENOENT") throw error;
    ensureStateFolder("desktop");
    writeFileSync(markOf(engine), "", { mode: 0o600 });
  }
}

/** Gives a function that tells whether the agent may have driven a browser of some engine from now on. */
export function watchBrowsers(): (engine: Engine) => boolean {
  const timeOf = (engine: Engine): number | undefined => statSync(markOf(engine), { throwIfNoEntry: false })?.mtimeMs;
  const before = new Map(ALL.map((engine) => [engine, timeOf(engine)]));
  const isDriven = (engine: Engine): boolean => timeOf(engine) !== before.get(engine);
  return (engine) => (engine === "other" ? ALL.some(isDriven) : isDriven(engine) || isDriven("other"));
}

function markOf(engine: Engine): string {
  return `${marksFolder}/driven-${engine}`;
}
