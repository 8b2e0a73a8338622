import type { Config } from "../state/config-schema.ts";
import { HandrailError, toHandrailError } from "../state/errors.ts";
import { withLock } from "../state/lock.ts";
import { addChange, announceChange, type Step } from "./change-log.ts";
import type { Action } from "./compare.ts";
import { MB, snapshotFailure } from "./coverage.ts";
import { changeItems, matters, shownPath } from "./describe.ts";
import { type Entry, entryOf, identical } from "./entry.ts";
import { isUnreadable, statOf } from "./names.ts";
import { Pace } from "./pace.ts";
import { planUndo, type UndoPlan } from "./plan.ts";
import { restore } from "./restore.ts";
import type { Selection } from "./select.ts";

export interface UndoOptions {
  config: Config;
  /** Who undoes, for the record: a tool's name, `cli` or `dashboard`. */
  tool: string;
  sessionId: string;
  /** Overwrites later work. That is kept, and undoing the undo brings it back. */
  force?: boolean;
  /** No id was given, so the next such undo must go further back even if this one changes nothing. */
  stepping?: boolean;
  signal?: AbortSignal;
  /** Told of each real path as soon as it has been changed. */
  restored?(path: string): Promise<void> | undefined;
}

export interface UndoResult {
  /** The undo's own change set. Undefined where all was as before already. */
  id: number | undefined;
  /** What the undo did, as `A path`, `M path`, `D path` or `R from -> to`. */
  changed: string[];
  /** What it had to leave, each with the reason. */
  left: string[];
}

/** Takes back what `select` chose, as a change set of its own. Throws `CONFLICT` before it touches anything. */
export function undo(selection: Selection, options: UndoOptions): Promise<UndoResult> {
  return withLock("an undo", async () => {
    const started = Date.now();
    const plan = await planFor(selection, options);
    const steps = plannedSteps(plan.actions);
    const ids = selection.sets.map((set) => set.id);
    const record = { tool: options.tool, session: options.sessionId, base: selection.base, started, ended: started };
    if (!steps.some(matters)) {
      if (options.stepping && selection.whole) {
        addChange({ ...record, summary: `pass ${ids[0]}`, state: "done", undoes: [], passes: ids[0], steps: [] });
      }
      return resultOf(plan, undefined, [], selection.base);
    }
    let conclude: ReturnType<typeof announceChange>;
    try {
      conclude = announceChange({
        ...record,
        summary: `undo ${selection.whole ? "" : "part of "}${ids.length > 1 ? `${ids.at(-1)} to ` : ""}${ids[0]}`,
        state: "undoing",
        undoes: selection.whole ? ids : [],
        steps,
      });
    } catch (error) {
      throw snapshotFailure(error);
    }
    const done = new Set<string>();
    const note = (path: string): Promise<void> | undefined => {
      done.add(path);
      return options.restored?.(path);
    };
    const failure = await restore(plan.actions, note).then(() => undefined, toHandrailError);
    const actual = steps.filter((step) => done.has(step.path)).map((step) => ({ ...step, after: outcomeOf(step) }));
    const set = conclude({ steps: actual, ...(failure ? { undoes: [] } : {}) });
    if (!failure) return resultOf(plan, set.id, actual, selection.base);
    const sofar =
      done.size > 0 ? ` What was restored so far is change ${set.id}; run the same undo again to finish.` : "";
    throw new HandrailError(failure.code, failure.message + sofar);
  });
}

/** What `undo` would do. It changes none of the user's files. */
export async function previewUndo(
  selection: Selection,
  options: Pick<UndoOptions, "config" | "force" | "signal">,
): Promise<UndoResult> {
  const plan = await planFor(selection, options);
  return resultOf(plan, undefined, plannedSteps(plan.actions), selection.base);
}

/** Why the human should look before this is undone, if so. */
export function whyDoubtful({ sets }: Selection): string | undefined {
  const set = sets.find(({ unattended, shared, state }) => unattended || shared || state === "writing");
  if (set?.shared) {
    return `Change ${set.id} ran beside another agent's command, so undoing it may take back that work and your own edits too.`;
  }
  const cause = set?.unattended ? "is from a job that ran for a while" : "was cut short before it was recorded";
  return set && `Change ${set.id} ${cause}, so undoing it may take back your own edits too.`;
}

function planFor(selection: Selection, options: Pick<UndoOptions, "config" | "force" | "signal">): Promise<UndoPlan> {
  const { config, force = false, signal } = options;
  return planUndo(selection, { maxBytes: config.undo.max_file_mb * MB, force, pace: new Pace(signal) });
}

function plannedSteps(actions: Action[]): Step[] {
  return actions.map(({ path, now, want }) => ({ path, before: now, after: want }));
}

/** A restored file has a new inode, by which later moves are known. */
function outcomeOf({ path, before, after }: Step): Entry | null {
  try {
    const stat = statOf(path);
    if (!stat) return null;
    const seen = entryOf(stat, { hash: after?.hash, target: after?.target, skip: after?.skip });
    return identical(seen, after) || seen.kind === "folder" ? seen : (after ?? before);
  } catch (error) {
    if (isUnreadable(error)) return after;
    throw error;
  }
}

function resultOf({ left }: UndoPlan, id: number | undefined, steps: Step[], base: string): UndoResult {
  return {
    id,
    changed: changeItems(steps, base),
    left: [...left].map(([path, why]) => `${shownPath(path, base)} (${why})`),
  };
}
