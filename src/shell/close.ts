import { existsSync, rm, unlinkSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { writeAtomic } from "../state/atomic.ts";
import { ignoring } from "../state/errors.ts";
import { withLock } from "../state/lock.ts";
import { isAlive } from "../state/process.ts";
import { UNWRITABLE } from "./folder.ts";
import { killTree } from "./kill.ts";
import type { OversightHooks } from "./oversight.ts";
import {
  type Ending,
  type Exit,
  fileSize,
  fileTime,
  indexFolders,
  type Job,
  jobFile,
  readEnding,
  readExit,
  readStopReason,
} from "./record.ts";
import { treeLives } from "./tree.ts";
import { alertBroker } from "./watch.ts";

/** What the process that started a job heard from its wrapper. It holds even where the disk was full. */
export interface Heard {
  exit: Exit | undefined;
  /** Settles once all output is stored, which the closing hooks need not wait for. */
  outputLost: Promise<boolean>;
  /** Gets the ending just before it is stored, so that a reply need not wait for that. */
  tell(ending: Ending): void;
}

/** Runs the closing hooks of a job whose tree has ended. Of all the processes that try, one does. */
export function closeJob(job: Job, hooks: OversightHooks, heard?: Heard): Promise<Ending> {
  const close = async (): Promise<Ending> => {
    const recorded = readEnding(job.id);
    const ending = recorded ?? (await endJob(job, hooks, heard));
    if (heard) await nextTurn(heard.tell(ending));
    // On a full disk the job stays open, and is closed by whoever looks at it once there is room.
    ignoring(UNWRITABLE, () => {
      if (!recorded) writeAtomic(jobFile(job.id, "end.json"), JSON.stringify(ending));
      unlinkSync(`${indexFolders.open}/${job.id}`);
    });
    return ending;
  };
  return job.oversight.change || job.oversight.guard ? withLock(`job ${job.id}`, close) : close();
}

async function endJob(job: Job, hooks: OversightHooks, heard: Heard | undefined): Promise<Ending> {
  const unattended = !heard || existsSync(`${indexFolders.background}/${job.id}`);
  const lastSign = (): number =>
    Math.max(...(["log", "exit", "stop"] as const).map((name) => fileTime(job.id, name) ?? job.startedAt));
  const endedAt = heard ? Date.now() : Math.round(lastSign());
  const fields = await hooks.onExit(job.oversight, { unattended });
  const lost = await heard?.outputLost;
  const full = fileSize(job.id, "log") >= job.maxLogBytes ? "log_limit" : undefined;
  const hungUp = job.terminal && !heard && !isAlive(job.watcher) && fileSize(job.id, "screen.json") === 0;
  const stopped = readStopReason(job.id) ?? full ?? (hungUp ? "hangup" : undefined);
  const { exitCode, signal } = heard?.exit ?? readExit(job.id) ?? {};
  return { endedAt, exitCode, signal, stopped, outputLost: (lost && stopped !== "log_limit") || undefined, fields };
}

/** The job's ending, closing it first where its tree has ended. Undefined while it runs. */
export async function settleJob(job: Job, hooks: OversightHooks): Promise<Ending | undefined> {
  const ending = readEnding(job.id) ?? ((await treeLives(job)) ? undefined : await closeJob(job, hooks));
  // A new broker ends what has outlasted its terminal.
  if (!ending && job.terminal && !isAlive(job.watcher)) void alertBroker();
  return ending;
}

/** Ends a job's whole tree and closes it. Undefined where a process could not be ended. */
export async function killJob(job: Job, hooks: OversightHooks): Promise<Ending | undefined> {
  return readEnding(job.id) ?? ((await killTree(job, "kill")) ? closeJob(job, hooks) : undefined);
}

/** The separate streams only serve the reply of the call that started the job. The log has both. */
export function dropStreams(id: string): void {
  for (const name of ["stdout", "stderr"] as const) rm(jobFile(id, name), { force: true }, () => {});
}
