import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { configSchema } from "../../src/state/config-schema.ts";
import { beginChange, type ChangeSource, finishChange } from "../../src/undo/record.ts";
import { select, type UndoRequest } from "../../src/undo/select.ts";
import { undo } from "../../src/undo/undo.ts";
import { sh } from "./tree.ts";

/** A scratch folder under undo, with no server or sandbox: for cases that must act between its steps. */
export function covered(setup = "", limits: object = {}) {
  const outer = realpathSync(mkdtempSync(join(tmpdir(), "hr-undo-")));
  onTestFinished(() => {
    sh(outer, "chmod -R u+rwx .");
    rmSync(outer, { recursive: true });
  });
  const root = join(outer, "project");
  sh(outer, `mkdir project; cd project; ${setup}`);
  const config = configSchema.parse({ undo: limits });
  const source: ChangeSource = {
    ...{ tool: "run_command", summary: "test", sessionId: "test", config, folders: [root], base: root },
    signal: new AbortController().signal,
    progress() {},
  };
  const finish = async (token: string) => {
    const { fields } = await finishChange(token, { unattended: false });
    return { id: Number(fields.change_id), fields };
  };
  return {
    ...{ outer, root, config, source, finish },
    sh: (line: string) => sh(root, line),
    async run(line: string) {
      const token = await beginChange(source);
      sh(root, line);
      return finish(token);
    },
    undo: async (id: number | undefined, more: Partial<UndoRequest> & { force?: boolean } = {}) =>
      undo(select({ id: Number(id), ...more }), { config, tool: "test", sessionId: "test", force: more.force }),
  };
}
