import { linkSync, lstatSync, renameSync, writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ignoring } from "../state/errors.ts";
import { statePath } from "../state/folders.ts";
import { withLock } from "../state/lock.ts";
import { removeFile } from "../state/remove.ts";
import { type ChangeSet, changePath, changesFolder, firstId, lastId, readChange, setFirstId } from "./change-log.ts";
import { type Limits, MB } from "./coverage.ts";
import type { Entry } from "./entry.ts";
import { FolderIndex, indexesFolder, loadedIndexes } from "./folder-index.ts";
import { namesIn } from "./names.ts";
import { DRAFT_SHARD, growth, objectBytes, objectName, objectNames, objectPath } from "./objects.ts";
import { Pace } from "./pace.ts";
import { markTime, openMarks, removeMark } from "./windows.ts";

const HOUR_MS = 3_600_000;
const DAY_MS: number = 24 * HOUR_MS;
const MOST_SETS = 20_000;

/** A write or an undo makes its copies a moment before the record that names them. */
const GRACE_MS = 60_000;

/** A snapshot whose job was never closed is given up after this long. */
const ABANDONED_MS: number = 90 * DAY_MS;

export interface Pruned {
  sets: number;
  bytes: number;
  /** The folders whose copies stay because a command runs in them. */
  busy: string[];
}

interface PruneRules {
  /** Sets and folders' snapshots that were last used before this time go. */
  keepAfter: number;
  maxBytes: number;
  abandonedBefore: number;
  graceMs: number;
}

let nextCheck = 0;
let scheduled = false;

/** Prunes in the background: hourly, and whenever this process has added a twentieth of the store's limit. */
export function pruneSoon(limits: Limits): void {
  const grown = growth.bytes > (limits.max_total_mb * MB) / 20;
  if (scheduled || (!grown && Date.now() < nextCheck)) return;
  scheduled = true;
  const run = async (): Promise<void> => {
    nextCheck = Date.now() + HOUR_MS;
    const stamp = statePath("undo", "pruned");
    const last = lstatSync(stamp, { throwIfNoEntry: false })?.mtimeMs;
    if (!grown && last !== undefined && Date.now() - last < HOUR_MS) return;
    growth.bytes = 0;
    // A store that was only just made has nothing to prune.
    if (grown || last !== undefined) await prune(limits);
    ignoring(["ENOENT"], () => writeFileSync(stamp, "", { mode: 0o600 }));
  };
  const report = (error: unknown): void => console.error(`handrail: could not prune undo's store: ${error}`);
  setTimeout(
    () =>
      run()
        .catch(report)
        .finally(() => (scheduled = false)),
    2000,
  ).unref();
}

export function prune(limits: Limits, graceMs: number = GRACE_MS): Promise<Pruned> {
  const now = Date.now();
  const keepAfter = now - limits.keep_days * DAY_MS;
  return collect({ keepAfter, maxBytes: limits.max_total_mb * MB, abandonedBefore: now - ABANDONED_MS, graceMs });
}

/** Deletes every change set and copy. While jobs run, the snapshots that are open stay. */
export function purgeChanges(jobsRunning: boolean): Promise<Pruned> {
  const abandonedBefore = Date.now() - (jobsRunning ? ABANDONED_MS : GRACE_MS);
  return collect({ keepAfter: Number.POSITIVE_INFINITY, maxBytes: 0, abandonedBefore, graceMs: 0 });
}

/** Marks what is in use, then sweeps the rest. Whatever is stored or reused meanwhile is too new to be swept. */
function collect(rules: PruneRules): Promise<Pruned> {
  const run = async (): Promise<Pruned> => {
    const sweepBefore = Date.now() + 1 - rules.graceMs;
    // The file system's clock lags by up to a tick, and must have passed that time before the marking starts.
    await sleep(25);
    const pace = new Pace();
    const used = new Usage();
    const { busy, openSince } = await markFolders(rules, used, pace);
    const sets = await markSets(rules, openSince, used, pace);
    return { sets, busy, bytes: await sweep(used, sweepBefore, pace) };
  };
  return withLock("pruning", run, 600_000);
}

class Usage {
  readonly names: Set<string> = new Set();
  bytes = 0;

  add(entries: Iterable<Entry | null>): void {
    for (const entry of entries) {
      if (entry?.kind !== "file" || this.names.has(objectName(entry))) continue;
      this.names.add(objectName(entry));
      this.bytes += entry.hash ? entry.size : objectBytes(objectName(entry));
    }
  }
}

async function markFolders(rules: PruneRules, used: Usage, pace: Pace): Promise<{ busy: string[]; openSince: number }> {
  const journals = namesIn(indexesFolder)
    .filter((name) => name.endsWith(".jsonl"))
    .map((name) => ({ id: name.slice(0, -6), time: lstatSync(`${indexesFolder}/${name}`).mtimeMs }))
    .sort((a, b) => b.time - a.time);
  const busy: string[] = [];
  let openSince = Number.POSITIVE_INFINITY;
  for (const { id, time } of journals) {
    const index = [...loadedIndexes.values()].find((loaded) => loaded.id === id) ?? new FolderIndex(id);
    await index.use(pace, async () => {
      const marks = openMarks(id).filter((mark) => {
        const opened = markTime(mark) ?? 0;
        if (opened < rules.abandonedBefore) removeMark(mark);
        else openSince = Math.min(openSince, opened);
        return opened >= rules.abandonedBefore;
      });
      // A folder's snapshot is only a cache between commands, so the least recently changed give way first.
      const crowded = used.bytes > 0 && used.bytes + index.keptBytes > rules.maxBytes * 0.75;
      if (marks.length === 0 && (time < rules.keepAfter || crowded)) return index.remove();
      if (marks.length > 0) busy.push(index.root);
      if (index.isBloated())
        await index.compact(
          marks.map((mark) => mark.seq),
          pace,
        );
      for (const node of index.nodes.values()) {
        used.add([node.entry]);
        if (pace.due()) await pace.rest();
      }
      for (const mark of marks) used.add(index.replacedSince(mark.seq).values());
    });
  }
  return { busy, openSince };
}

/** Keeps sets from the newest back for as long as they fit, and deletes the rest whole. Gives how many went. */
async function markSets(rules: PruneRules, openSince: number, used: Usage, pace: Pace): Promise<number> {
  const [first, last] = [firstId(), lastId()];
  let keepFrom = last + 1;
  for (let id = last; id >= first && last - id < MOST_SETS; keepFrom = id--) {
    const stat = lstatSync(changePath(id), { throwIfNoEntry: false });
    // A running command's set will be worked out from those that end meanwhile, and may name their copies.
    const needed = (stat?.mtimeMs ?? 0) >= openSince;
    if (!needed && stat && (stat.mtimeMs < rules.keepAfter || (id < last && used.bytes > rules.maxBytes))) break;
    used.bytes += stat?.size ?? 0;
    markSet(readChange(id), used);
    if (pace.due()) await pace.rest();
  }
  if (keepFrom > first) setFirstId(keepFrom);
  const old = namesIn(changesFolder)
    .map(Number)
    .filter((id) => id < keepFrom);
  for (const id of old.sort((a, b) => a - b)) {
    removeFile(changePath(id));
    if (pace.due()) await pace.rest();
  }
  return old.length;
}

function markSet(set: ChangeSet | undefined, used: Usage): void {
  used.add(set?.steps.flatMap((step) => [step.before, step.after]) ?? []);
  for (const hash of Object.values(set?.gitObjects ?? {})) used.names.add(hash);
}

async function sweep(used: Usage, before: number, pace: Pace): Promise<number> {
  let freed = 0;
  for (const name of objectNames()) {
    if (pace.due()) await pace.rest();
    if (used.names.has(name)) continue;
    const path = objectPath(name);
    const stat = lstatSync(path, { throwIfNoEntry: false });
    if (!stat || stat.ctimeMs > (name.startsWith(DRAFT_SHARD) ? before - GRACE_MS : before)) continue;
    // Another process may reuse the copy between the look and the deletion, so it is taken away and looked at again.
    const doomed = statePath("undo", "swept");
    renameSync(path, doomed);
    if (lstatSync(doomed).mtimeMs === stat.mtimeMs) freed += stat.size;
    else ignoring(["EEXIST"], () => linkSync(doomed, path));
    removeFile(doomed);
  }
  return freed;
}
