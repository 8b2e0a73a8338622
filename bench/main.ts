import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Argument, Command, Option } from "commander";
import { positiveInteger } from "../src/cli/arguments.ts";
import { Bench, type Settings } from "./bench.ts";
import { runOffline } from "./offline.ts";
import { installPeers } from "./peers.ts";
import { failureLine, figureLine, heading } from "./report.ts";
import type { Figure, Row } from "./row.ts";
import { allRows, mainRows } from "./rows/index.ts";

interface Flags extends Omit<Settings, "peers"> {
  peers?: string;
  prepared?: boolean;
}

const SIGNALS = ["SIGINT", "SIGTERM"];

const rowNames = (rows: Row[]): string[] => rows.map(({ name }) => name);

await new Command("npm run bench --")
  .description("Time Handrail beside its peers, and print a Markdown table.")
  .addArgument(
    new Argument("[rows...]", "what to time").choices(["all", ...rowNames(allRows)]).default(rowNames(mainRows)),
  )
  .option("--seed <text>", "what the inputs are made from", "1")
  .option("--samples <count>", "timed calls for each figure, in place of each row's own count", positiveInteger)
  .option("--runs <count>", "how often to run each row, in place of its own count", positiveInteger)
  .option("--peers <folder>", "install the peers here and keep them, for reruns")
  .addOption(new Option("--prepared").hideHelp())
  .action(async (names: string[], { peers, prepared, ...flags }: Flags, command: Command) => {
    if (process.platform !== "linux") command.error("The benchmark needs Linux: it reads /proc and uses namespaces.");
    process.exitCode = prepared && peers ? await measure(names, { ...flags, peers }) : prepareAndRerun(peers);
  })
  .parseAsync();

/** Installing needs the network and measuring must not have it, so that happens in a second process. */
function prepareAndRerun(kept: string | undefined): number {
  const peers = kept ? resolve(kept) : mkdtempSync(join(tmpdir(), "handrail-peers-"));
  // Ctrl-C reaches the child too, and this process stays to clean up.
  for (const signal of SIGNALS) process.on(signal, () => {});
  try {
    execFileSync("npm", ["run", "--silent", "build"], { stdio: ["ignore", 2, 2] });
    installPeers(peers);
    return runOffline([...process.execArgv, ...process.argv.slice(1), "--prepared", "--peers", peers]);
  } finally {
    if (!kept) rmSync(peers, { recursive: true, force: true });
  }
}

/** A wrong answer fails its row and the run. A missed target is only reported. */
async function measure(names: string[], settings: Settings): Promise<number> {
  const bench = new Bench(settings);
  let exitCode = 0;
  for (const signal of SIGNALS) process.on(signal, () => bench.cleanUp().finally(() => process.exit(130)));
  console.log(heading(settings));
  for (const row of allRows.filter(({ name }) => names.includes(name) || names.includes("all"))) {
    try {
      const runs: Figure[][] = [];
      while (runs.length < (settings.runs ?? row.runs ?? 1))
        runs.push(await row.run(bench).finally(() => bench.cleanUp()));
      for (const index of runs[0]?.keys() ?? [])
        console.log(
          figureLine(
            row.name,
            runs.flatMap((run) => run[index] ?? []),
          ),
        );
    } catch (error) {
      console.log(failureLine(row.name));
      console.error(error);
      exitCode = 1;
    }
  }
  return exitCode;
}
