import { statSync, watch } from "node:fs";
import * as z from "zod";
import { createAtomic } from "../state/atomic.ts";
import { HandrailError } from "../state/errors.ts";
import { ensureStateFolder, statePath } from "../state/folders.ts";
import { handrailCommand } from "../state/programs.ts";
import { readRecord } from "../state/records.ts";
import { removeFile } from "../state/remove.ts";

/** What the agent passes to `approve_command` to ask the human to resume. */
export const RESUME_ID = "resume";

const latchFile: string = statePath("stop", "latch");
const latchSchema = z.object({ by: z.string(), at: z.string() });
export type Latch = z.infer<typeof latchSchema>;

/** Holds a stop that could not be written, so that a full disk cannot defeat it in this process. */
let unwritten: Latch | undefined;

export function stopLatch(): Latch | undefined {
  if (unwritten || !statSync(latchFile, { throwIfNoEntry: false })) return unwritten;
  try {
    return readRecord(latchFile, latchSchema);
  } catch {
    return { by: "someone", at: "an unknown time" };
  }
}

export function setStop(by: string): void {
  unwritten = { by, at: new Date().toISOString() };
  ensureStateFolder("stop");
  createAtomic(latchFile, JSON.stringify(unwritten));
  unwritten = undefined;
}

export function clearStop(): void {
  unwritten = undefined;
  removeFile(latchFile);
}

export function stoppedError({ by, at }: Latch): HandrailError {
  return new HandrailError(
    "STOPPED",
    `Everything was stopped by ${by} at ${at}. Only the user can resume: they run \`${handrailCommand("resume")}\`, ` +
      `or, once they want to go on, call approve_command with commandId "${RESUME_ID}".`,
  );
}

/** Calls back as soon as any process sets the latch. Gives a function that ends the watch. */
export function watchStop(onStop: (latch: Latch) => void): () => void {
  const watcher = watch(ensureStateFolder("stop"), { persistent: false }, () => {
    const latch = stopLatch();
    if (latch) onStop(latch);
  });
  watcher.on("error", () => {});
  return () => watcher.close();
}
