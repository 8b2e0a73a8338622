import { closeSync, constants, lstatSync, openSync } from "node:fs";

/** A stamp is four numbers: change time, inode, size and modification time. The first is -1 where the path is unseen. */
export const STAMP = 4;

/** The path is absolute, or starts in the root. */
export type Stamp = (path: string | Buffer, stamps: Float64Array, at: number) => void;

const NO_THROW = { throwIfNoEntry: false } as const;
const O_PATH = 0x20_0000;
const AT_NO_FOLLOW_OR_MOUNT = 0x900;
const STATX_BASIC_STATS = 0x7ff;
/** Where `struct statx` has its fields, in 32-bit words. It is the same on every processor. */
const [INO, SIZE, CTIME, MTIME] = [8, 10, 24, 28];

type Statx = (folder: number, path: string, flags: number, mask: number, result: Uint32Array) => number;

const words = new Uint32Array(64);
let loading: Promise<Statx | undefined> | undefined;

/**
 * Hands `use` the quickest way to stamp the paths under `root`. Looking at every file is most of a snapshot's or a
 * listing's time, and `statx` from an open folder takes half as long as Node's `lstat`.
 */
export async function withStamps<T>(root: string, use: (stamp: Stamp) => T | Promise<T>): Promise<T> {
  loading ??= loadStatx().catch(() => undefined);
  const statx = await loading;
  const folder = statx && openFolder(root);
  const skip = root.length + (root === "/" ? 0 : 1);
  try {
    return await use((path, stamps, at) => {
      if (typeof path !== "string" || path === root) stampByNode(path, stamps, at);
      else if (!statx || folder === undefined) stampByNode(path[0] === "/" ? path : `${root}/${path}`, stamps, at);
      else stampByStatx(statx, folder, path[0] === "/" ? path.slice(skip) : path, stamps, at);
    });
  } finally {
    if (folder !== undefined) closeSync(folder);
  }
}

/** Undefined on macOS, and where the runtime refuses native code or the system refuses the call. */
async function loadStatx(): Promise<Statx | undefined> {
  if (process.platform !== "linux") return undefined;
  const statx: Statx = (await import("koffi")).default
    .load(null)
    .func("int statx(int, const char *, int, uint, void *)");
  const both = new Float64Array(2 * STAMP);
  stampByStatx(statx, -1, process.execPath, both, 0);
  stampByNode(process.execPath, both, STAMP);
  return both.subarray(STAMP).every((value, index) => value === both[index]) ? statx : undefined;
}

function openFolder(path: string): number | undefined {
  try {
    return openSync(path, O_PATH | constants.O_DIRECTORY | constants.O_NOFOLLOW);
  } catch {
    return undefined;
  }
}

function stampByStatx(statx: Statx, folder: number, path: string, stamps: Float64Array, at: number): void {
  const seen = statx(folder, path, AT_NO_FOLLOW_OR_MOUNT, STATX_BASIC_STATS, words) === 0;
  stamps[at] = seen ? timeAt(CTIME) : -1;
  stamps[at + 1] = numberAt(INO);
  stamps[at + 2] = numberAt(SIZE);
  stamps[at + 3] = timeAt(MTIME);
}

function numberAt(word: number): number {
  return (words[word] ?? 0) + (words[word + 1] ?? 0) * 2 ** 32;
}

function timeAt(word: number): number {
  const seconds = (words[word] ?? 0) + ((words[word + 1] ?? 0) | 0) * 2 ** 32;
  return seconds * 1000 + (words[word + 2] ?? 0) / 1e6;
}

function stampByNode(path: string | Buffer, stamps: Float64Array, at: number): void {
  try {
    const stat = lstatSync(path, NO_THROW);
    stamps[at] = stat?.ctimeMs ?? -1;
    if (!stat) return;
    stamps[at + 1] = stat.ino;
    stamps[at + 2] = stat.size;
    stamps[at + 3] = stat.mtimeMs;
  } catch {
    stamps[at] = -1;
  }
}
