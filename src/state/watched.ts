import { statSync } from "node:fs";

/** Gives a function that returns what `read` made of a file, and reads again only when the file has changed. */
export function watchedFile<T>(path: string, read: () => T): () => T {
  let kept: { stamp: string; value: T } | undefined;
  return () => {
    const found = statSync(path, { throwIfNoEntry: false });
    const stamp = found ? `${found.ino} ${found.size} ${found.ctimeMs}` : "";
    if (kept?.stamp === stamp) return kept.value;
    // A second change within the same clock tick would leave the same stamp.
    const settled = !found || Math.abs(Date.now() - found.ctimeMs) >= (found.ctimeMs % 1000 === 0 ? 2000 : 20);
    const value = read();
    kept = settled ? { stamp, value } : undefined;
    return value;
  };
}
