import { watchedFile } from "../state/watched.ts";
import {
  type Ending,
  type Exit,
  idsIn,
  indexFolders,
  type Job,
  jobsFolder,
  readEnding,
  readExit,
  readJob,
} from "./record.ts";

export interface JobState extends Exit {
  job: Job;
  /** `running` with an exit code means that the command has exited, and what it started goes on. */
  status: "running" | "exited" | "killed";
  ending: Ending | undefined;
}

/** As recorded. `settleJob` or `sweepJobs` first brings that up to date for a job that nobody watches. */
export function jobState(job: Job, ending: Ending | undefined = readEnding(job.id)): JobState {
  const { exitCode, signal } = ending ?? readExit(job.id) ?? {};
  const killed = ending && (ending.stopped || signal || exitCode === undefined);
  return { job, status: ending ? (killed ? "killed" : "exited") : "running", exitCode, signal, ending };
}

/** Any process that adds or deletes a job changes its folder's stamp, so the names are read again only then. */
const everyId: () => string[] = watchedFile(jobsFolder, () => idsIn(jobsFolder));
const backgroundIds: () => string[] = watchedFile(indexFolders.background, () => idsIn(indexFolders.background));

/** The jobs that are not closed yet, newest first. It looks at no other. */
export function openJobs(): JobState[] {
  return statesOf(idsIn(indexFolders.open));
}

/**
 * Every open job, then the latest `limit` closed ones, each newest first. `omitted` counts the rest.
 * Commands that ended within their own call are left out unless `all`.
 */
export function listJobs({ all = false, limit = 50 } = {}): { jobs: JobState[]; omitted: number } {
  const open = idsIn(indexFolders.open);
  const ids = all ? everyId() : backgroundIds();
  const closed = ids.slice(-limit - open.length).filter((id) => !open.includes(id));
  const shown = closed.slice(Math.max(closed.length - limit, 0));
  // Open jobs are mostly among the newest, so the search starts there.
  const omitted = ids.length - shown.length - open.filter((id) => ids.lastIndexOf(id) >= 0).length;
  return { jobs: [...statesOf(open), ...statesOf(shown)], omitted };
}

function statesOf(ids: string[]): JobState[] {
  return ids.flatMap(stateUnlessDamaged).sort((a, b) => b.job.startedAt - a.job.startedAt);
}

/** One damaged record must not hide the other jobs. Reading that job by its id names the file. */
function stateUnlessDamaged(id: string): JobState[] {
  try {
    const job = readJob(id);
    return job ? [jobState(job)] : [];
  } catch {
    return [];
  }
}

/** Such as `running`, `exited 0` or `killed SIGTERM`. */
export function describeState({ status, exitCode, signal, ending }: JobState): string {
  if (status === "running")
    return exitCode === undefined ? status : `running (left by a command that exited ${exitCode})`;
  if (status === "exited") return `exited ${exitCode}`;
  const cause = ending?.stopped === "kill" ? signal : (ending?.stopped ?? signal);
  if (cause) return `killed (${cause})`;
  return exitCode === undefined ? "killed (exit unknown)" : status;
}
