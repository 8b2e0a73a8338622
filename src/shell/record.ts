import { readFileSync, statSync } from "node:fs";
import { constants } from "node:os";
import * as z from "zod";
import { HandrailError, ignoring } from "../state/errors.ts";
import { statePath } from "../state/folders.ts";
import { listRecords, readRecord } from "../state/records.ts";

const JOB_ID = /^[a-z0-9]{9}$/;

export const jobsFolder: string = statePath("jobs");

/** Folders of empty files named by job id, so that nothing has to read every old job. */
export const indexFolders = {
  /** Jobs that are not closed yet. The file holds the identity of the process that made the job's folder. */
  open: statePath("job-index", "open"),
  /** Jobs that outlasted the call that started them. */
  background: statePath("job-index", "background"),
} as const;

export const jobSchema = z.object({
  id: z.string().regex(JOB_ID),
  /** With secrets masked. */
  command: z.string(),
  cwd: z.string(),
  startedAt: z.number(),
  sandboxed: z.boolean(),
  readOnly: z.boolean(),
  terminal: z.boolean(),
  /** The process that watches the job for as long as it lives. After that the broker does. */
  watcher: z.string(),
  /** The server that started it, where that is not its watcher. */
  server: z.string().optional(),
  /** Leads the job's session, and records its exit. */
  wrapper: z.string(),
  /** The first process of the job's PID namespace, where it has one. */
  init: z.string().optional(),
  timeoutSeconds: z.number().optional(),
  maxLogBytes: z.number(),
  oversight: z.object({ change: z.string().optional(), guard: z.string().optional() }),
});

/** What is known when a job starts. It never changes. Processes are named by `ProcessIdentity`. */
export type Job = z.infer<typeof jobSchema>;

const stopReasonSchema = z.enum(["kill", "cancel", "timeout", "log_limit", "hangup"]);
export type StopReason = z.infer<typeof stopReasonSchema>;

const endingSchema = z.object({
  endedAt: z.number(),
  exitCode: z.number().optional(),
  signal: z.string().optional(),
  stopped: stopReasonSchema.optional(),
  /** Some output could not be written. */
  outputLost: z.boolean().optional(),
  /** From the closing hooks, such as `change_id`. */
  fields: z.record(z.string(), z.string()),
});

/** Written once, when the job's whole tree has ended. */
export type Ending = z.infer<typeof endingSchema>;
export type Exit = Pick<Ending, "exitCode" | "signal">;

export type JobFile =
  "job.json" | "end.json" | "log" | "stdout" | "stderr" | "launcher" | "exit" | "stop" | "screen.json";

export function jobFolder(id: string): string {
  return `${jobsFolder}/${id}`;
}

export function jobFile(id: string, name: JobFile): string {
  return `${jobsFolder}/${id}/${name}`;
}

/** All that is stored of a job. */
export function jobPaths(id: string): string[] {
  return [jobsFolder, ...Object.values(indexFolders)].map((folder) => `${folder}/${id}`);
}

export function fileSize(id: string, name: JobFile): number {
  return statSync(jobFile(id, name), { throwIfNoEntry: false })?.size ?? 0;
}

/** When one of the job's files was last written. Undefined where it does not exist. */
export function fileTime(id: string, name: JobFile): number | undefined {
  return statSync(jobFile(id, name), { throwIfNoEntry: false })?.mtimeMs;
}

export function readText(id: string, name: JobFile): string {
  return fileSize(id, name) > 0 ? (ignoring(["ENOENT"], () => readFileSync(jobFile(id, name), "utf8")) ?? "") : "";
}

/** Sorts by age, to the second. */
export function newJobId(): string {
  const digits = (value: number, width: number): string => Math.floor(value).toString(36).padStart(width, "0");
  return digits(Date.now() / 1000, 6) + digits(Math.random() * 36 ** 3, 3);
}

/** The ids in `jobsFolder` or an index, oldest first. */
export function idsIn(folder: string): string[] {
  return listRecords(folder)
    .filter((name) => JOB_ID.test(name))
    .sort();
}

/** Undefined too for the folder of a shell that is still waiting for its command. */
export function readJob(id: string): Job | undefined {
  return fileSize(id, "job.json") > 0 ? readRecord(jobFile(id, "job.json"), jobSchema) : undefined;
}

export function findJob(id: string): Job {
  const next = "List the jobs to see which there are.";
  if (!JOB_ID.test(id)) throw new HandrailError("INVALID_ARGUMENT", `${JSON.stringify(id)} is not a job id. ${next}`);
  const job = readJob(id);
  if (!job) throw new HandrailError("NOT_FOUND", `There is no job ${id}, or it was old and is deleted. ${next}`);
  return job;
}

export function readEnding(id: string): Ending | undefined {
  return fileSize(id, "end.json") > 0 ? readRecord(jobFile(id, "end.json"), endingSchema) : undefined;
}

export function readStopReason(id: string): StopReason | undefined {
  return stopReasonSchema.safeParse(readText(id, "stop") || undefined).data;
}

/** How the command itself ended. What it started may still run. */
export function readExit(id: string): Exit | undefined {
  const status = Number.parseInt(readText(id, "exit"), 10);
  return Number.isNaN(status) ? undefined : exitFrom(id, status);
}

/** A shell gives 139 for both `exit 139` and SIGSEGV, but only for the signal does it print a message. */
export function exitFrom(id: string, status: number): Exit {
  const signalled = status > 128 && (fileSize(id, "launcher") > 0 || fileSize(id, "stop") > 0);
  const signal = signalled
    ? Object.entries(constants.signals).find(([, number]) => number === status - 128)
    : undefined;
  return { exitCode: status, signal: signal?.[0] };
}
