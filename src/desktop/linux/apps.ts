import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { type App, isApp } from "../../state/apps.ts";
import type { DisplayEnvironment } from "../../state/display.ts";
import { HandrailError } from "../../state/errors.ts";
import { homeFolder } from "../../state/folders.ts";
import { findProgram, SYSTEM_PATH } from "../../state/programs.ts";
import type { Apps, Openable, Window } from "../desktop.ts";
import { pause } from "../wait.ts";
import { applicationFolders, commandLine, type Entry, readEntries } from "./entries.ts";

const APP_PATH = [...SYSTEM_PATH, "/usr/games", "/snap/bin", join(homeFolder, ".local/bin")];
const FAILS_AT_ONCE_MS = 150;
const LOOKUP_MS = 5000;
/** Browsers and Qt apps show their elements only where these say that someone is reading. */
const ACCESSIBLE = { ACCESSIBILITY_ENABLED: "1", GNOME_ACCESSIBILITY: "1", QT_LINUX_ACCESSIBILITY_ALWAYS_ON: "1" };
const CHROMIUM = /^(chromium|google-chrome|brave|microsoft-edge|vivaldi|opera)/;

/** Installed apps, by their desktop files. X11 and Wayland share this. */
export class LinuxApps implements Apps {
  private readonly folders: string[];
  private readonly env: Record<string, string | undefined>;
  private known: { stamp: string; entries: Entry[] } | undefined;

  constructor(display: DisplayEnvironment) {
    this.folders = applicationFolders(display);
    // The client's own variables may hold its secrets, and its PATH a folder that the agent can write.
    const plain = Object.entries(process.env).filter(([name]) =>
      /^(HOME|USER|LOGNAME|SHELL|LANG|LANGUAGE|LC_\w+|TZ|XDG_CONFIG_\w+)$/.test(name),
    );
    this.env = { ...Object.fromEntries(plain), ...display, ...ACCESSIBLE, PATH: APP_PATH.join(":") };
  }

  /** The app that shows a window of this class, or of this Wayland app id. */
  identify(
    windowClass: string,
    hints: { instance?: string | undefined; applicationId?: string | undefined } = {},
  ): App {
    const entries = this.entries();
    const having = (key: (entry: Entry) => string | undefined, value: string | undefined): Entry | undefined =>
      entries.find((entry) => value && key(entry)?.toLowerCase() === value.toLowerCase());
    const declared = (entry: Entry): string | undefined => entry.keys.get("StartupWMClass");
    const entry =
      having(({ id }) => id, hints.applicationId) ??
      having(({ id }) => id, windowClass) ??
      having(declared, windowClass) ??
      having(declared, hints.instance) ??
      having(shortName, windowClass);
    return entry ? toApp(entry, windowClass) : { id: windowClass, name: windowClass };
  }

  async find(idOrName: string): Promise<App | undefined> {
    const apps = this.entries().map((entry) => toApp(entry));
    const wanted = idOrName.toLowerCase();
    return (
      apps.find(({ id, name }) => isApp({ id, name }, idOrName)) ??
      apps.find((app) => isApp(app, idOrName)) ??
      apps.find((app) => app.name.toLowerCase() === wanted)
    );
  }

  async opener(target: Openable): Promise<App | undefined> {
    const type =
      "url" in target
        ? `x-scheme-handler/${new URL(target.url).protocol.slice(0, -1)}`
        : await this.queryMime("filetype", target.path);
    const [file] = (await this.queryMime("default", type)).split(/[;\n]/);
    return file ? this.find(file) : undefined;
  }

  sources(app: App): string[] {
    const entry = this.entryOf(app);
    if (!entry) return [];
    const [name = "", ...args] = commandLine(entry);
    // The program may be an interpreter, and an argument its script.
    return [entry.file, programFor(name) ?? "", ...args].filter(isAbsolute);
  }

  async launch(app: App, { open }: { open?: Openable }): Promise<void> {
    const entry = this.entryOf(app);
    if (!entry) throw new HandrailError("UNSUPPORTED", `${app.id} has no desktop file, so it cannot be started.`);
    if (entry.keys.get("Terminal") === "true") {
      throw new HandrailError("UNSUPPORTED", `${app.id} runs in a terminal. Start it with run_background.`);
    }
    const [name = "", ...args] = commandLine(entry, open && ("url" in open ? open.url : open.path));
    const program = programFor(name);
    const failure = (why: string): HandrailError =>
      new HandrailError("EXEC_FAILED", `${app.id} did not start: ${why}. Check the Exec line of ${entry.file}.`);
    if (!program) throw failure(`there is no program ${name}`);
    if (CHROMIUM.test(basename(program))) args.unshift("--force-renderer-accessibility");
    const child = spawn(program, args, { cwd: homeFolder, env: this.env, stdio: "ignore", detached: true });
    child.unref();
    await Promise.race([once(child, "exit"), pause(FAILS_AT_ONCE_MS)]).catch((error: Error) => {
      throw failure(error.message);
    });
    if (child.exitCode || child.signalCode)
      throw failure(`it ended with ${child.signalCode ?? `code ${child.exitCode}`}`);
  }

  /** One program may have several desktop files, and its windows are known by just one of them. */
  mayShow(app: App, window: Window): boolean {
    const [own, other] = [this.entryOf(app), this.entryOf(window.app)];
    const declared = own?.keys.get("StartupWMClass");
    if (declared) return isApp(window.app, declared);
    return own !== undefined && other !== undefined && programOf(own) === programOf(other);
  }

  private entryOf(app: App): Entry | undefined {
    return this.entries().find(({ id }) => id === app.id);
  }

  private entries(): Entry[] {
    const stamp = this.folders.map((folder) => statSync(folder, { throwIfNoEntry: false })?.mtimeMs).join();
    if (this.known?.stamp !== stamp) this.known = { stamp, entries: readEntries(this.folders) };
    return this.known.entries;
  }

  private async queryMime(question: "filetype" | "default", subject: string): Promise<string> {
    const program = findProgram("xdg-mime");
    if (!program) {
      throw new HandrailError("UNSUPPORTED", "xdg-mime is missing. Install xdg-utils, or name the app in bundle_id.");
    }
    const options = { env: this.env, cwd: "/", timeout: LOOKUP_MS };
    return promisify(execFile)(program, ["query", question, subject], options).then(
      ({ stdout }) => stdout.trim(),
      () => "",
    );
  }
}

function programFor(name: string): string | undefined {
  return isAbsolute(name) ? name : findProgram(name, APP_PATH);
}

/** With its arguments but not its options, since the program may be `env`, `flatpak` or an interpreter. */
function programOf(entry: Entry): string {
  const [name = "", ...args] = commandLine(entry);
  return [basename(name), ...args.filter((word) => !word.startsWith("-"))].join(" ");
}

/** `mousepad` for `org.xfce.mousepad`, where that is also its program. */
function shortName(entry: Entry): string | undefined {
  const program = basename(commandLine(entry)[0] ?? "");
  return entry.id.toLowerCase().endsWith(`.${program.toLowerCase()}`) ? program : undefined;
}

function toApp(entry: Entry, windowClass?: string): App {
  const { id, keys } = entry;
  const aliases = [keys.get("StartupWMClass"), shortName(entry), windowClass].flatMap(
    (alias) => alias?.toLowerCase() ?? [],
  );
  const categories = keys.get("Categories")?.split(";").filter(Boolean);
  return { id, name: keys.get("Name") ?? id, aliases: [...new Set(aliases)], categories };
}
