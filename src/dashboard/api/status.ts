import { statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { pendingApprovals } from "../../gate/approvals/store.ts";
import { type Latch, setStop, stopLatch } from "../../gate/stop.ts";
import { fileSize, idsIn, indexFolders } from "../../shell/record.ts";
import { auditFiles, auditHuman } from "../../state/audit.ts";
import { homeFolder } from "../../state/folders.ts";
import { handrailCommand } from "../../state/programs.ts";
import { changePath, lastId } from "../../undo/change-log.ts";
import { method } from "./method.ts";

const LOOK_EVERY_MS = 150;

/** Short, since a browser has six connections for all tabs and a stop must not queue behind them. */
const HOLD_MS = 1500;

const program = handrailCommand();

export interface Status {
  pending: string[];
  running: string[];
  stopped: Latch | undefined;
  /** The agent has driven a browser that signed in, so nothing can be allowed or undone here. */
  exposed: boolean;
  home: string;
  /** What to type to run this install. */
  program: string;
  /** Each differs whenever its view's contents do. */
  stamps: Record<"timeline" | "jobs" | "changes", string>;
}

export const statusMethods = {
  /** Answers once the status differs from `seen`, its JSON. A hidden tab's timers are throttled, but not its requests. */
  status: method({ seen: z.string() }, async ({ seen }, { isExposed }): Promise<Status> => {
    for (const until = performance.now() + HOLD_MS; ; await sleep(LOOK_EVERY_MS)) {
      const status = currentStatus(isExposed());
      if (JSON.stringify(status) !== seen || performance.now() > until) return status;
    }
  }),

  stop: method({}, () => {
    setStop("the user");
    auditHuman("stop", "dashboard");
  }),
};

/** Its cost does not grow with the number of old jobs, changes or records. */
function currentStatus(exposed: boolean): Status {
  const running = idsIn(indexFolders.open).filter((id) => fileSize(id, "job.json") > 0);
  return {
    pending: pendingApprovals().map(({ id }) => id),
    running,
    stopped: stopLatch(),
    exposed,
    program,
    home: homeFolder,
    stamps: {
      timeline: auditFiles.slice(0, 2).map(stampOf).join(),
      jobs: `${stampOf(indexFolders.open)} ${running.length}`,
      changes: stampOf(changePath(lastId())),
    },
  };
}

function stampOf(path: string): string {
  const found = statSync(path, { throwIfNoEntry: false });
  return found ? `${found.ino}-${found.size}-${found.mtimeMs}` : "";
}
