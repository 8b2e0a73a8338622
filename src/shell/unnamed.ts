import { randomUUID } from "node:crypto";
import { openSync, unlinkSync, writeSync } from "node:fs";
import { ensureStateFolder } from "../state/folders.ts";

/** A file without a name, for what a job must read and the disk must not keep. */
export function openUnnamed(): number {
  const path = `${ensureStateFolder("job-index")}/unnamed-${randomUUID()}`;
  const descriptor = openSync(path, "wx+", 0o600);
  unlinkSync(path);
  return descriptor;
}

/** The offset, which the reader shares, stays at the start. */
export function fillUnnamed(descriptor: number, text: string): void {
  const bytes = Buffer.from(text);
  for (let done = 0; done < bytes.length; ) done += writeSync(descriptor, bytes, done, bytes.length - done, done);
}
