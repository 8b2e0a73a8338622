import { type ChildProcess, execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";

export const XVFB_PROGRAMS = ["Xvfb", "openbox", "dbus-daemon", "xprop", "xdotool"];

export type Xvfb = Awaited<ReturnType<typeof startXvfb>>;

/** Polls until `probe` gives something truthy. A probe that throws is tried again. */
export async function until<T>(what: string, probe: () => T | Promise<T>, ms = 30_000) {
  const deadline = Date.now() + ms;
  for (let failure: unknown; ; await sleep(25)) {
    try {
      const found = await probe();
      if (found) return found;
    } catch (error) {
      failure = error;
    }
    if (Date.now() > deadline) throw new Error(`Timed out waiting for ${what}`, { cause: failure });
  }
}

export function busConfig(root: string) {
  return `<busconfig>
    <type>session</type>
    <listen>unix:path=${root}/bus</listen>
    <servicedir>${root}/dbus-1/services</servicedir>
    <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
  </busconfig>`;
}

/** A private X server with a window manager and a session bus. The caller must `stop` it. */
export async function startXvfb({ size = "1920x1080", bus = true, manager = "openbox" } = {}) {
  const root = mkdtempSync("/tmp/hr-x-");
  const home = join(root, "home");
  mkdirSync(home);
  /** What a client passes on so that Handrail finds this desktop. */
  const env: Record<string, string> = { XDG_RUNTIME_DIR: root };
  const own = { HOME: home, PATH: "/usr/local/bin:/usr/bin:/bin", LANG: "C.UTF-8", GSETTINGS_BACKEND: "memory" };
  const children: ChildProcess[] = [];

  /** Starts an app on this desktop. It ends with the desktop, and so does all that it started. */
  function start(program: string, args: string[] = [], more: Record<string, string> = {}) {
    const child = spawn(program, args, {
      env: { ...own, ...env, ...more },
      stdio: ["ignore", "pipe", "ignore"],
      detached: true,
    });
    children.push(child);
    return child;
  }

  async function firstLine(child: ChildProcess) {
    const [line] = await once(createInterface(child.stdout as Readable), "line");
    return line as string;
  }

  async function end(child: ChildProcess) {
    const exited = child.exitCode === null && child.signalCode === null ? once(child, "exit") : undefined;
    try {
      // The X server removes its socket on SIGTERM. An app might stop to ask a question.
      process.kill(-(child.pid as number), child === children[0] ? "SIGTERM" : "SIGKILL");
    } catch {}
    await exited;
  }

  /** Runs a program on this desktop, as the human would, and gives its output. */
  async function run(program: string, ...args: string[]) {
    return (await promisify(execFile)(program, args, { env: { ...own, ...env }, timeout: 30_000 })).stdout;
  }

  async function stop() {
    for (const child of children.toReversed()) await end(child);
    rmSync(root, { recursive: true, force: true, maxRetries: 10 });
  }

  const server = start("Xvfb", ["-displayfd", "1", "-screen", "0", `${size}x24`, "-nolisten", "tcp", "-noreset"]);
  env.DISPLAY = `:${await firstLine(server)}`;
  if (bus) {
    // The bus may start the accessibility service and no other: a portal would leave a mount behind.
    const service = "dbus-1/services/org.a11y.Bus.service";
    cpSync(join("/usr/share", service), join(root, service));
    const config = join(root, "bus.conf");
    writeFileSync(config, busConfig(root));
    const args = [`--config-file=${config}`, "--nofork", "--print-address"];
    env.DBUS_SESSION_BUS_ADDRESS = await firstLine(start("dbus-daemon", args));
  }
  start(manager, [manager === "xfwm4" ? "--sm-client-disable" : "--sm-disable"]);
  const sign = manager === "openbox" ? "_NET_CLIENT_LIST" : "_NET_SUPPORTING_WM_CHECK";
  await until(manager, async () => (await run("xprop", "-root", sign)).includes("(WINDOW)"));
  return { env, home, server, start, end, run, stop };
}
