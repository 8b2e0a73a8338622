import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { HandrailError, toHandrailError } from "../state/errors.ts";
import { count } from "../state/text.ts";
import { isInside } from "../view/paths.ts";
import { captureFile, settledTime } from "./capture.ts";
import { ALWAYS_COPIED_BYTES, folderBudget, isGitPack, type Limits, MB } from "./coverage.ts";
import { type Entry, entryOf, type Skip, sameInode } from "./entry.ts";
import type { FolderIndex, Node } from "./folder-index.ts";
import { childPath, isGone, isUnreadable, linkTarget, listNames, statOf } from "./names.ts";
import { keepByLink, renew } from "./objects.ts";
import type { Pace } from "./pace.ts";
import { isRebuildable } from "./rebuildable.ts";
import { findSuspects } from "./suspects.ts";

/** A reply waits no longer than this for copies of what its command made. The next scan makes the rest. */
const CLOSING_COPY_MS = 5000;

const REPORT_MS = 500;

export interface ScanOptions {
  limits: Limits;
  hidden: string[];
  pace: Pace;
  /** After a command, a limit must not stop the scan: what the command destroyed has to be recorded. */
  closing: boolean;
  progress?(message: string): void;
}

/** Brings the index up to date with the disk, and copies what is new. False where there were too many files. */
export async function scan(index: FolderIndex, options: ScanOptions): Promise<boolean> {
  const suspects = await findSuspects(index, options.pace);
  suspects.push(...options.hidden.filter((path) => index.nodes.has(path)));
  if (!index.nodes.has(index.root)) suspects.push(index.root);
  return suspects.length === 0 || new Rescan(index, options).run(suspects);
}

class Rescan {
  private readonly index: FolderIndex;
  private readonly options: ScanOptions;
  private readonly files: { path: string; stat: Stats }[] = [];
  private readonly listed: { path: string; ctime: number }[] = [];
  /** Folders that cannot be looked into now. What the index has under them is left as it is. */
  private readonly closed: string[] = [];
  /** The files that have left their place, by inode. */
  private readonly departed = new Map<number, Node>();
  private readonly started = Date.now();
  private reported = 0;
  private newFiles = 0;
  private complete = true;

  constructor(index: FolderIndex, options: ScanOptions) {
    this.index = index;
    this.options = options;
  }

  async run(suspects: string[]): Promise<boolean> {
    const { index, options } = this;
    const unseen: string[] = [];
    // Parents come first, so that nothing is looked at through a folder that has become a symlink.
    for (const path of [...new Set(suspects)].sort()) {
      const known = path === index.root || index.nodes.has(path);
      if (known && !this.closed.some((folder) => isInside(path, folder))) this.visit(path, unseen);
      if (options.pace.due()) await this.rest("looking for changes");
    }
    for (let path = unseen.pop(); path !== undefined && this.hasRoom(); path = unseen.pop()) {
      this.visit(path, unseen);
      if (options.pace.due()) await this.rest(`${count(this.files.length, "file")} found`);
    }
    // Small files first: they are the likeliest to be somebody's work, should the budget run out.
    this.files.sort((a, b) => a.stat.size - b.stat.size);
    for (const [done, { path, stat }] of this.files.entries()) {
      await this.copy(path, stat);
      if (options.pace.due()) await this.rest(`${done + 1} of ${count(this.files.length, "file")} copied`);
    }
    // Only now are their children all in the index.
    for (const { path, ctime } of this.complete ? this.listed : []) {
      const node = index.nodes.get(path);
      if (node) node.ctime = ctime;
    }
    return this.complete;
  }

  private hasRoom(): boolean {
    const { max_files: most } = this.options.limits;
    if (this.index.nodes.size + this.newFiles <= most) return true;
    this.complete = false;
    if (this.options.closing) return false;
    const message = `${this.index.root} holds more than ${count(most, "file")}. Use a narrower folder, or raise undo.max_files.`;
    throw new HandrailError("LIMIT_REACHED", message);
  }

  private visit(path: string, unseen: string[]): void {
    try {
      const stat = statOf(path);
      const old = this.index.nodes.get(path)?.entry;
      if (!stat || (old?.kind === "folder" && !stat.isDirectory())) this.drop(path);
      if (!stat) return;
      if (this.options.hidden.includes(path)) this.close(path, stat, "hidden");
      else if (stat.isDirectory()) this.visitFolder(path, stat, old, unseen);
      else if (stat.isFile()) {
        this.files.push({ path, stat });
        if (!old) this.newFiles++;
      } else {
        const ctime = settledTime(stat);
        this.index.set(path, entryOf(stat, stat.isSymbolicLink() ? { target: linkTarget(path) } : {}), ctime);
      }
    } catch (error) {
      if (!isGone(error) && !isUnreadable(error)) throw error;
    }
  }

  private visitFolder(path: string, stat: Stats, old: Entry | undefined, unseen: string[]): void {
    const { index } = this;
    const entry = entryOf(stat);
    const ctime = settledTime(stat);
    const known = index.children.get(path);
    let names: Set<string>;
    let skipped: boolean;
    try {
      // A folder that is covered stays so: adding a marker to it must not take it out of undo.
      skipped = old && sameInode(old, entry) ? old.skip === "rebuildable" : path !== index.root && isRebuildable(path);
      names = new Set(skipped ? [] : listNames(path));
      if (!skipped && !(stat.mode & 0o100)) statOf(`${path}/.`);
    } catch (error) {
      if (!isUnreadable(error)) throw error;
      this.close(path, stat, "unreadable");
      return;
    }
    index.set(path, skipped ? { ...entry, skip: "rebuildable" } : entry, 0);
    this.listed.push({ path, ctime });
    for (const name of known ?? []) if (!names.has(name)) this.drop(childPath(path, name));
    for (const name of names) if (!known?.has(name)) unseen.push(childPath(path, name));
  }

  private close(path: string, stat: Stats, skip: Skip): void {
    this.index.set(path, entryOf(stat, { skip }), 0);
    if (this.index.children.get(path)?.size) this.closed.push(path);
  }

  private drop(path: string): void {
    this.index.drop(path, (node) => this.departed.set(node.entry.ino, node));
  }

  private async copy(path: string, stat: Stats): Promise<void> {
    const { index } = this;
    if (path !== index.root && !index.nodes.has(dirname(path))) return;
    const seen = entryOf(stat);
    const earlier = [this.departed.get(stat.ino), index.nodes.get(path)].find(
      (node) => node?.entry.hash && sameInode(node.entry, seen),
    );
    // A file whose folder was moved keeps its change time, and need not be read.
    if (earlier?.ctime === stat.ctimeMs && earlier.entry.hash && renew(earlier.entry.hash, stat.size)) {
      return index.set(path, earlier.entry, earlier.ctime);
    }
    try {
      const skip = earlier ? undefined : this.whySkip(path, stat.size);
      if (skip && isGitPack(path)) keepByLink(path, seen);
      if (skip) return index.set(path, { ...seen, skip }, 0);
      const { entry, ctime } = await captureFile(path, stat, earlier !== undefined);
      index.set(path, entry, ctime);
    } catch (error) {
      if (isGone(error)) return;
      if (!this.options.closing || toHandrailError(error).code !== "DISK_FULL") throw error;
      index.set(path, { ...seen, skip: "unsaved" }, 0);
    }
  }

  private whySkip(path: string, size: number): Skip | undefined {
    const { limits, closing } = this.options;
    if (size > limits.max_file_mb * MB) return "large";
    const old = this.index.nodes.get(path)?.entry;
    const total = this.index.keptBytes - (old?.hash ? old.size : 0) + size;
    if (size > ALWAYS_COPIED_BYTES && total > folderBudget(limits)) return "budget";
    return closing && Date.now() - this.started > CLOSING_COPY_MS ? "unsaved" : undefined;
  }

  private async rest(state: string): Promise<void> {
    const long = this.files.length >= 1000 || Date.now() - this.started > REPORT_MS;
    if (long && Date.now() - this.reported > REPORT_MS) {
      this.reported = Date.now();
      this.index.save();
      this.options.progress?.(`Taking a snapshot of ${this.index.root} for undo: ${state}`);
    }
    await this.options.pace.rest();
  }
}
