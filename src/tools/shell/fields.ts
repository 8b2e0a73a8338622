import { readLine } from "../../gate/commands/line/read.ts";
import { explainOutput } from "../../sandbox/launch.ts";
import type { JobState } from "../../shell/list.ts";
import { formatBytes } from "../../state/text.ts";
import type { Call } from "../define.ts";
import type { Reply } from "../reply.ts";

const EXPLAINED_CHARACTERS = 4000;

/** How a job ended, and what its closing hooks found. */
export function outcomeFields({ job, exitCode, signal, ending }: JobState): Reply["fields"] {
  return {
    exit_code: exitCode,
    signal,
    timed_out: ending?.stopped === "timeout",
    stopped:
      ending?.stopped === "log_limit" &&
      `its output passed the limit of ${formatBytes(job.maxLogBytes)}. Print less, or redirect it to a file.`,
    hung_up: ending?.stopped === "hangup" && "its terminal closed, because Handrail's helper process ended.",
    exit_unknown: ending && exitCode === undefined && "it was killed from outside, or the computer restarted.",
    output_lost: ending?.outputLost && "some output could not be stored. Check for a full disk.",
    ...ending?.fields,
  };
}

/** Where the sandbox caused a failure, fields that say so. */
export async function sandboxFields(
  { job, exitCode }: JobState,
  outputs: string[],
  call: Call,
): Promise<Reply["fields"]> {
  if (!job.sandboxed) return {};
  return explainOutput(outputs.map((text) => text.slice(-EXPLAINED_CHARACTERS)).join("\n"), {
    view: call.view,
    cwd: lastFolder(job),
    readOnly: job.readOnly,
    sessionId: job.server ?? job.watcher,
    startedAt: job.startedAt,
    failed: exitCode !== undefined && exitCode !== 0,
  });
}

/** Where the line's last command ran, which is where the relative paths in a complaint most likely start. */
function lastFolder({ command, cwd }: JobState["job"]): string {
  const line = /\bcd\s/.test(command) ? readLine({ command, cwd, shell: "bash", env: {} }) : undefined;
  return line?.calls.findLast(({ name }) => name !== "cd")?.cwd ?? cwd;
}
