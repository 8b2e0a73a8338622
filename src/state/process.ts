import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { ignoring } from "./errors.ts";

/** Names one process for good, as `PID-START`. A later process with the same pid has another identity. */
export type ProcessIdentity = string;

let bootId: string | undefined;
let ownIdentity: ProcessIdentity | undefined;

/** Undefined once the process has ended, even where it is not yet reaped. */
export function identify(pid: number): ProcessIdentity | undefined {
  const started = process.platform === "linux" ? startFromProc(pid) : startFromPs(pid);
  return started === undefined ? undefined : `${pid}-${started}`;
}

export function thisProcess(): ProcessIdentity {
  ownIdentity ??= identify(process.pid) ?? String(process.pid);
  return ownIdentity;
}

export function pidOf(identity: ProcessIdentity): number {
  return Number.parseInt(identity, 10);
}

export function isAlive(identity: ProcessIdentity): boolean {
  return identity === thisProcess() || identify(pidOf(identity)) === identity;
}

function startFromProc(pid: number): string | undefined {
  const stat = ignoring(["ENOENT", "ESRCH"], () => readFileSync(`/proc/${pid}/stat`, "utf8"));
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (!fields || fields[0] === "Z" || fields[0] === "X") return undefined;
  bootId ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").slice(0, 8);
  return `${fields[19]}.${bootId}`;
}

function startFromPs(pid: number): string | undefined {
  const { stdout } = spawnSync("/bin/ps", ["-o", "stat=,lstart=", "-p", String(pid)], {
    encoding: "utf8",
    env: { LC_ALL: "C", TZ: "UTC" },
  });
  const [state, ...started] = stdout.trim().split(/\s+/);
  return !state || state.startsWith("Z") ? undefined : started.join("").replaceAll(":", "");
}
