import { basename, dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { versionAt } from "../../sandbox/guard/store.ts";
import { noteAgreed } from "../../sandbox/guard/verdicts.ts";
import { auditHuman } from "../../state/audit.ts";
import { loadConfig } from "../../state/config.ts";
import { HandrailError } from "../../state/errors.ts";
import { handrailCommand } from "../../state/programs.ts";
import { oneLine } from "../../state/text.ts";
import { placeOf } from "../../undo/describe.ts";
import { lastUndoable, parseId, select } from "../../undo/select.ts";
import { previewUndo, type UndoResult, undo, whyDoubtful } from "../../undo/undo.ts";
import { followLinks } from "../../view/paths.ts";
import { STARTUP_FILES } from "../../view/places.ts";
import { whyProtected } from "../../view/protected.ts";

const EXAMPLES = `
Examples:
  handrail undo                      the latest change that still stands
  handrail undo 17 --path src        only what change 17 did under src
  handrail undo --since 12 --dry-run what taking back 12 and every later change would do`;

interface UndoFlags {
  since?: string;
  path?: string[];
  dryRun?: boolean;
  force?: boolean;
}

export function undoCommand(program: Command): void {
  program
    .command("undo")
    .description("take back what the agent changed; an undo can itself be undone")
    .argument("[id]", "a change from `handrail changes`")
    .option("--since <id>", "that change and every later one, in every folder")
    .option("--path <path>", "only this file or folder; repeatable", addPath)
    .option("--dry-run", "show what it would do")
    .option("--force", "also where a path has changed since; the later version is kept")
    .addHelpText("after", EXAMPLES)
    .action(takeBack);
}

/** A symlink that is named means the link itself. */
function addPath(value: string, earlier: string[] = []): string[] {
  const path = resolve(value);
  return [...earlier, join(followLinks(dirname(path)).path, basename(path))];
}

async function takeBack(given: string | undefined, { since, path: paths, dryRun, force }: UndoFlags): Promise<void> {
  if (given !== undefined && since !== undefined) {
    throw new HandrailError("INVALID_ARGUMENT", "Give an id or --since, not both.");
  }
  const named = given ?? since;
  const id = named === undefined ? lastUndoable() : parseId(named);
  const selection = select({ id, since: since !== undefined, paths });
  const stepping = named === undefined;
  const options = { config: loadConfig(), force, stepping, tool: "cli", sessionId: "cli", restored: tellGuards };
  const result = await (dryRun ? previewUndo : undo)(selection, options).catch((error: unknown) => {
    if (!(error instanceof HandrailError && error.message.startsWith("Changed since"))) throw error;
    throw new HandrailError(error.code, `${error.message} --force overwrites them, and keeps what they hold now.`);
  });
  const chosen = since === undefined ? `change ${id}` : `the changes since ${id}`;
  if (!dryRun)
    auditHuman("undo", "cli", { change_id: id, since: since !== undefined, paths, force, recorded_as: result.id });
  report(result, [chosen, ...placeOf(result.changed, selection.base)].join(" "), dryRun);
  if (result.changed.length === 0 && result.left.length > 0) process.exitCode = 1;
  const doubt = whyDoubtful(selection);
  if (doubt && result.changed.length > 0) console.log(doubt);
  if (result.id) console.log(`To take this undo back: ${handrailCommand("undo", String(result.id))}`);
}

/** A running job's guard would otherwise take a restored hook or config for that job's work. */
export function tellGuards(path: string): undefined {
  if (whyProtected(path, STARTUP_FILES)) noteAgreed(path, versionAt(path));
}

function report({ changed, left }: UndoResult, chosen: string, dryRun = false): void {
  const heading = dryRun ? `Undoing ${chosen} would do this:` : `Undid ${chosen}:`;
  if (changed.length > 0) console.log([heading, ...changed].map(oneLine).join("\n  "));
  else if (left.length === 0) console.log(oneLine(`Nothing to undo of ${chosen}: all is as it was before.`));
  else console.log(oneLine(`Nothing of ${chosen} can be taken back.`));
  if (left.length > 0) console.log(["Not restored:", ...left].map(oneLine).join("\n  "));
}
