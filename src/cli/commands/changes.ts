import type { Command } from "commander";
import { formatBytes, makeVisible, oneLine } from "../../state/text.ts";
import { requireChange } from "../../undo/change-log.ts";
import { placeOf, shortList } from "../../undo/describe.ts";
import { diffOf, diffSteps } from "../../undo/diff.ts";
import { type ChangeSummary, listChanges, summarize } from "../../undo/history.ts";
import { storeBytes } from "../../undo/objects.ts";
import { parseId } from "../../undo/select.ts";
import { positiveInteger } from "../arguments.ts";

const EXAMPLES = `
Examples:
  handrail changes          the latest change sets, with the bytes kept for each
  handrail changes 17       every path of change 17, and its diff`;

export function changesCommand(program: Command): void {
  program
    .command("changes")
    .description("list what the agent changed, or show one change's diff")
    .argument("[id]")
    .option("-n, --limit <count>", "how many change sets", positiveInteger, 20)
    .addHelpText("after", EXAMPLES)
    .action((id: string | undefined, { limit }: { limit: number }) =>
      id === undefined ? list(limit) : show(parseId(id)),
    );
}

async function list(limit: number): Promise<void> {
  const sets = (await listChanges(limit)).reverse();
  for (const set of sets) console.log(describe(set, [shortList(set.changed, 8)]));
  if (sets.length === 0) console.log("No changes are kept.");
  console.log(`${formatBytes(await storeBytes())} kept in all, with the copies of the folders as they are now.`);
}

async function show(id: number): Promise<void> {
  const set = requireChange(id);
  const summary = summarize(set);
  console.log(describe(summary, summary.changed));
  for (const step of diffSteps(set)) process.stdout.write(makeVisible((await diffOf([step], set.base, 0)).text));
}

function describe(set: ChangeSummary, changed: string[]): string {
  const notes = [...placeOf(set.changed, set.base), `${formatBytes(set.keptBytes)} kept`, ...set.notes].join(", ");
  const lines = [
    `${set.id}  ${new Date(set.time).toLocaleString("sv")}  ${set.tool}  ${set.summary}  (${notes})`,
    ...changed,
    ...(set.notCovered.length > 0 ? [`not covered: ${shortList(set.notCovered)}`] : []),
  ];
  return lines.map(oneLine).join("\n    ");
}
