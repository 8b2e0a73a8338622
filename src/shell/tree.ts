import { close, openSync } from "node:fs";
import { ignoring } from "../state/errors.ts";
import { identify, isAlive, type ProcessIdentity, pidOf } from "../state/process.ts";
import { listProcesses, type ProcessEntry, readProc, sendSignal } from "./processes.ts";
import { fileTime, type Job } from "./record.ts";
import { JOB_VARIABLE } from "./wrapper.ts";

/** Start times come from another clock than file times, and on macOS in whole seconds. */
const CLOCK_SLACK_MS = 2000;

/** The first process and the shell of the PID namespace below a wrapper whose shell is waiting, where there is one. */
export function findNamespace(wrapper: ProcessIdentity): { init?: ProcessIdentity; shell?: number } | undefined {
  if (process.platform !== "linux") return undefined;
  const descendants = childrenOf(pidOf(wrapper));
  for (const pid of descendants) descendants.push(...childrenOf(pid));
  const init = descendants.find((pid) => /^NSpid:.*\d\t1$/m.test(readProc(`${pid}/status`) ?? ""));
  return init === undefined ? undefined : { init: identify(init), shell: descendants.at(-1) };
}

/**
 * Keeps a sandbox's mounts until the function that it gives is called. Taking them down occupies a core for longer than
 * a small command runs, and that can wait until the reply is out.
 */
export function holdMounts(init: ProcessIdentity): () => void {
  let held = ignoring(["ENOENT", "ESRCH", "EACCES", "EPERM"], () => openSync(`/proc/${pidOf(init)}/ns/mnt`, "r"));
  return () => {
    if (held !== undefined) close(held, () => {});
    held = undefined;
  };
}

export function childrenOf(pid: number): number[] {
  return (readProc(`${pid}/task/${pid}/children`)?.match(/\d+/g) ?? []).map(Number);
}

/** Whether anything of the job still runs. */
export async function treeLives(job: Job): Promise<boolean> {
  return isAlive(job.wrapper) || commandLives(job);
}

/** Whether anything but its wrapper does. */
export async function commandLives(job: Job): Promise<boolean> {
  return job.init ? isAlive(job.init) : (await hostMembers(job)).length > 0;
}

/**
 * As `treeLives`, for the moment when the command has exited and its output has closed. The wrapper does not count.
 * A line that only reads starts no daemon, and has no hooks to deceive.
 */
export async function leftRunning(job: Job): Promise<boolean> {
  if (job.readOnly) return false;
  if (!job.init) return (await hostMembers(job)).length > 0;
  // The init keeps the output open to its end, so one that is still here is either ending or was tampered with.
  return isAlive(job.init) && outlastsKill(pidOf(job.init));
}

/** Whether a command that has just exited left its namespace empty, so that nothing of it can write any more. */
export function leftNothing({ init }: Job): boolean {
  if (!init) return false;
  return !isAlive(init) || (childrenOf(pidOf(init)).length === 0 && !outlastsKill(pidOf(init)));
}

/** Whether a command that has exited left a process. The relays that store its output are the wrapper's, and do not count. */
export async function leftProcess(job: Job): Promise<boolean> {
  if (job.init) return !leftNothing(job);
  const relays = (await listProcesses()).filter(({ parent }) => parent === pidOf(job.wrapper));
  return (await hostMembers(job)).some((member) => !relays.some(({ pid }) => pid === member));
}

function outlastsKill(init: number): boolean {
  sendSignal(init, "SIGKILL");
  return childrenOf(init).length > 0;
}

/** Signals all of the job but its wrapper, which stays to record the exit. */
export async function signalTree(job: Job, signal: "SIGTERM" | "SIGKILL"): Promise<void> {
  for (const pid of job.init ? await namespaceMembers(job.init) : await hostMembers(job)) {
    sendSignal(pid, signal);
    // An interactive shell ignores SIGTERM, and ends when its terminal closes.
    if (signal === "SIGTERM" && job.terminal) sendSignal(pid, "SIGHUP");
    // A stopped process acts on SIGTERM only once it runs again.
    if (signal === "SIGTERM") sendSignal(pid, "SIGCONT");
  }
  if (signal === "SIGKILL" && isAlive(job.wrapper)) sendSignal(pidOf(job.wrapper), "SIGCONT");
}

async function namespaceMembers(init: ProcessIdentity): Promise<number[]> {
  const table = await listProcesses();
  return isAlive(init) ? withRelatives(table, new Set([pidOf(init)]), new Set(), false) : [];
}

/**
 * Without a namespace, a job is its wrapper's session, whatever carries its variable, and their relatives.
 * A session's number can be used again, so once the wrapper has gone only members from before that vouch for it.
 */
async function hostMembers(job: Job): Promise<number[]> {
  const table = await listProcesses();
  const leader = pidOf(job.wrapper);
  const until = (fileTime(job.id, "exit") ?? job.startedAt) + CLOCK_SLACK_MS;
  const leads = isAlive(job.wrapper);
  const reused = !leads && table.some(({ pid }) => pid === leader);
  const vouched = !reused && table.some(({ group, startedAt }) => group === leader && startedAt <= until);
  const recent = table.filter(({ startedAt }) => startedAt >= job.startedAt - CLOCK_SLACK_MS);
  const marked = recent.filter((entry) => entry.hasVariable(`${JOB_VARIABLE}=${job.id}`));
  const groups = new Set(leads || vouched ? [leader] : []);
  const members = withRelatives(table, new Set(marked.map(({ pid }) => pid)), groups, true);
  return members.filter((pid) => pid !== leader && pid !== process.pid);
}

function withRelatives(table: ProcessEntry[], pids: Set<number>, groups: Set<number>, byGroup: boolean): number[] {
  for (let before = -1; before < pids.size + groups.size; ) {
    before = pids.size + groups.size;
    for (const { pid, parent, group } of table) {
      if (!pids.has(pid) && !pids.has(parent) && !groups.has(group)) continue;
      pids.add(pid);
      if (byGroup && pid === group) groups.add(group);
    }
  }
  return [...pids];
}
