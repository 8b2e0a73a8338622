import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type { Agent } from "../../test/support/world.ts";
import { descriptors, memoryMb, processesOf } from "./processes.ts";
import type { Trial } from "./trial.ts";
import { answer, Work } from "./work.ts";

/** A server keeps up to four shells ready, each with five descriptors and up to eight processes. */
const SPARE_DESCRIPTORS = 20;
const SPARE_PROCESSES = 32;
/** The heap grows in steps before it is collected. */
const SPARE_MEMORY_MB = 60;

/** Many servers and calls at once. The state after a quarter of the calls is what the end is compared with. */
export async function load(trial: Trial): Promise<void> {
  const { servers, width, calls } = trial.sizes;
  const work = new Work(trial);
  const agents = await Promise.all(Array.from({ length: servers }, () => trial.connect({ human: answer })));
  const unaudited = new Map<string, number>();
  const tally = (key: string, by: number): unknown => unaudited.set(key, (unaudited.get(key) ?? 0) + by);

  // A task's calls go to any server, as when one starts a job and another reads it.
  const call: Agent["call"] = (tool, args) => {
    const agent = trial.pick(agents);
    tally(`${tool} on ${agent.pid}`, 1);
    return agent.call(tool, args);
  };
  async function workUntil(total: number): Promise<void> {
    const worker = async (): Promise<void> => {
      while ((trial.report.counts.calls ?? 0) < total) await work.next(call);
    };
    await Promise.all(Array.from({ length: width }, worker));
  }

  await work.each(call);
  await workUntil(calls / 4);
  await sleep(500);
  const pids = [...agents.map(({ pid }) => pid), ...trial.world.brokers()];
  const gauges = [
    ...pids.flatMap((pid) => [
      { name: "descriptors", read: () => descriptors(pid), slack: SPARE_DESCRIPTORS },
      { name: "memory in MB", read: () => memoryMb(pid, "VmRSS"), slack: SPARE_MEMORY_MB },
    ]),
    { name: "processes", read: () => processesOf(trial.world).length, slack: SPARE_PROCESSES * servers },
  ].map((gauge) => ({ ...gauge, warm: gauge.read() }));
  await workUntil(calls);
  await sleep(500);
  for (const { name, read, slack, warm } of gauges) {
    await trial.eventually(
      () => read() <= warm + slack,
      () => `${name} grew from ${warm} to ${read()}`,
    );
    trial.count(`${name}, warm`, warm);
    trial.count(`${name}, at the end`, read());
  }

  work.verify();
  const { state } = trial.world;
  const logs = readdirSync(state).filter((name) => /^audit.*\.jsonl$/.test(name));
  for (const line of logs.flatMap((name) => readFileSync(`${state}/${name}`, "utf8").trimEnd().split("\n"))) {
    const { tool, session } = JSON.parse(line);
    if (session) tally(`${tool} on ${Number.parseInt(session, 10)}`, -1);
  }
  for (const [key, missing] of unaudited) trial.check(missing === 0, `${key}: calls less audit records is ${missing}`);
}
