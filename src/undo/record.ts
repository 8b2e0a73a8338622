import { randomUUID } from "node:crypto";
import type { Config } from "../state/config-schema.ts";
import { toHandrailError } from "../state/errors.ts";
import { parseJson } from "../state/records.ts";
import { isInside } from "../view/paths.ts";
import { lastId } from "./change-log.ts";
import { closeWindow, type Ending, type FinishedChange } from "./close.ts";
import { hiddenIn, outermost, SUMMARY_CHARACTERS, snapshotFailure } from "./coverage.ts";
import { useIndexes } from "./folder-index.ts";
import { Pace } from "./pace.ts";
import { pruneSoon } from "./prune.ts";
import { scan } from "./scan.ts";
import { addMark, marksOf, removeMark, type Token, tokenSchema } from "./windows.ts";

export { recordWrite } from "./record-write.ts";
export { isNearBudget, whyUncovered } from "./uncovered.ts";

export interface ChangeSource {
  tool: string;
  /** The command line or path, with secrets masked. */
  summary: string;
  sessionId: string;
  config: Config;
  /** Real paths of the writable folders. */
  folders: string[];
  /** The folder that shown paths start in. */
  base: string;
  /** Real paths that the view hides inside those folders. They are neither copied nor listed. */
  hidden?: string[];
  /** For a command that runs unconfined: the real path that it starts in, which may be outside every folder. */
  hostCwd?: string;
  signal: AbortSignal;
  progress(message: string): void;
}

/** `change_id`, `changed` and what was not covered. Empty where nothing changed. */
export type ChangeFields = Record<string, string>;

/** Commands whose closing snapshot failed, as on a full disk. It is tried again before the next one starts. */
const unfinished = new Set<string>();
/** Most commands end before the next begins, and their token need not be read back. */
let latest: { text: string; token: Token } | undefined;

/**
 * Snapshots the writable folders before a command. The token works in another process too.
 * Throws `SNAPSHOT_FAILED` where the command could not be undone; the pipeline then asks the human.
 */
export async function beginChange(source: ChangeSource): Promise<string> {
  if (unfinished.size > 0) await finishOverdue();
  const { signal, progress, hostCwd } = source;
  const folders = outermost(source.folders);
  const token: Token = {
    window: randomUUID(),
    tool: source.tool,
    summary: source.summary.slice(0, SUMMARY_CHARACTERS),
    session: source.sessionId,
    base: source.base,
    started: 0,
    since: 0,
    limits: source.config.undo,
    hidden: hiddenIn(folders, source.hidden),
    roots: [],
    outside: hostCwd && !folders.some((folder) => isInside(hostCwd, folder)) ? hostCwd : undefined,
  };
  const pace = new Pace(signal);
  try {
    return await useIndexes(folders, pace, async (indexes) => {
      for (const index of indexes) {
        await scan(index, { limits: token.limits, hidden: token.hidden, pace, progress, closing: false });
        token.roots.push(index.snapshot());
      }
      signal.throwIfAborted();
      for (const mark of marksOf(token)) addMark(mark, token.session);
      token.started = Date.now();
      token.since = lastId();
      latest = { text: JSON.stringify(token), token };
      return latest.text;
    });
  } catch (error) {
    marksOf(token).forEach(removeMark);
    throw signal.aborted ? signal.reason : snapshotFailure(error);
  } finally {
    pruneSoon(token.limits);
  }
}

/** Takes the closing snapshot and records the change set. A second call for one token gives the same set. */
export async function finishChange(text: string, ending: Ending): Promise<FinishedChange> {
  try {
    return await closeWindow(latest?.text === text ? latest.token : tokenSchema.parse(parseJson(text)), ending);
  } catch (error) {
    const { code, message } = toHandrailError(error);
    if (code === "DISK_FULL") unfinished.add(text);
    const later = code === "DISK_FULL" ? " Its changes are recorded once there is room." : "";
    return { fields: { not_covered: `all of this command. ${message}${later}` } };
  }
}

export async function finishOverdue(): Promise<void> {
  for (const text of [...unfinished]) if (unfinished.delete(text)) await finishChange(text, { unattended: true });
}
