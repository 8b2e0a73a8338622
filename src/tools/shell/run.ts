import { statSync } from "node:fs";
import type { RunEffect } from "../../gate/effects.ts";
import { markBackground } from "../../shell/folder.ts";
import { killTree } from "../../shell/kill.ts";
import { jobState } from "../../shell/list.ts";
import { readStream } from "../../shell/output.ts";
import { fileSize, jobFile } from "../../shell/record.ts";
import { type JobRequest, type StartedJob, startJob } from "../../shell/start.ts";
import { leftProcess } from "../../shell/tree.ts";
import { alertBroker } from "../../shell/watch.ts";
import { within } from "../../shell/within.ts";
import { HandrailError, ignoring, toHandrailError } from "../../state/errors.ts";
import { shellQuote } from "../../state/text.ts";
import { resolvePath } from "../../view/resolve.ts";
import type { Call, Plan, Scope } from "../define.ts";
import { BODY_LIMIT, type Reply } from "../reply.ts";
import { outcomeFields, sandboxFields } from "./fields.ts";

/** How long what a command started may take to end after it, before it counts as left running. */
const STRAGGLER_MS = 150;
/** How long a busy computer may take to store the last output of a command that left nothing. */
const DRAIN_MS = 3000;

type RunArguments = Pick<RunEffect, "command"> & Partial<Omit<RunEffect, "kind" | "cwd">> & { cwd?: string };

export function runEffect(args: RunArguments, scope: Scope): RunEffect {
  const { cwd: folder = ".", shell = "bash", env = {}, sandbox = true, terminal = false, ...rest } = args;
  const cwd = resolvePath(scope.view, folder, scope.cwd);
  // Whether a hidden folder exists is not the agent's to learn. The gate asks for it first.
  if (cwd.access !== "none") {
    const found = ignoring(["ENOENT", "ENOTDIR"], () => statSync(cwd.real));
    if (!found) throw new HandrailError("NOT_FOUND", `The folder ${cwd.path} does not exist. Give another cwd.`);
    if (!found.isDirectory()) throw new HandrailError("NOT_A_FOLDER", `${cwd.path} is not a folder. Give another cwd.`);
  }
  return { kind: "run", ...rest, shell, cwd, env, sandbox, terminal };
}

export function planCommand(effect: RunEffect, timeoutSeconds: number): Plan {
  return {
    effects: [effect],
    async run(call): Promise<Reply> {
      const started = await startJob(jobRequest(effect, call, timeoutSeconds));
      try {
        return await awaitCommand(started, call);
      } finally {
        started.release();
      }
    },
  };
}

export function planBackground(effect: RunEffect): Plan {
  return {
    effects: [effect],
    async run(call): Promise<Reply> {
      const { job, pid, release } = await startJob(jobRequest(effect, call));
      await leaveRunning(job.id, call);
      release();
      return { fields: { job_id: job.id, pid, log_path: jobFile(job.id, "log") } };
    },
  };
}

/** No process is started, but the rules for `cd` and for the folder hold as for any command. */
export function planCd(args: string[], scope: Scope): Plan {
  if (args.length > 1)
    throw new HandrailError("INVALID_ARGUMENT", "cd takes one folder. Give it as the only argument.");
  const { cwd } = runEffect({ command: "cd", cwd: args[0] ?? scope.view.workspaces[0] ?? "~" }, scope);
  return {
    effects: [runEffect({ command: `cd ${shellQuote(cwd.path)}`, argv: ["cd", cwd.path], cwd: cwd.path }, scope)],
    async run(call): Promise<Reply> {
      const fields = await call.hooks.onExit(call.job?.oversight ?? {}, { unattended: false });
      call.session.defaultCwd = cwd.path;
      return { fields: { cwd: cwd.path, ...fields } };
    },
  };
}

export function jobRequest(effect: RunEffect, call: Call, timeoutSeconds?: number): JobRequest {
  if (!call.job) throw new Error("A command reached its tool without a plan from the gate");
  const { view, grants, config, login, hooks, signal } = call;
  const { cwd, terminal } = effect;
  return {
    ...effect,
    launch: { ...call.job.plan, view, grants, config, login, sessionId: call.session.id, cwd: cwd.path, terminal },
    hostCwd: cwd.real,
    timeoutSeconds,
    foreground: timeoutSeconds !== undefined,
    oversight: call.job.oversight,
    hooks,
    signal,
  };
}

async function leaveRunning(id: string, call: Call): Promise<void> {
  markBackground(id);
  await within(alertBroker(), Math.min(call.msLeft(), 3000));
}

async function awaitCommand(started: StartedJob, call: Call): Promise<Reply> {
  const { job } = started;
  const exited = await within(started.exited, call.msLeft(), call.signal);
  const over = exited && (await treeEnds(started, call));
  if (call.signal.aborted && !over) return cancel(started, call);
  const ending = over && (await within(started.closed, call.msLeft())) ? await started.closed : undefined;
  if (!ending) await leaveRunning(job.id, call);
  const state = jobState(job, ending);
  const bodies = readStreams(job.id);
  const next = exited && !over ? "What the command started is still running" : "It is still running";
  return {
    fields: {
      ...outcomeFields(state),
      ...(!state.ending && {
        job_id: job.id,
        status: "running",
        next: `${next}. Use read_background or kill_background.`,
      }),
      ...(await sandboxFields(
        state,
        bodies.map(({ text }) => text),
        call,
      )),
      log_path: bodies.some(({ text }) => text !== "") && jobFile(job.id, "log"),
    },
    bodies,
  };
}

/** Waits for the rest of a job whose command has exited, unless that is going to stay. */
async function treeEnds({ job, over }: StartedJob, { msLeft, signal }: Call): Promise<boolean> {
  if (fileSize(job.id, "stop") > 0) return within(over, msLeft(), signal);
  if (await within(over, STRAGGLER_MS, signal)) return true;
  return !(await leftProcess(job)) && within(over, Math.min(DRAIN_MS, msLeft()), signal);
}

async function cancel({ job, closed }: StartedJob, call: Call): Promise<never> {
  if (await killTree(job, "cancel")) await closed.catch(() => {});
  markBackground(job.id);
  const { code, message } = toHandrailError(call.signal.reason);
  throw new HandrailError(code, `${message} The command was ended; read_background has its output as job ${job.id}.`);
}

function readStreams(id: string): NonNullable<Reply["bodies"]> {
  const rest = "read or search log_path for the rest";
  const limitBeside = (other: "stdout" | "stderr"): number =>
    BODY_LIMIT - Math.min(fileSize(id, other), BODY_LIMIT / 2);
  return [
    { name: "stdout", text: readStream(id, "stdout", limitBeside("stderr"), rest), rest },
    { name: "stderr", text: readStream(id, "stderr", limitBeside("stdout"), rest), rest },
  ];
}
