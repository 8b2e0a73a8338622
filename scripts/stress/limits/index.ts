import { mkdirSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { memoryMb } from "../processes.ts";
import type { Trial } from "../trial.ts";
import { approvals, commands, jobs, manyTerminals, terminals } from "./commands.ts";
import { files, guard, manyFolders, undo } from "./files.ts";
import { configure, type Limit, type Table } from "./limit.ts";
import { configKeys, toolArguments } from "./schemas.ts";

const TABLES: Table[] = [jobs, commands, terminals, files, guard, undo, approvals, toolArguments, configKeys];
const COSTLY: Table[] = [manyTerminals, manyFolders];

const MEMORY_CAP_MB = 700;
const REFUSAL_MS = 1000;

/** Tries each limit at its last good size and at the next. Each table has a new server, config and workspace. */
export async function limits(trial: Trial): Promise<void> {
  const { world, sizes } = trial;
  for (const table of sizes.quick ? TABLES : [...TABLES, ...COSTLY]) {
    configure(world, {});
    rmSync(`${world.state}/approvals`, { recursive: true, force: true });
    const workspace = `${world.home}/${table.name}`;
    const write: typeof world.write = (path, content) => world.write(resolve(workspace, path), content);
    mkdirSync(workspace);
    const agent = await trial.connect({ args: ["--workspace", workspace, "--tools", "shell,files,policy,desktop"] });
    for (const limit of table({ ...world, workspace, write }, agent.call)) await tryLimit(trial, limit);
    // An idle broker may go at any moment, and then has no size.
    const peak = Math.max(...[agent.pid, ...world.brokers()].map((pid) => memoryMb(pid, "VmHWM") || 0));
    trial.check(peak < MEMORY_CAP_MB, `The server or the broker took ${peak} MB in ${table.name}`);
    await agent.close();
  }
  if (!sizes.quick) await slowParse(trial);
}

/** A limit of time has no last good size. The parser would take longer over this line, which is only judged. */
async function slowParse(trial: Trial): Promise<void> {
  const started = performance.now();
  const { stdout } = await trial.world.cli(["check", `echo ${'"$('.repeat(40_000)}`]);
  const ms = Math.round(performance.now() - started);
  trial.check(
    /^refuse.*2 s of parsing/s.test(stdout) && ms < 2000 + REFUSAL_MS,
    `A slow line took ${ms} ms: ${stdout}`,
  );
}

async function tryLimit(trial: Trial, [name, most, past, attempt]: Limit): Promise<void> {
  const [at, beyond] = [`${name}, at ${most},`, `${name}, at ${most + 1},`];
  const within = await attempt(most);
  const started = performance.now();
  const next = await attempt(most + 1);
  const ms = Math.round(performance.now() - started);
  trial.expect(within, at);
  if (typeof past === "string") {
    trial.expect(next, beyond, past);
    trial.check(trial.sizes.quick || ms < REFUSAL_MS, `${beyond} took ${ms} ms to refuse`);
  } else {
    trial.check(!past.test(within.text), `${at} gave ${past}: ${within.text}`);
    trial.check(!next.code && past.test(next.text), `${beyond} gave no ${past}: ${next.text}`);
  }
  trial.count("limits");
}
