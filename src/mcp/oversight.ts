import { outputsOf } from "../gate/commands/needs/outputs.ts";
import type { RunEffect } from "../gate/effects.ts";
import type { RunPlan } from "../gate/judgement.ts";
import { acceptWrite, beginGuard, checkGuard } from "../sandbox/guard/guard.ts";
import { describeSetAside } from "../sandbox/guard/tell.ts";
import { ensureOwnFolders } from "../sandbox/shields.ts";
import { openJobs } from "../shell/list.ts";
import type { Oversight, OversightHooks } from "../shell/oversight.ts";
import { describeError } from "../state/errors.ts";
import { withLock } from "../state/lock.ts";
import type { Reply } from "../tools/reply.ts";
import { releaseOrphans } from "../undo/orphans.ts";
import { beginChange, type ChangeSource, finishChange, recordWrite } from "../undo/record.ts";
import type { ResolvedPath } from "../view/resolve.ts";
import { isShadowed } from "../view/scratch.ts";
import type { View } from "../view/view.ts";
import type { ServerSession } from "./scope.ts";

let tidied = false;

/** Clears up after killed servers, before this one's first snapshot. */
function tidyOnce(): void {
  if (tidied) return;
  tidied = true;
  try {
    releaseOrphans(() => openJobs().flatMap(({ job }) => job.oversight.change ?? []));
  } catch {
    // The snapshot that follows reports a state folder that cannot be used.
  }
}

/** Without a `source`, the human has agreed to go on with no snapshot. */
export async function beginOversight(
  { cwd }: RunEffect,
  { place, readOnly }: RunPlan,
  view: View,
  source: ChangeSource | undefined,
): Promise<Oversight> {
  if (readOnly) return {};
  if (view.confined && (place === "host" || place === "git-remote")) await checkRunningJobs();
  tidyOnce();
  // Made before the snapshot, or they would be listed as the command's work.
  ensureOwnFolders(view);
  const change = source && (await beginChange({ ...source, hostCwd: place === "host" ? cwd.real : undefined }));
  try {
    return { change, guard: await beginGuard(view, place) };
  } catch (error) {
    await oversightHooks.onExit({ change }, { unattended: false });
    throw error;
  }
}

/** What a job has planted since its guard last looked must be gone before a command runs unconfined. */
async function checkRunningJobs(): Promise<void> {
  for (const { job } of openJobs()) {
    if (job.oversight.guard) await checkGuard(job.oversight.guard, { final: false, urgent: true });
  }
}

/** Adds what the guards of running jobs have set aside since this server's last reply. */
export function withSetAside(reply: Reply, session: ServerSession): Reply {
  const now = Date.now();
  const fresh = describeSetAside(session.kept?.facts.view.writable ?? [], session.toldUntil);
  const shown = reply.fields?.set_aside ?? fresh;
  if (!fresh || fresh === shown) session.toldUntil = now + 1;
  return fresh ? { ...reply, fields: { ...reply.fields, set_aside: shown } } : reply;
}

function jobOutputs(): string[] {
  return openJobs().flatMap(({ job }) => outputsOf(job));
}

export const oversightHooks: OversightHooks = {
  async onTick({ guard }): Promise<void> {
    if (guard) await checkGuard(guard, { final: false }).catch(() => {});
  },

  /** The guard goes first, so that a change set never holds, and undo never brings back, what was set aside. */
  async onExit({ change, guard }, ending): Promise<Record<string, string>> {
    const guarded = guard
      ? await checkGuard(guard, { final: true }).catch((error: unknown) => ({
          unchecked: `protected files could not be checked; tell the user. ${describeError(error)}`,
        }))
      : undefined;
    const finished = change
      ? await finishChange(change, { ...ending, jobOutputs }).catch((error: unknown) => ({
          fields: { not_undoable: `what this changed was not recorded. ${describeError(error)}` },
        }))
      : undefined;
    return { ...finished?.fields, ...guarded };
  },
};

/** Runs a file tool's write under the file's lock, so that parallel edits all land and each is its own change set. */
export function overseeWrite(
  target: ResolvedPath,
  view: View,
  source: ChangeSource | undefined,
  write: () => Reply | Promise<Reply>,
): Promise<Reply> {
  return withLock(`file:${target.real}`, async () => {
    let reply: Reply = {};
    const act = async (): Promise<Buffer | undefined> => {
      reply = await write();
      await acceptWrite(view, target.real);
      return reply.written;
    };
    const change = source && !isShadowed(target) ? await recordWrite(source, target.real, act) : void (await act());
    return { ...reply, fields: { ...reply.fields, ...change } };
  });
}
