import { hash } from "node:crypto";
import * as fs from "node:fs";
import { basename, dirname } from "node:path";
import { promisify } from "node:util";
import { errno, HandrailError, ignoring } from "../state/errors.ts";
import { removeFile } from "../state/remove.ts";
import { count } from "../state/text.ts";
import { pinFolder } from "../view/pin.ts";
import { isGitHook } from "../view/protected.ts";
import { nativeFiles } from "./native.ts";
import { type OpenFile, type Place, SYNC_BYTES } from "./open.ts";

const { O_WRONLY, O_CREAT, O_EXCL, O_DIRECTORY, W_OK } = fs.constants;
const O_TMPFILE: number = 0x40_0000 | O_DIRECTORY;

/**
 * Puts `bytes` at `place` in one step, so that a reader or a kill finds the old bytes or the new ones whole.
 * `old` is the file that is there. Gives a note on whatever could not be carried over from it.
 */
export async function replaceFile(place: Place, bytes: Buffer, old?: OpenFile): Promise<string | undefined> {
  const { link, copyAttributes } = await nativeFiles();
  const name = basename(place.real);
  // The same for each write of a file, which the caller has locked, so the next write clears what a kill left.
  const draft = `.handrail-${hash("sha1", name).slice(0, 12)}.tmp`;
  const folder = pinFolder(dirname(place.real), { create: !old });
  let fd: number | undefined;
  try {
    if (old) requireWritable(place, folder.at(name), old.stats);
    removeFile(folder.at(draft));
    // Git skips a hook that is not executable, and no confined command can chmod one.
    const isNewHook = !old && isGitHook(place.real) && bytes.toString("latin1", 0, 2) === "#!";
    const mode = old ? 0o600 : isNewHook ? 0o777 : 0o666;
    // A file without a name vanishes with its process, so that a kill leaves nothing behind.
    const unnamed =
      link && ignoring(["ENOTSUP", "EISDIR"], () => fs.openSync(folder.at("."), O_TMPFILE | O_WRONLY, mode));
    fd = unnamed ?? fs.openSync(folder.at(draft), O_WRONLY | O_CREAT | O_EXCL, mode);
    const attributesKept = !old || copyAttributes(old.fd, fd);
    await fill(fd, bytes);
    const groupKept = !old || copyOwnerAndMode(place, old.stats, fd, bytes.length);
    if (old) requireUnchanged(place, folder.at(name), old.stats);
    if (unnamed !== undefined) link?.(fd, folder.at(old ? draft : name));
    else if (!old && fs.lstatSync(folder.at(name), { throwIfNoEntry: false })) throw changedMeanwhile(place);
    if (old || unnamed === undefined) fs.renameSync(folder.at(draft), folder.at(name));
    if (isNewHook) return "It is executable, as a hook must be, and needs no chmod.";
    return old && lossNote(old.stats, attributesKept, groupKept);
  } catch (error) {
    if (fd !== undefined) removeFile(folder.at(draft));
    throw explain(place, error);
  } finally {
    if (fd !== undefined) fs.closeSync(fd);
    folder.close();
  }
}

async function fill(fd: number, bytes: Buffer): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    const range = [done, bytes.length - done, done] as const;
    done +=
      bytes.length <= SYNC_BYTES
        ? fs.writeSync(fd, bytes, ...range)
        : (await promisify(fs.write)(fd, bytes, ...range)).bytesWritten;
  }
}

/** A rename needs no right to the file itself, so that right is checked here. Root respects the mode too. */
function requireWritable({ path }: Place, entry: string, { mode }: fs.Stats): void {
  if ((mode & 0o222) === 0) {
    throw new HandrailError("PERMISSION_DENIED", `${path} is read-only. If it should change, chmod it first.`);
  }
  fs.accessSync(entry, W_OK);
}

/** Gives false where the group could not be kept, and gave its members nothing that everyone does not have. */
function copyOwnerAndMode({ path }: Place, old: fs.Stats, fd: number, size: number): boolean {
  let groupKept = true;
  const made = fs.fstatSync(fd);
  if (made.size > size) fs.ftruncateSync(fd, size);
  try {
    if (made.uid !== old.uid || made.gid !== old.gid) fs.fchownSync(fd, old.uid, old.gid);
  } catch (error) {
    if (errno(error) !== "EPERM" && errno(error) !== "EINVAL") throw error;
    groupKept = false;
    const groupMatters = ((old.mode >> 3) & 7) !== (old.mode & 7) || (old.mode & 0o2000) !== 0;
    if (made.uid !== old.uid || groupMatters)
      throw new HandrailError(
        "PERMISSION_DENIED",
        `Replacing ${path} would change its owner or group. Nothing was changed. Write it in place with a command.`,
      );
  }
  if (made.mode !== old.mode || old.mode & 0o6000) fs.fchmodSync(fd, old.mode & 0o7777);
  return groupKept;
}

/** The lock holds back other Handrail calls, but not the human's editor. */
function requireUnchanged(place: Place, entry: string, old: fs.Stats): void {
  const now = fs.lstatSync(entry, { throwIfNoEntry: false });
  if (now?.ino !== old.ino || now.mtimeMs !== old.mtimeMs || now.size !== old.size) throw changedMeanwhile(place);
}

function changedMeanwhile({ path }: Place): HandrailError {
  return new HandrailError("CONFLICT", `Something else changed ${path} meanwhile, and that was kept. Read it again.`);
}

function explain(place: Place, error: unknown): unknown {
  if (errno(error) === "EEXIST") return changedMeanwhile(place);
  if (errno(error) !== "EBUSY") return error;
  return new HandrailError(
    "IO_ERROR",
    `${place.path} is a mount point and cannot be replaced. Nothing was changed. Write it in place with a command.`,
  );
}

function lossNote({ nlink }: fs.Stats, attributesKept: boolean, groupKept: boolean): string | undefined {
  const notes = [
    nlink > 1 && `The old content stays in ${count(nlink - 1, "other hard link")} to this file.`,
    !groupKept && "Its group, which the user is not in, is now that of a new file.",
    !attributesKept && "Some extended attributes may not have been kept.",
  ];
  return notes.filter(Boolean).join(" ") || undefined;
}
