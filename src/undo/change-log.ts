import { closeSync, existsSync, openSync, readFileSync, unlinkSync, writeFileSync } from "node:fs";
import * as z from "zod";
import { writeAtomic } from "../state/atomic.ts";
import { errno, HandrailError, ignoring } from "../state/errors.ts";
import { ensureStateFolder, statePath } from "../state/folders.ts";
import { parseJson } from "../state/records.ts";
import { entrySchema } from "./entry.ts";

export const changesFolder: string = statePath("undo", "changes");
const firstFile = `${changesFolder}/first`;

const stepSchema = z.object({
  path: z.string().startsWith("/"),
  before: entrySchema.nullable(),
  after: entrySchema.nullable(),
  /** Places the step among those of other change sets. Default: its own set's id. */
  order: z.number().optional(),
});

const recordSchema = z.object({
  tool: z.string(),
  summary: z.string(),
  session: z.string(),
  /** Paths under this folder are shown relative to it. */
  base: z.string(),
  started: z.number(),
  ended: z.number(),
  /** `writing` and `undoing` are written ahead of the act, and stay where a kill cut it short. */
  state: z.enum(["done", "writing", "undoing"]),
  steps: z.array(stepSchema),
  /** The snapshot that this set closes. */
  window: z.string().optional(),
  /** Where the journals stood at that snapshot, which orders two that were taken in one millisecond. */
  seq: z.number().optional(),
  unattended: z.boolean().optional(),
  /** Another server's command was still running in its folders. */
  shared: z.boolean().optional(),
  /** The sets that this one took back whole. */
  undoes: z.array(z.number()).optional(),
  /** A set of which an undo without an id could take nothing back, so that the next one goes further. */
  passes: z.number().optional(),
  /** For each repository that it changed, the hash of a list of the object files that it had afterwards. */
  gitObjects: z.record(z.string(), z.string().regex(/^[0-9a-f]{64}$/)).optional(),
});

export type Step = z.infer<typeof stepSchema>;
export type ChangeRecord = z.infer<typeof recordSchema>;
export type ChangeSet = ChangeRecord & { id: number };

/** An id that was in use when last looked at. Ids in use have no holes, so the last is found by probing. */
let reached = 0;

export function changePath(id: number): string {
  return `${changesFolder}/${id}`;
}

/** The oldest id that pruning has left. */
export function firstId(): number {
  return (existsSync(firstFile) && Number.parseInt(readFileSync(firstFile, "latin1"), 10)) || 1;
}

export function setFirstId(id: number): void {
  ensureStateFolder("undo", "changes");
  writeAtomic(firstFile, `${id}\n`);
}

export function lastId(): number {
  // Pruning deletes from the oldest up, so while the id reached exists, all after it do too.
  if (!existsSync(changePath(reached))) reached = firstId() - 1;
  for (let stride = 1; stride >= 1; ) {
    if (existsSync(changePath(reached + stride))) {
      reached += stride;
      stride *= 2;
    } else stride /= 2;
  }
  return reached;
}

export function addChange(record: ChangeRecord): number {
  const { id, fd } = createChange(record);
  closeSync(fd);
  return id;
}

/** Records what is about to be done. The function returned records what came of it. */
export function announceChange(record: ChangeRecord): (outcome: Partial<ChangeRecord>) => ChangeSet {
  const { id, fd } = createChange(record);
  return (outcome) => {
    const final: ChangeRecord = { ...record, ended: Date.now(), state: "done", ...outcome };
    try {
      // On a full disk the announcement stands, and is enough to undo by.
      ignoring(["ENOSPC", "EDQUOT"], () => writeFileSync(fd, `${JSON.stringify(final)}\n`));
    } finally {
      closeSync(fd);
    }
    return { ...final, id };
  };
}

/** Creating the file claims the id, so no lock is needed. */
function createChange(record: ChangeRecord): { id: number; fd: number } {
  const line = `${JSON.stringify(record)}\n`;
  for (;;) {
    const id = lastId() + 1;
    let fd: number;
    try {
      fd = openSync(changePath(id), "wx", 0o600);
    } catch (error) {
      if (errno(error) === "ENOENT") ensureStateFolder("undo", "changes");
      else if (errno(error) !== "EEXIST") throw error;
      continue;
    }
    try {
      if (existsSync(changePath(id - 1)) || id >= firstId()) {
        reached = id;
        writeFileSync(fd, line);
        return { id, fd };
      }
      // That id was used and pruned meanwhile.
      unlinkSync(changePath(id));
    } catch (error) {
      closeSync(fd);
      throw error;
    }
    closeSync(fd);
  }
}

/** The last whole line counts. Undefined where there is none, or where the call turned out to change nothing. */
export function readChange(id: number): ChangeSet | undefined {
  const lines = ignoring(["ENOENT"], () => readFileSync(changePath(id), "utf8"))?.split("\n");
  const record = recordSchema.safeParse(parseJson(lines?.at(-2) ?? "")).data;
  return record?.steps.length || record?.passes ? { ...record, id } : undefined;
}

export function requireChange(id: number): ChangeSet {
  const set = id >= firstId() ? readChange(id) : undefined;
  if (set && !set.passes) return set;
  const cause = id < firstId() ? "is no longer kept" : "does not exist";
  throw new HandrailError("NOT_FOUND", `Change ${id} ${cause}. List the changes to see which there are.`);
}

/** The kept sets after `id`, newest first. */
export function* changesAfter(id: number, read: typeof readChange = readChange): Generator<ChangeSet> {
  const last = lastId();
  if (last <= id) return;
  for (let at = last, first = Math.max(id + 1, firstId()); at >= first; at--) {
    const set = read(at);
    if (set) yield set;
  }
}
