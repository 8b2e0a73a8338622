import { statSync } from "node:fs";
import { hasSettled } from "./settled.ts";

/** Gives a function that returns what `read` made of a file, and reads again only when the file has changed. */
export function watchedFile<T>(path: string, read: () => T): () => T {
  let kept: { stamp: string; value: T } | undefined;
  return () => {
    const found = statSync(path, { throwIfNoEntry: false });
    const stamp = found ? `${found.ino} ${found.size} ${found.ctimeMs}` : "";
    if (kept?.stamp === stamp) return kept.value;
    const settled = !found || hasSettled(found);
    const value = read();
    kept = settled ? { stamp, value } : undefined;
    return value;
  };
}
