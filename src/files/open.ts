import { closeSync, constants, type Dirent, fstatSync, lstatSync, read, readSync, type Stats } from "node:fs";
import { promisify } from "node:util";
import { HandrailError } from "../state/errors.ts";
import { formatBytes } from "../state/text.ts";
import { openResolved } from "../view/pin.ts";
import type { ResolvedPath } from "../view/resolve.ts";

/** Up to this size a trip to the thread pool costs more than the work does. */
export const SYNC_BYTES: number = 1024 * 1024;

export type Place = Pick<ResolvedPath, "path" | "real">;

/** What bounds long work. */
export interface Budget {
  signal: AbortSignal;
  msLeft(): number;
}

export interface OpenFile {
  fd: number;
  stats: Stats;
}

/** Runs `use` on a regular file. Anything else is refused unopened, since opening a device or FIFO has effects. */
export async function withFile<T>(
  place: Place,
  use: (file: OpenFile) => T | Promise<T>,
  close: (fd: number) => void = closeSync,
): Promise<T> {
  requireFile(place, lstatSync(place.real));
  const fd = openResolved(place.real, constants.O_RDONLY);
  try {
    const stats = fstatSync(fd);
    requireFile(place, stats);
    return await use({ fd, stats });
  } finally {
    close(fd);
  }
}

function requireFile({ path }: Place, stats: Stats): void {
  if (stats.isFile() || stats.isSymbolicLink()) return;
  throw stats.isDirectory()
    ? new HandrailError("NOT_A_FILE", `${path} is a folder. Use list_directory, or name a file.`)
    : new HandrailError("NOT_A_FILE", `${path} is a ${kindOf(stats)}, not a regular file. Use a command for it.`);
}

export function kindOf(stats: Stats | Dirent): string {
  if (stats.isFile()) return "file";
  if (stats.isDirectory()) return "dir";
  if (stats.isSymbolicLink()) return "link";
  if (stats.isFIFO()) return "FIFO";
  return stats.isSocket() ? "socket" : "device";
}

/** Fills `buffer` from `position` on, and gives the part that was filled before the file ended. */
export async function readInto(fd: number, buffer: Buffer, position: number): Promise<Buffer> {
  let filled = 0;
  while (filled < buffer.length) {
    const left = buffer.length - filled;
    const got =
      buffer.length <= SYNC_BYTES
        ? readSync(fd, buffer, filled, left, position + filled)
        : (await promisify(read)(fd, buffer, filled, left, position + filled)).bytesRead;
    if (got === 0) return buffer.subarray(0, filled);
    filled += got;
  }
  return buffer;
}

export function readRange(fd: number, position: number, length: number): Promise<Buffer> {
  return readInto(fd, Buffer.allocUnsafe(length), position);
}

export function binaryFile({ path }: Place, size: number): HandrailError {
  return new HandrailError(
    "BINARY_FILE",
    `${path} is a binary file of ${formatBytes(size)}. Use a command such as file, xxd or iconv on it.`,
  );
}

/** Lets other calls run, and ends work that was cancelled or is out of time. */
export async function breathe({ signal, msLeft }: Budget): Promise<void> {
  await new Promise(setImmediate);
  signal.throwIfAborted();
  if (msLeft() <= 0) {
    throw new HandrailError("TIMEOUT", "The file is too large for one call. Nothing was changed. Use a command.");
  }
}
