import { setTimeout as sleep } from "node:timers/promises";
import { type Launch, type LaunchRequest, prepareLaunch } from "../sandbox/launch.ts";
import { thisProcess } from "../state/process.ts";
import { maskSecrets } from "../state/secrets.ts";
import { closeJob, dropStreams } from "./close.ts";
import { saveJob } from "./folder.ts";
import { killTree } from "./kill.ts";
import type { Oversight, OversightHooks } from "./oversight.ts";
import { notePruneDue } from "./prune.ts";
import { type Ending, exitFrom, type Job } from "./record.ts";
import { prepareSpare, takeShell } from "./spares.ts";
import { leftNothing, leftRunning, treeLives } from "./tree.ts";
import { openUnnamed } from "./unnamed.ts";
import { startShell, type WaitingShell } from "./waiting-shell.ts";
import { alertBroker, inspectJob, reasonToStop, TICK_MS } from "./watch.ts";
import { type Command, commandText, type WrapperOptions } from "./wrapper.ts";

export interface JobRequest extends Command {
  launch: LaunchRequest;
  /** Where `launch.cwd` is outside the sandbox. */
  hostCwd: string;
  stdin?: string;
  timeoutSeconds?: number;
  /** A call waits for it, and wants stdout and stderr apart. */
  foreground: boolean;
  oversight: Oversight;
  hooks: OversightHooks;
  /** Only keeps the job from starting. */
  signal: AbortSignal;
}

export interface StartedJob {
  job: Job;
  /** The command's shell, as the host sees it. */
  pid: number;
  /** The command itself has exited. */
  exited: Promise<unknown>;
  /** Its whole tree has ended. */
  over: Promise<unknown>;
  /** And the closing hooks have run. */
  closed: Promise<Ending>;
  /** Call when the call that started the job has read what it needs. */
  release(): void;
}

const BROKER_ALERT_TICKS = 5;

/** Starts a command and watches it for as long as this process lives. `hooks.onExit` runs even where it cannot start. */
export async function startJob(request: JobRequest): Promise<StartedJob> {
  const { launch: place, hooks } = request;
  const outline = outlineJob(request);
  const options = { split: request.foreground, maxLogBytes: outline.maxLogBytes };
  let shell: WaitingShell | undefined;
  try {
    const text = commandText(request);
    const launch = await prepareLaunch(place);
    shell = await shellFor(request, launch, options);
    request.signal.throwIfAborted();
    shell.load(outline.sandboxed ? place.cwd : request.hostCwd, text);
    const job = recordJob(outline, shell);
    shell.run();
    const { over, closed } = watchJob(job, shell, hooks);
    const release = (): void => {
      // Both wait until the reply is on its way. A process that is about to exit needs no spare.
      if (request.foreground) setTimeout(() => void prepareSpare(place, options), 2).unref();
      setTimeout(() => {
        dropStreams(job.id);
        notePruneDue(job.id, place.config.jobs);
      }, 2);
    };
    return { job, pid: shell.pid, exited: shell.exited, over, closed, release };
  } catch (error) {
    shell?.discard();
    await hooks.onExit(request.oversight, { unattended: false });
    throw error;
  }
}

async function shellFor(request: JobRequest, launch: Launch, options: WrapperOptions): Promise<WaitingShell> {
  if (!request.stdin) return takeShell(request.launch.readOnly, launch, options);
  // Unlike a socket, a file can be opened as /dev/stdin.
  const stdin = openUnnamed();
  try {
    stdin.fill(request.stdin);
    return await startShell(launch, options, stdin.reader);
  } finally {
    stdin.close();
  }
}

/** What is known of a job before it has a shell. */
export type JobOutline = Omit<Job, "id" | "startedAt" | "watcher" | "wrapper" | "init">;

export function outlineJob(request: JobRequest): JobOutline {
  const { cwd, place, readOnly, terminal, config } = request.launch;
  return {
    command: maskSecrets(request.command.slice(0, 20_000)).slice(0, 2000),
    cwd,
    sandboxed: place === "sandbox" || place === "git-config",
    readOnly,
    terminal,
    timeoutSeconds: request.timeoutSeconds,
    maxLogBytes: Math.ceil(config.jobs.max_log_mb * 1024) * 1024,
    oversight: request.oversight,
  };
}

/** Makes a waiting shell a job, which this process must then watch. */
export function recordJob(outline: JobOutline, { id, wrapper, init }: WaitingShell): Job {
  const job = { id, ...outline, startedAt: Date.now(), watcher: thisProcess(), wrapper, init };
  saveJob(job);
  return job;
}

export function watchJob(job: Job, shell: WaitingShell, hooks: OversightHooks): Pick<StartedJob, "over" | "closed"> {
  let ticks = 0;
  let inspecting = false;
  const tick = async (): Promise<void> => {
    if (ticks++ % BROKER_ALERT_TICKS === 0) void alertBroker();
    if (inspecting) return;
    inspecting = true;
    // What failed is tried again at the next tick.
    await inspectJob(job, hooks).catch(() => {});
    inspecting = false;
  };
  const timeOut = (): void => void (reasonToStop(job) && killTree(job, "timeout").catch(() => {}));
  const ticker = setInterval(tick, TICK_MS).unref();
  const timer = job.timeoutSeconds ? setTimeout(timeOut, job.timeoutSeconds * 1000 + 2).unref() : undefined;
  const emptied = shell.exited.then(() => !job.readOnly && !job.terminal && leftNothing(job));
  const over = shell.drained.then(async ({ outputLost }) => {
    let lives = !(await emptied) && (await leftRunning(job));
    for (let pause = 5; lives; pause = Math.min(pause * 2, TICK_MS)) {
      await sleep(pause, undefined, { ref: false });
      lives = await treeLives(job);
    }
    return outputLost;
  });
  const closed = new Promise<Ending>((tell, fail) => {
    emptied
      .then(async (empty) => {
        if (!empty) await over;
        const status = await shell.exited;
        const exit = status === undefined ? undefined : exitFrom(job.id, status);
        await closeJob(job, hooks, { exit, outputLost: over, tell });
      })
      .catch(fail)
      .finally(() => {
        clearInterval(ticker);
        clearTimeout(timer);
        setTimeout(shell.discard, 1).unref();
      });
  });
  // Nobody may be waiting any more. A job that could not be closed here is closed by whoever next looks at it.
  closed.catch(() => {});
  return { over, closed };
}
