import { randomUUID } from "node:crypto";
import { closeSync, openSync, unlinkSync, writeFileSync } from "node:fs";
import { ensureStateFolder } from "../state/folders.ts";

/** A file without a name, for what a job must read and the disk must not keep. */
export interface Unnamed {
  /** The descriptor for the job, which is not open for writing. */
  reader: number;
  fill(text: string): void;
  /** May be called again. */
  close(): void;
}

export function openUnnamed(): Unnamed {
  const path = `${ensureStateFolder("job-index")}/unnamed-${randomUUID()}`;
  const writer = openSync(path, "wx", 0o600);
  const open = [writer];
  const close = (): void => {
    for (const descriptor of open.splice(0)) closeSync(descriptor);
  };
  const fill = (text: string): void => {
    if (open.length > 0) writeFileSync(writer, text);
  };
  try {
    const reader = openSync(path, "r");
    open.push(reader);
    return { reader, fill, close };
  } catch (error) {
    close();
    throw error;
  } finally {
    unlinkSync(path);
  }
}
