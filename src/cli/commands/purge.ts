import type { Command } from "commander";
import { pruneJobs } from "../../shell/prune.ts";
import { idsIn, indexFolders } from "../../shell/record.ts";
import { auditFiles, auditHuman } from "../../state/audit.ts";
import { removeFile } from "../../state/remove.ts";
import { count, formatBytes, oneLine } from "../../state/text.ts";
import { purgeChanges } from "../../undo/prune.ts";
import { confirm } from "../terminal.ts";

const EXAMPLES = `
Examples:
  handrail purge            change sets, undo's copies and the logs of ended jobs
  handrail purge --audit    the rotated audit logs too`;

export function purgeCommand(program: Command): void {
  program
    .command("purge")
    .description("delete kept copies and job logs; nothing so far can be undone afterwards")
    .option("--audit", "also delete the rotated audit logs; the current one stays")
    .option("--yes", "do not confirm on a terminal")
    .addHelpText("after", EXAMPLES)
    .action(purge);
}

async function purge({ audit, yes }: { audit?: boolean; yes?: boolean }): Promise<void> {
  await confirm("Delete every change set and the logs of ended jobs?", yes || !process.stdin.isTTY);
  const { sets, bytes, busy } = await purgeChanges(idsIn(indexFolders.open).length > 0);
  await pruneJobs({ keep_count: 0, keep_days: 0, keep_total_mb: 0, max_log_mb: 0 });
  if (audit) for (const file of auditFiles.slice(1)) removeFile(file);
  auditHuman("purge", "cli", { audit });
  const logs = audit ? "the logs of ended jobs and the rotated audit logs" : "the logs of ended jobs";
  console.log(`Deleted ${count(sets, "change set")}, ${formatBytes(bytes)} of copies, and ${logs}.`);
  for (const folder of busy) console.log(oneLine(`The copies of ${folder} stay, because a command is running there.`));
}
