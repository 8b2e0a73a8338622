import { closeSync, constants, fstatSync, type Stats } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { hasSettled } from "../state/settled.ts";
import { type Entry, entryOf } from "./entry.ts";
import { isUnreadable, linkTarget, openExact, statOf } from "./names.ts";
import { hashOf, hashOpen, keepBytes, keepLarge, readPiece, renew, SMALL_BYTES } from "./objects.ts";

/** Describes what is at a path now, and keeps a copy of a file of up to `maxBytes`. */
export async function capture(path: string, maxBytes: number): Promise<Entry | null> {
  const stat = statOf(path);
  if (!stat) return null;
  if (stat.isSymbolicLink()) return entryOf(stat, { target: linkTarget(path) });
  if (!stat.isFile()) return entryOf(stat);
  if (stat.size > maxBytes) return entryOf(stat, { skip: "large" });
  return (await captureFile(path, stat, true)).entry;
}

/**
 * As `capture`, for a file that was just given these bytes. Undoing needs only the bytes from before, so this copy is
 * stored after the reply, and one that fails counts as no longer kept.
 */
export async function captureWritten(path: string, bytes: Buffer, maxBytes: number): Promise<Entry | null> {
  const stat = statOf(path);
  if (!stat?.isFile() || stat.size !== bytes.length || stat.size > Math.min(maxBytes, SMALL_BYTES)) {
    return capture(path, maxBytes);
  }
  const hash = hashOf(bytes);
  nextTurn()
    .then(() => keepBytes(bytes, hash))
    .catch(() => {});
  return entryOf(stat, { hash });
}

/** `likelyKept` has a large file hashed first, which spares the copy where the store has its bytes. */
export async function captureFile(
  path: string,
  seen: Stats,
  likelyKept: boolean,
): Promise<{ entry: Entry; ctime: number }> {
  let fd: number;
  try {
    fd = openExact(path, constants.O_RDONLY);
  } catch (error) {
    if (!isUnreadable(error)) throw error;
    return { entry: entryOf(seen, { skip: "unreadable" }), ctime: 0 };
  }
  try {
    const stat = fstatSync(fd);
    if (!stat.isFile()) return { entry: entryOf(stat), ctime: 0 };
    const ctime = settledTime(stat);
    if (stat.size <= SMALL_BYTES) {
      const bytes = readPiece(fd, stat.size);
      return { entry: { ...entryOf(stat), hash: keepBytes(bytes), size: bytes.length }, ctime };
    }
    const known = likelyKept ? await hashOpen(fd, stat.size) : undefined;
    const copy = known && renew(known.hash, known.size) ? known : await keepLarge(fd, path, stat.size);
    return { entry: { ...entryOf(stat), ...copy }, ctime };
  } finally {
    closeSync(fd);
  }
}

/** The change time, where it has settled; else 0, which has the next scan read the path again. */
export function settledTime(stat: Stats): number {
  return hasSettled(stat) ? stat.ctimeMs : 0;
}
