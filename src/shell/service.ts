import { readFileSync } from "node:fs";
import { handle, type Service } from "../broker/method.ts";
import { writeAtomic } from "../state/atomic.ts";
import { loadConfig } from "../state/config.ts";
import { ignoring } from "../state/errors.ts";
import { statePath } from "../state/folders.ts";
import { isAlive, thisProcess } from "../state/process.ts";
import { UNWRITABLE } from "./folder.ts";
import type { OversightHooks } from "./oversight.ts";
import { pruneJobs } from "./prune.ts";
import { sweepJobs } from "./sweep.ts";
import { inspectJob, TICK_MS, watchJobs } from "./watch.ts";

/** Names the broker that was last asked to watch. It alone stays for the jobs, so that an older build's can go. */
const onDutyFile: string = statePath("job-index", "broker");

function onDuty(): string | undefined {
  return ignoring([...UNWRITABLE, "ENOTDIR", "EISDIR"], () => readFileSync(onDutyFile, "latin1"));
}

function takeDuty(): void {
  if (onDuty() !== thisProcess()) ignoring(UNWRITABLE, () => writeAtomic(onDutyFile, thisProcess()));
}

function isRelieved(): boolean {
  const broker = onDuty();
  return broker !== undefined && broker !== thisProcess() && /^\d+-/.test(broker) && isAlive(broker);
}

/** Watches the jobs whose server has gone. All that it knows is on disk, so a new broker carries on from an old one. */
export function shellService(hooks: OversightHooks): Service {
  const inspecting = new Set<string>();
  let running = 0;
  let sweeping: Promise<null> | undefined;

  async function sweep(): Promise<null> {
    const found = await sweepJobs(hooks).catch(() => ({ running: 0, orphans: [] }));
    running = found.running;
    for (const job of found.orphans.filter(({ id }) => !inspecting.has(id))) {
      inspecting.add(job.id);
      void Promise.allSettled([inspectJob(job, hooks)]).then(() => inspecting.delete(job.id));
    }
    sweeping = undefined;
    return null;
  }

  function tick(): Promise<null> {
    sweeping ??= sweep();
    return sweeping;
  }

  const ticker = setInterval(tick, TICK_MS).unref();
  // A process that makes one call and exits, as `handrail call` does, never gets to prune.
  const prune = async (): Promise<void> => pruneJobs(loadConfig().jobs);
  setTimeout(() => prune().catch(() => {}), 5 * TICK_MS).unref();
  return {
    handlers: [
      handle(watchJobs, () => {
        takeDuty();
        return tick();
      }),
    ],
    busy: () => (running > 0 && !isRelieved()) || sweeping !== undefined,
    close: () => clearInterval(ticker),
  };
}
