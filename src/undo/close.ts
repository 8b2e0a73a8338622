import { isInside } from "../view/paths.ts";
import { addChange, type ChangeSet, changesAfter, type Step } from "./change-log.ts";
import { changeFields, matters, shortList } from "./describe.ts";
import type { Entry } from "./entry.ts";
import { type FolderIndex, indexOf, useIndexes } from "./folder-index.ts";
import { noteGitObjects, stagesSame } from "./git.ts";
import { withoutJobLogs } from "./job-logs.ts";
import { ancestors } from "./names.ts";
import { ownSteps } from "./overlap.ts";
import { Pace } from "./pace.ts";
import { pruneSoon } from "./prune.ts";
import { readRecentChange } from "./recent-changes.ts";
import { scan } from "./scan.ts";
import { marksOf, markTime, removeMark, sessionsBeside, type Token } from "./windows.ts";

/** Time enough for the human to turn to their editor, though the call is still open. */
const UNATTENDED_MS = 10_000;

export interface FinishedChange {
  /** `change_id`, `changed` and what was not covered. Empty where nothing changed. */
  fields: Record<string, string>;
}

export interface Ending {
  unattended: boolean;
  /** Real paths of the files that the running jobs' lines write to. */
  jobOutputs?(): string[];
}

interface Closing {
  closed: number;
  /** What stood at each changed path when the command began. */
  before: Map<string, Entry | null>;
  indexes: FolderIndex[];
  /** What could not be compared, with the reason. */
  gaps: string[];
}

/** The folders stay locked until the set is recorded, so that commands' sets are in the order of their scans. */
export function closeWindow(token: Token, { unattended, jobOutputs }: Ending): Promise<FinishedChange> {
  const pace = new Pace();
  const roots = token.roots.map(({ root }) => root);
  return useIndexes(roots, pace, async () => {
    const closing = await closingScan(token, pace);
    const long = closing.closed - token.started > UNATTENDED_MS;
    const fields = await recordSet(token, closing, { unattended: unattended || long, jobOutputs });
    marksOf(token).forEach(removeMark);
    return { fields };
  });
}

async function closingScan({ roots, window, limits, hidden }: Token, pace: Pace): Promise<Closing> {
  const closing: Closing = { closed: Date.now(), before: new Map(), indexes: [], gaps: [] };
  for (const { root, epoch, seq } of roots) {
    const index = indexOf(root);
    if (markTime({ index: index.id, seq, window }) === undefined || index.epoch !== epoch) {
      closing.gaps.push(`${root} (its snapshot is no longer kept)`);
      continue;
    }
    const complete = await scan(index, { limits, hidden, pace, closing: true });
    if (!complete) closing.gaps.push(`new files in ${root} (over undo.max_files)`);
    index.save();
    for (const [path, entry] of index.replacedSince(seq)) closing.before.set(path, entry);
    closing.indexes.push(index);
  }
  return closing;
}

async function recordSet(
  token: Token,
  closing: Closing,
  { unattended, jobOutputs }: Ending,
): Promise<Record<string, string>> {
  const { window, tool, summary, session, base, started, since } = token;
  const { closed, before, indexes, gaps } = closing;
  const outside = token.outside ? [`${token.outside} (outside the folders that undo covers)`] : [];
  const others = [...changesAfter(since, readRecentChange)];
  const recorded = others.find((set) => set.window === window);
  if (recorded) return changeFields(recorded, outside);

  const seq = token.roots.reduce((sum, root) => sum + root.seq, 0);
  const now = (path: string): Entry | null | undefined => currentEntry(path, closing, token.hidden);
  const own = withoutRevealed(ownSteps({ since, started, seq, closed, before, now }, others), before);
  const steps = await withoutJobLogs(own, token, jobOutputs);
  let id: number | undefined;
  let beside: string[] = [];
  // Any `git status` rewrites the index, and that alone must not become the change that undo takes back.
  if (steps.some((step) => matters(step) && !stagesSame(step.path, step.before, step.after))) {
    const gitObjects = noteGitObjects(steps, indexes);
    const facts = { tool, summary, session, base, started, ended: Date.now(), window, seq, unattended, gitObjects };
    beside = sessionsBeside(token);
    const shared = beside.some((other) => other !== session) || undefined;
    id = addChange({ ...facts, shared, state: "done", steps });
    pruneSoon(token.limits);
  }
  const overlap = overlapNote(others, before, beside.length > 0);
  return { ...changeFields({ id, steps, base }, [...outside, ...gaps]), ...(overlap ? { overlap } : {}) };
}

/** Two commands that run at once cannot be told apart: the first to end lists what both have done so far. */
function overlapNote(others: ChangeSet[], changed: Map<string, unknown>, anyRunning: boolean): string {
  const ids = others.filter((set) => set.window && set.steps.some(({ path }) => changed.has(path))).map(({ id }) => id);
  const notes = [
    ids.length > 0 && `ran beside change ${shortList(ids.reverse().map(String))}, which may hold some of its work`,
    anyRunning && "may hold work of a job that is still running",
  ];
  return notes.filter(Boolean).join("; ");
}

/** Undefined where the snapshots do not cover the path. */
function currentEntry(path: string, { indexes, before }: Closing, hidden: string[]): Entry | null | undefined {
  const index = indexes.find(({ root }) => isInside(path, root));
  const entry = index?.nodes.get(path)?.entry;
  // A hidden path only counts where it has gone, so that a move of its folder can be taken back.
  if (!index || hidden.some((secret) => isInside(path, secret) && (path !== secret || entry))) return undefined;
  if (entry || before.has(path)) return entry ?? null;
  for (const folder of ancestors(path)) {
    const above = index.nodes.get(folder)?.entry;
    if (above) return above.kind === "folder" && above.skip ? undefined : null;
  }
  return null;
}

/** What shows up in a folder that could not be looked into before is not new, and undo must not delete it. */
function withoutRevealed(steps: Step[], before: Map<string, Entry | null>): Step[] {
  const opened = [...before].filter(([, entry]) => entry?.skip === "unreadable" || entry?.skip === "hidden");
  return steps.filter((step) => step.before || !opened.some(([folder]) => isInside(step.path, folder)));
}
