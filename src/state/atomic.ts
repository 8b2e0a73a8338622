import { linkSync, renameSync, writeFileSync } from "node:fs";
import { ignoring } from "./errors.ts";
import { removeFile } from "./remove.ts";

let drafts = 0;

function withDraft<T>(path: string, data: string | Uint8Array, mode: number, publish: (draft: string) => T): T {
  const draft = `${path}.${process.pid}-${drafts++}.tmp`;
  try {
    writeFileSync(draft, data, { mode });
    return publish(draft);
  } catch (error) {
    removeFile(draft);
    throw error;
  }
}

/** Replaces one of Handrail's own files, so that a reader sees the old bytes or the new ones whole. */
export function writeAtomic(path: string, data: string | Uint8Array, mode = 0o600): void {
  withDraft(path, data, mode, (draft) => renameSync(draft, path));
}

/** Creates a file whole. Of several processes that race, exactly one gets true. */
export function createAtomic(path: string, data: string | Uint8Array): boolean {
  return withDraft(path, data, 0o600, (draft) => {
    const created = ignoring(["EEXIST"], () => {
      linkSync(draft, path);
      return true;
    });
    removeFile(draft);
    return created ?? false;
  });
}
