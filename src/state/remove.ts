import { lstatSync, unlinkSync } from "node:fs";
import { ignoring } from "./errors.ts";

/** Removes a file or a symlink, if it is there. From Node 24, some errors of `rmSync` have no code, a read-only disk's too. */
export function removeFile(path: string): void {
  // On a read-only disk, even a missing file cannot be unlinked.
  if (lstatSync(path, { throwIfNoEntry: false })) ignoring(["ENOENT"], () => unlinkSync(path));
}
