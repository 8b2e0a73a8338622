import { basename, dirname } from "node:path";
import * as z from "zod";
import { acceptWrite, beginGuard, checkGuard } from "../sandbox/guard/guard.ts";
import { openJobs } from "../shell/list.ts";
import { HandrailError } from "../state/errors.ts";
import { oneLine } from "../state/text.ts";
import { type ChangeSet, requireChange, type Step } from "../undo/change-log.ts";
import { matters, shortChanges, shortList } from "../undo/describe.ts";
import { diffOf, diffSteps } from "../undo/diff.ts";
import { listChanges, summarize } from "../undo/history.ts";
import { childPath } from "../undo/names.ts";
import { finishOverdue } from "../undo/record.ts";
import { lastUndoable, parseId, select } from "../undo/select.ts";
import { undo } from "../undo/undo.ts";
import { isInside } from "../view/paths.ts";
import { accessTo, resolvePath } from "../view/resolve.ts";
import type { View } from "../view/view.ts";
import { effectOn, undoEffects } from "./change-effects.ts";
import { defineTool, type Plan, type Scope, type Tool } from "./define.ts";
import { BODY_LIMIT, type Reply } from "./reply.ts";

const RECENT = 20;

/** Replies give ids as text, and models pass them back either way. */
const changeId = z.union([z.number(), z.string()]).optional();
const paths = z.array(z.string().min(1)).min(1).max(1000).optional();

const listTool: Tool = defineTool({
  name: "list_changes",
  group: "files",
  description:
    "List what recent commands, writes and edits changed, or one's diff, to review or before an undo. Read-only.",
  hints: { readOnly: true, destructive: false, openWorld: false },
  input: z.strictObject({ change_id: changeId, paths }),
  plan(args, scope) {
    if (args.change_id === undefined && !args.paths) return { effects: [], run: () => recentChanges(scope.view) };
    return planDiff(requireChange(idFrom(args.change_id, scope)), args.paths, scope);
  },
});

const undoTool: Tool = defineTool({
  name: "undo_changes",
  group: "files",
  description:
    "Take back a mistaken command, write or edit (default: your last), or some paths of it. Refuses if a file has changed since. Undoable.",
  hints: { readOnly: false, destructive: true, openWorld: false },
  input: z.strictObject({ change_id: changeId, paths }),
  async plan(args, scope) {
    await finishOverdue();
    const id = idFrom(args.change_id, scope);
    if (args.change_id === undefined) requireNoLaterCommand(requireChange(id), scope);
    const selection = select({ id, paths: args.paths && realPaths(args.paths, requireChange(id), scope) });
    const effects = undoEffects(selection, scope.view);
    const judged = new Set(effects.flatMap((effect) => (effect.kind === "restore" ? effect.target.real : [])));
    return {
      effects,
      async run({ config, session, signal, view }) {
        const restored = (path: string): Promise<void> | undefined =>
          judged.has(path) ? acceptWrite(view, path) : undefined;
        // What is restored may once have been a job's unchecked work, so it is checked as a command's is.
        const guard = await beginGuard(view, "sandbox");
        const guarded = async (): Promise<Record<string, string>> => (guard ? checkGuard(guard, { final: true }) : {});
        const stepping = args.change_id === undefined;
        const options = { config, tool: "undo_changes", sessionId: session.id, signal, restored, stepping };
        const result = await undo(selection, options).catch(async (error: unknown) => {
          await guarded();
          throw error;
        });
        const changed = shortChanges(result.changed) || "nothing";
        const outcome = result.id === undefined && result.left.length > 0 ? "not_undone" : "undone";
        const fields = { [outcome]: id, change_id: result.id, changed, not_restored: shortList(result.left) };
        const passed = stepping && selection.whole && result.id === undefined;
        const next = passed && "Another undo without an id takes back the change before this one.";
        return { fields: { ...fields, next, ...(await guarded()) } };
      },
    };
  },
});

export const changeTools: Tool[] = [listTool, undoTool];

function idFrom(given: string | number | undefined, { session }: Scope): number {
  return given === undefined ? lastUndoable({ id: session.id, started: performance.timeOrigin }) : parseId(given);
}

/** The agent would mean that command by "the last", and it has no set yet. */
function requireNoLaterCommand(last: ChangeSet, { session }: Scope): void {
  const later = openJobs().find(
    ({ job, ending }) =>
      !ending && job.timeoutSeconds && !job.readOnly && job.watcher === session.id && job.startedAt >= last.ended,
  );
  if (!later) return;
  const next = `Wait for it or kill it, or give change_id ${last.id} to undo the change before it.`;
  throw new HandrailError(
    "CONFLICT",
    `Job ${later.job.id} is still running, so its changes are not recorded yet. ${next}`,
  );
}

/** A path means the entry itself, even a symlink. It starts in the default folder, or where replies' paths do. */
function realPaths(given: string[], set: ChangeSet, { view, cwd }: Scope): string[] {
  return given.map((path) => {
    const readings = [cwd, set.base].flatMap((start) => [
      ...(/^(\.{0,2}|~)$/.test(basename(path))
        ? []
        : [childPath(resolvePath(view, dirname(path), start).real, basename(path))]),
      resolvePath(view, path, start).real,
    ]);
    const touched = readings.find((real) => set.steps.some((step) => isInside(step.path, real)));
    if (touched) return touched;
    throw new HandrailError("NOT_FOUND", `Change ${set.id} did not touch ${path}. List it to see its paths.`);
  });
}

function readableSteps({ steps }: ChangeSet, view: View): Step[] {
  return steps.filter((step) => accessTo(view, step.path) !== "none");
}

async function recentChanges(view: View): Promise<Reply> {
  await finishOverdue();
  const sets = await listChanges(RECENT, (set) => readableSteps(set, view));
  const lines = sets.map(({ id, time, tool, summary, changed, notes }) => {
    const head = `${id} ${new Date(time).toISOString().slice(0, 19)}Z ${tool} ${summary.slice(0, 100)}`;
    return `${oneLine(head)}${notes.map((note) => ` [${note}]`).join("")}\n  ${oneLine(shortList(changed, 5))}`;
  });
  return { bodies: [{ name: "changes", text: lines.join("\n") || "none" }] };
}

function planDiff(whole: ChangeSet, only: string[] | undefined, scope: Scope): Plan {
  const { view } = scope;
  const scopes = only && realPaths(only, whole, scope);
  const chosen = {
    ...whole,
    steps: whole.steps.filter(({ path }) => scopes?.some((top) => isInside(path, top)) ?? true),
  };
  const readable = readableSteps(chosen, view);
  // Where the agent may read none of it, the gate decides; otherwise the rest is left out.
  const set = { ...chosen, steps: readable.some(matters) ? readable : chosen.steps.filter(matters) };
  const withheld = chosen.steps.filter(matters).length - set.steps.filter(matters).length;
  return {
    effects: set.steps
      .map((step) => effectOn("read", step.path, view))
      .filter((effect, index) => index === 0 || effect.target.access === "none"),
    async run(): Promise<Reply> {
      const { tool, summary, changed, notCovered, notes } = summarize(set);
      const { text, rest } = await diffOf(diffSteps(set), set.base, BODY_LIMIT / 2);
      return {
        fields: {
          change_id: set.id,
          tool,
          summary,
          note: notes.join(", "),
          not_covered: shortList(notCovered),
          withheld: withheld > 0 && `${withheld} outside the folders that you may read`,
          diff_omits: rest.length > 0 && `${rest.length} more files; name them in paths`,
        },
        bodies: [
          { name: "changed", text: changed.map(oneLine).join("\n"), rest: "name a folder in paths" },
          { name: "diff", text, rest: "name one file in paths, or read it" },
        ],
      };
    },
  };
}
