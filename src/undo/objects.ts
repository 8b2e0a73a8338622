import { createHash, hash as digest } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  linkSync,
  lstatSync,
  openSync,
  read,
  readFileSync,
  readSync,
  renameSync,
  type Stats,
  statfsSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { promisify } from "node:util";
import { writeAtomic } from "../state/atomic.ts";
import { errno, HandrailError, ignoring } from "../state/errors.ts";
import { ensureStateFolder, statePath } from "../state/folders.ts";
import { removeFile } from "../state/remove.ts";
import { type Entry, entryOf, sameTime } from "./entry.ts";
import { ancestors, namesIn, pinned, throughDescriptor } from "./names.ts";
import { Pace } from "./pace.ts";

/** Files up to this size are read in one piece, without leaving the thread. */
export const SMALL_BYTES: number = 1 << 20;

/** Large copies never take the last of the user's disk. */
const SPARE_BYTES: number = 256 << 20;

/** Holds the copies that are still being made. */
export const DRAFT_SHARD = "z";

const objectsFolder: string = statePath("undo", "objects");

/** What this process has added to the store. */
export const growth: { bytes: number } = { bytes: 0 };

const readAt = promisify(read);
let drafts = 0;

export function objectPath(name: string): string {
  return `${objectsFolder}/${name.slice(0, 1)}/${name.slice(1)}`;
}

export function* objectNames(): Generator<string> {
  for (const shard of namesIn(objectsFolder))
    for (const name of namesIn(`${objectsFolder}/${shard}`)) yield shard + name;
}

/** The room that an object takes. A linked file takes none while it has its other name. */
export function objectBytes(name: string): number {
  const stat = lstatSync(objectPath(name), { throwIfNoEntry: false });
  return stat?.nlink === 1 ? stat.size : 0;
}

export async function storeBytes(): Promise<number> {
  const pace = new Pace();
  let total = 0;
  for (const name of objectNames()) {
    total += objectBytes(name);
    if (pace.due()) await pace.rest();
  }
  return total;
}

/** A copy is named by its hash. A file that is kept by a hard link is named by its inode. */
export function objectName(entry: Entry): string {
  return entry.hash ?? `l${entry.ino}-${entry.size}-${Math.round(entry.mtime)}`;
}

export function isKept(entry: Entry): boolean {
  const stat = lstatSync(objectPath(objectName(entry)), { throwIfNoEntry: false });
  if (stat?.size !== entry.size) return false;
  // A linked file can still be written under its other name. Git's packs are read-only, and only get touched.
  return entry.hash !== undefined || !(entry.mode & 0o222) || sameTime(entryOf(stat), entry);
}

export function hashOf(bytes: Uint8Array): string {
  return digest("sha256", bytes);
}

/** Undefined where the copy is missing or damaged. */
export function readObject(hash: string): Buffer | undefined {
  const bytes = ignoring(["ENOENT"], () => readFileSync(objectPath(hash)));
  return bytes && hashOf(bytes) === hash ? bytes : undefined;
}

export function readPiece(fd: number, size: number, start = 0): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  let filled = 0;
  for (let got = 1; got > 0 && filled < size; filled += got)
    got = readSync(fd, bytes, filled, size - filled, start + filled);
  return bytes.subarray(0, filled);
}

export function keepBytes(bytes: Uint8Array, hash: string = hashOf(bytes)): string {
  if (renew(hash, bytes.length)) return hash;
  const path = objectPath(hash);
  try {
    // No draft is needed: a copy that a kill cut short has the wrong size, and is replaced below.
    inStore(hash, () => writeFileSync(path, bytes, { flag: "wx", mode: 0o600 }));
  } catch (error) {
    if (errno(error) !== "EEXIST") throw error;
    writeAtomic(path, bytes);
  }
  growth.bytes += bytes.length;
  return hash;
}

/** Copies an open file, by cloning where the file system can. The copy is what gets hashed, so the two agree. */
export async function keepLarge(fd: number, path: string, size: number): Promise<{ hash: string; size: number }> {
  const folder = ensureStateFolder("undo", "objects", DRAFT_SHARD);
  const disk = statfsSync(folder);
  if (disk.bavail * disk.bsize < size + SPARE_BYTES) {
    throw new HandrailError("DISK_FULL", `The disk has no room for a copy of ${path}. Free some space.`);
  }
  const draft = `${folder}/${process.pid}-${drafts++}`;
  try {
    await copyFile(throughDescriptor(fd, path), draft, constants.COPYFILE_FICLONE);
    chmodSync(draft, 0o600);
    const copy = await hashFile(draft);
    utimesSync(draft, new Date(), new Date());
    inStore(copy.hash, () => renameSync(draft, objectPath(copy.hash)));
    growth.bytes += copy.size;
    return copy;
  } finally {
    removeFile(draft);
  }
}

/** Keeps a file of any size without copying it. False where the store is on another disk. */
export function keepByLink(path: string, entry: Entry): boolean {
  const name = objectName(entry);
  ignoring(["EEXIST", "EXDEV", "EPERM", "EMLINK", "ENOTSUP"], () =>
    inStore(name, () => pinned(path, (at) => linkSync(at, objectPath(name)))),
  );
  return isKept(entry);
}

export async function hashFile(path: string): Promise<{ hash: string; size: number }> {
  const fd = openSync(path, "r");
  try {
    return await hashOpen(fd, Number.POSITIVE_INFINITY);
  } finally {
    closeSync(fd);
  }
}

export async function hashOpen(fd: number, limit: number): Promise<{ hash: string; size: number }> {
  const hash = createHash("sha256");
  const piece = Buffer.allocUnsafe(SMALL_BYTES);
  let size = 0;
  for (let got = 1; got > 0 && size < limit; size += got) {
    got = (await readAt(fd, piece, 0, Math.min(piece.length, limit - size), size)).bytesRead;
    hash.update(piece.subarray(0, got));
  }
  return { hash: hash.digest("hex"), size };
}

/** Whether the store has this copy whole. It is marked as just used, so that a sweep under way spares it. */
export function renew(hash: string, size: number): boolean {
  const path = objectPath(hash);
  if (lstatSync(path, { throwIfNoEntry: false })?.size !== size) return false;
  const now = Date.now() / 1000;
  return ignoring(["ENOENT"], () => utimesSync(path, now, now) === undefined) ?? false;
}

function inStore(name: string, create: () => void): void {
  try {
    create();
  } catch (error) {
    if (errno(error) !== "ENOENT") throw error;
    ensureStateFolder("undo", "objects", name.slice(0, 1));
    create();
  }
}

/** Whether `keepByLink` could keep this file. The store may not exist yet. */
export function canLink(file: Stats): boolean {
  const nearest = [...ancestors(objectsFolder)].find((folder) => existsSync(folder));
  return nearest !== undefined && statSync(nearest).dev === file.dev;
}
