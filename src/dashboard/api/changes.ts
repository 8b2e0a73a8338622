import * as z from "zod";
import { auditHuman } from "../../state/audit.ts";
import { loadConfig } from "../../state/config.ts";
import { requireChange } from "../../undo/change-log.ts";
import { shownPath } from "../../undo/describe.ts";
import { diffOf, diffSteps } from "../../undo/diff.ts";
import { listChanges, summarize } from "../../undo/history.ts";
import { select } from "../../undo/select.ts";
import { previewUndo, undo, whyDoubtful } from "../../undo/undo.ts";
import { MAX_ROWS } from "../limits.ts";
import { assertHuman, limit, method } from "./method.ts";

const id = z.int().positive();
const undoInput = { id, paths: z.array(z.string()).min(1).optional(), force: z.boolean() };

export const changeMethods = {
  changes: method({ limit }, async ({ limit }) => {
    const sets = await listChanges(limit + 1);
    return {
      sets: sets.slice(0, limit).map(({ id, time, tool, summary, notes, changed }) => {
        return { id, time, tool, summary, notes, paths: changed.length };
      }),
      more: sets.length > limit,
    };
  }),

  change: method({ id }, ({ id }) => {
    const set = requireChange(id);
    const { changed, notCovered, ...summary } = summarize(set);
    const steps = diffSteps(set);
    return {
      ...summary,
      changed: changed.slice(0, MAX_ROWS),
      paths: changed.length,
      notCovered: notCovered.slice(0, MAX_ROWS),
      files: steps.slice(0, MAX_ROWS).map(({ path }) => ({ path, name: shownPath(path, set.base) })),
      moreFiles: steps.length > MAX_ROWS,
    };
  }),

  diff: method({ id, path: z.string() }, async ({ id, path }) => {
    const set = requireChange(id);
    const steps = diffSteps(set).filter((step) => step.path === path);
    return (await diffOf(steps, set.base, 0)).text;
  }),

  previewUndo: method(undoInput, async ({ force, ...request }) => {
    const selection = select(request);
    const { changed, left } = await previewUndo(selection, { config: loadConfig(), force });
    return { changed, left, doubt: whyDoubtful(selection) };
  }),

  undo: method(undoInput, async ({ id, paths, force }, context) => {
    assertHuman(context, "undo", String(id));
    const { restored } = context;
    const options = { config: loadConfig(), force, restored, tool: "dashboard", sessionId: "dashboard" };
    const result = await undo(select({ id, paths }), options);
    auditHuman("undo", "dashboard", { change_id: id, paths, force, recorded_as: result.id });
    return result;
  }),
};
