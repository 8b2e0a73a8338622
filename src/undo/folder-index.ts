import { createHash, randomUUID } from "node:crypto";
import { appendFileSync, closeSync, openSync, renameSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import * as z from "zod";
import { writeAtomic } from "../state/atomic.ts";
import { ensureStateFolder, statePath } from "../state/folders.ts";
import { withLock } from "../state/lock.ts";
import { parseJson } from "../state/records.ts";
import { removeFile } from "../state/remove.ts";
import { type Entry, entrySchema, identical } from "./entry.ts";
import { childPath, type SystemPath, toSystem } from "./names.ts";
import { readPiece, SMALL_BYTES } from "./objects.ts";
import type { Pace } from "./pace.ts";

export const indexesFolder: string = statePath("undo", "folders");

const BATCH_ROWS = 500;
const LOCK_WAIT_MS = 600_000;

const batchSchema = z.object({
  /** In the first line only. A journal that is begun anew has another epoch. */
  head: z.object({ root: z.string(), epoch: z.string() }).optional(),
  seq: z.number(),
  now: z.array(z.tuple([z.string(), entrySchema.nullable(), z.number()])),
  was: z.array(z.tuple([z.string(), entrySchema.nullable()])),
});
type Batch = z.infer<typeof batchSchema>;

export interface Node {
  path: string;
  system: SystemPath;
  entry: Entry;
  /** While the disk shows this change time, the entry holds. 0 has the next scan look again. */
  ctime: number;
  /** Set while a worker thread has this path too. */
  roster: object | undefined;
}

function indexId(root: string): string {
  return createHash("sha256").update(root).digest("hex").slice(0, 16);
}

/**
 * What one folder held when it was last scanned, by any process. It is stored as a journal of batches, each with the
 * new entries and those that they replaced, so a snapshot is only a sequence number.
 */
export class FolderIndex {
  readonly id: string;
  readonly nodes: Map<string, Node> = new Map();
  readonly children: Map<string, Set<string>> = new Map();
  root: string;
  epoch = "";
  seq = 0;
  keptBytes = 0;
  private readonly file: string;
  private first = true;
  private history: Pick<Batch, "seq" | "was">[] = [];
  private unsaved: Pick<Batch, "now" | "was"> = { now: [], was: [] };
  private read = { file: "", bytes: 0, rows: 0 };

  constructor(id: string, root = "") {
    this.id = id;
    this.root = root;
    this.file = `${indexesFolder}/${id}.jsonl`;
  }

  /** Runs `action` alone, with all that other processes have written read in. What it sets is saved even if it fails. */
  use<T>(pace: Pace, action: () => T | Promise<T>): Promise<T> {
    const { signal } = pace;
    let giveUp = (): void => {};
    const run = async (): Promise<T> => {
      signal?.removeEventListener("abort", giveUp);
      signal?.throwIfAborted();
      await this.catchUp(pace);
      this.first = !this.epoch;
      try {
        return await action();
      } finally {
        this.save();
      }
    };
    // A call that is cancelled does not wait out another's long first snapshot.
    return new Promise((resolve, reject) => {
      giveUp = (): void => reject(signal?.reason);
      signal?.addEventListener("abort", giveUp, { once: true });
      withLock(`the snapshot ${this.id}`, run, LOCK_WAIT_MS).then(resolve, reject);
    });
  }

  set(path: string, entry: Entry, ctime: number): void {
    const node = this.nodes.get(path);
    const old = node?.entry ?? null;
    const changed = !identical(old, entry);
    // A first snapshot replaces nothing that anyone could ask for.
    if (changed && !this.first) this.unsaved.was.push([path, old]);
    // A small file that has merely settled gets no row: another process reads it once more instead.
    const restamped = ctime !== 0 && ctime !== node?.ctime && (node?.ctime !== 0 || entry.size > SMALL_BYTES);
    if (changed || restamped || old?.hash !== entry.hash || old?.skip !== entry.skip || old?.ino !== entry.ino) {
      this.unsaved.now.push([path, entry, ctime]);
    }
    this.place(path, entry, ctime);
    // The journal exists before the first copy does, so that pruning waits for this scan.
    if (!this.epoch || this.unsaved.now.length >= BATCH_ROWS) this.save();
  }

  /** Forgets a path and all under it, and gives what was there. */
  drop(path: string, dropped: (node: Node) => void): void {
    const node = this.nodes.get(path);
    if (!node) return;
    for (const name of this.children.get(path) ?? []) this.drop(childPath(path, name), dropped);
    this.unsaved.was.push([path, node.entry]);
    this.unsaved.now.push([path, null, 0]);
    this.place(path, null, 0);
    dropped(node);
    if (this.unsaved.now.length >= BATCH_ROWS) this.save();
  }

  /** What stood, as of `seq`, at each path that has changed since. */
  replacedSince(seq: number): Map<string, Entry | null> {
    const before = new Map<string, Entry | null>();
    for (const { was } of this.history.slice(this.history.findLastIndex((batch) => batch.seq <= seq) + 1)) {
      for (const [path, entry] of was) if (!before.has(path)) before.set(path, entry);
    }
    return before;
  }

  save(): void {
    if (this.unsaved.now.length === 0) return;
    const batch = { seq: this.seq + 1, ...this.unsaved };
    this.unsaved = { now: [], was: [] };
    try {
      if (!this.epoch) this.begin();
      const line = Buffer.from(`${JSON.stringify(batch)}\n`);
      appendFileSync(this.file, line);
      this.read.bytes += line.length;
    } catch (error) {
      // Memory is now ahead of the disk, so the next use starts from the disk.
      this.read.file = "lost";
      throw error;
    }
    this.note(batch);
  }

  /** Names the present state. A path that does not exist yet gets a journal too, so that its coming is recorded. */
  snapshot(): { root: string; epoch: string; seq: number } {
    this.save();
    if (!this.epoch) this.begin();
    return { root: this.root, epoch: this.epoch, seq: this.seq };
  }

  isBloated(): boolean {
    return this.read.rows > 2 * this.nodes.size + 5000;
  }

  /** Rewrites the journal with only the present, and what the snapshots at `open` need of the past. */
  async compact(open: number[], pace: Pace): Promise<void> {
    const marks = [...new Set(open)].sort((a, b) => a - b);
    const history = marks.map((mark) => ({ seq: mark + 1, was: [...this.replacedSince(mark)] }));
    const draft = `${this.file}.tmp`;
    const add = (batch: Batch): void => appendFileSync(draft, `${JSON.stringify(batch)}\n`);
    const nodes = [...this.nodes.values()];
    try {
      writeFileSync(draft, this.headLine(), { mode: 0o600 });
      for (const batch of history) if (batch.was.length > 0) add({ ...batch, now: [] });
      for (let start = 0; start < nodes.length; start += BATCH_ROWS) {
        const some = nodes.slice(start, start + BATCH_ROWS);
        add({ seq: this.seq, now: some.map((node) => [node.path, node.entry, node.ctime]), was: [] });
        if (pace.due()) await pace.rest();
      }
      renameSync(draft, this.file);
    } finally {
      removeFile(draft);
    }
    this.history = history.filter((batch) => batch.was.length > 0);
    this.markRead(nodes.length);
  }

  remove(): void {
    removeFile(this.file);
  }

  private begin(): void {
    ensureStateFolder("undo", "folders");
    this.epoch = randomUUID();
    writeAtomic(this.file, this.headLine());
    this.markRead(0);
  }

  private headLine(): string {
    return `${JSON.stringify({ head: { root: this.root, epoch: this.epoch }, seq: this.seq, now: [], was: [] })}\n`;
  }

  private markRead(rows: number): void {
    const { ino, birthtimeMs, size } = statSync(this.file);
    this.read = { file: `${ino}-${birthtimeMs}`, bytes: size, rows };
  }

  private async catchUp(pace: Pace): Promise<void> {
    const stat = statSync(this.file, { throwIfNoEntry: false });
    const file = stat ? `${stat.ino}-${stat.birthtimeMs}` : "";
    if (file !== this.read.file || (stat && stat.size < this.read.bytes)) this.reset(file);
    if (!stat || stat.size === this.read.bytes) return;
    const fd = openSync(this.file, "r");
    let bytes: Buffer;
    try {
      bytes = readPiece(fd, stat.size - this.read.bytes, this.read.bytes);
    } finally {
      closeSync(fd);
    }
    for (let start = 0; start < bytes.length; ) {
      const end = bytes.indexOf(10, start) + 1;
      // A kill or a full disk cut the last line short. The next scan finds again what it held.
      if (end === 0) return truncateSync(this.file, this.read.bytes);
      const batch = batchSchema.safeParse(parseJson(bytes.toString("utf8", start, end))).data;
      if (!batch) {
        this.remove();
        return this.reset("");
      }
      this.apply(batch);
      this.read.bytes += end - start;
      start = end;
      if (pace.due()) await pace.rest();
    }
  }

  private apply(batch: Batch): void {
    if (batch.head) ({ root: this.root, epoch: this.epoch } = batch.head);
    // The scan that wrote a folder may have been killed before it came to the folder's children.
    for (const [path, entry, ctime] of batch.now) this.place(path, entry, entry?.kind === "folder" ? 0 : ctime);
    this.note(batch);
  }

  private note({ seq, now, was }: Batch): void {
    this.seq = Math.max(this.seq, seq);
    this.read.rows += now.length;
    if (was.length > 0) this.history.push({ seq, was });
  }

  private place(path: string, entry: Entry | null, ctime: number): void {
    const node = this.nodes.get(path);
    this.keptBytes += (entry?.hash ? entry.size : 0) - (node?.entry.hash ? node.entry.size : 0);
    if (node && entry) {
      node.entry = entry;
      node.ctime = ctime;
      return;
    }
    const parent = dirname(path);
    if (entry) {
      this.nodes.set(path, { path, system: toSystem(path), entry, ctime, roster: undefined });
      if (path !== "/") this.children.set(parent, (this.children.get(parent) ?? new Set<string>()).add(basename(path)));
    } else {
      this.nodes.delete(path);
      this.children.delete(path);
      this.children.get(parent)?.delete(basename(path));
    }
  }

  private reset(file: string): void {
    this.nodes.clear();
    this.children.clear();
    this.history = [];
    this.epoch = "";
    this.seq = 0;
    this.keptBytes = 0;
    this.read = { file, bytes: 0, rows: 0 };
  }
}

/** The indexes that this process has in memory, by folder. */
export const loadedIndexes: Map<string, FolderIndex> = new Map();

export function indexOf(root: string): FolderIndex {
  const index = loadedIndexes.get(root) ?? new FolderIndex(indexId(root), root);
  loadedIndexes.set(root, index);
  return index;
}

/** As `use`, for several folders at once. Every process locks them in the same order. */
export function useIndexes<T>(roots: string[], pace: Pace, action: (indexes: FolderIndex[]) => Promise<T>): Promise<T> {
  const indexes = roots.toSorted().map(indexOf);
  const lockFrom = (at: number): Promise<T> => indexes[at]?.use(pace, () => lockFrom(at + 1)) ?? action(indexes);
  return lockFrom(0);
}
