import { HandrailError } from "../state/errors.ts";
import { isInside } from "../view/paths.ts";
import { capture, captureWritten } from "./capture.ts";
import { announceChange, type Step } from "./change-log.ts";
import { MB, ownFolders, SUMMARY_CHARACTERS, snapshotFailure } from "./coverage.ts";
import { changeFields, matters } from "./describe.ts";
import { type Entry, entryOf, identical, skipReasons } from "./entry.ts";
import { ancestors, statOf } from "./names.ts";
import { pruneSoon } from "./prune.ts";
import type { ChangeFields, ChangeSource } from "./record.ts";

/**
 * Runs `write`, which replaces the file at `real` and may give its new bytes, and records the change. The pipeline
 * holds the lock `file:REAL` meanwhile. Throws `SNAPSHOT_FAILED` before `write` where the old bytes could not be kept.
 */
export async function recordWrite(
  source: ChangeSource,
  real: string,
  write: () => Promise<Buffer | undefined>,
): Promise<ChangeFields> {
  if (ownFolders().some((folder) => isInside(real, folder))) return write().then(() => ({}));
  const maxBytes = source.config.undo.max_file_mb * MB;
  const started = Date.now();
  let steps: Step[];
  let conclude: ReturnType<typeof announceChange>;
  try {
    const before = await capture(real, maxBytes);
    if (before?.skip) throw new HandrailError("TOO_LARGE", `${real} is ${skipReasons[before.skip]}.`);
    steps = [...parentSteps(real), { path: real, before, after: null }];
    conclude = announceChange({
      tool: source.tool,
      summary: source.summary.slice(0, SUMMARY_CHARACTERS),
      session: source.sessionId,
      base: source.base,
      started,
      ended: started,
      state: "writing",
      steps,
    });
  } catch (error) {
    throw snapshotFailure(error);
  }
  let fields: ChangeFields;
  let written: Buffer | undefined;
  try {
    written = await write();
  } finally {
    // A write that failed may still have made folders.
    for (const step of steps) {
      const after =
        written && step.path === real ? captureWritten(real, written, maxBytes) : capture(step.path, maxBytes);
      step.after = await after.catch(() => uncopied(step.path));
    }
    const changed = steps.filter((step) => !identical(step.before, step.after));
    const set = conclude({ steps: changed.some(matters) ? changed : [] });
    fields = set.steps.length > 0 ? changeFields(set) : {};
    pruneSoon(source.config.undo);
  }
  return fields;
}

/** The nearest folder that exists, and those under it that the write will make. */
function parentSteps(real: string): Step[] {
  const steps: Step[] = [];
  for (const path of ancestors(real)) {
    const stat = statOf(path);
    if (!stat || stat.isDirectory()) steps.unshift({ path, before: stat ? entryOf(stat) : null, after: null });
    if (stat) break;
  }
  return steps;
}

function uncopied(path: string): Entry | null {
  const stat = statOf(path);
  return stat ? entryOf(stat, { skip: "unsaved" }) : null;
}
