import { mkdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { errno, ignoring } from "../state/errors.ts";
import { ensureStateFolder } from "../state/folders.ts";
import { thisProcess } from "../state/process.ts";
import { indexFolders, type Job, jobFile, jobFolder, jobPaths, newJobId } from "./record.ts";

/** The disk is full or read-only, or the state folder was deleted. */
export const UNWRITABLE: readonly string[] = ["ENOSPC", "EDQUOT", "EROFS", "EACCES", "ENOENT"];

/** Makes an empty job folder and gives its id. It is no job until `saveJob`. */
export function createJobFolder(): string {
  ensureStateFolder("jobs");
  for (const folder of Object.values(indexFolders)) mkdirSync(folder, { recursive: true, mode: 0o700 });
  const id = newJobId();
  try {
    mkdirSync(jobFolder(id), { mode: 0o700 });
  } catch (error) {
    if (errno(error) === "EEXIST") return createJobFolder();
    throw error;
  }
  // A mark that a kill left empty would name no maker, and never be swept.
  const mark = `${jobFolder(id)}/maker`;
  writeFileSync(mark, thisProcess(), { mode: 0o600 });
  renameSync(mark, `${indexFolders.open}/${id}`);
  for (const name of ["log", "job.json"] as const) writeFileSync(jobFile(id, name), "", { mode: 0o600 });
  return id;
}

/** Call before the command starts, so that nothing ever runs without a record. */
export function saveJob(job: Job): void {
  writeFileSync(jobFile(job.id, "job.json"), JSON.stringify(job), { flag: "r+" });
}

/** Notes that a job outlasts the call that started it. */
export function markBackground(id: string): void {
  // The job runs either way, and the reply must still name it.
  ignoring(UNWRITABLE, () => writeFileSync(`${indexFolders.background}/${id}`, "", { mode: 0o600 }));
}

export function removeJob(id: string): void {
  for (const path of jobPaths(id)) rmSync(path, { recursive: true, force: true });
}
