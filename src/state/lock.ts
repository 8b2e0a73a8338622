import { hash } from "node:crypto";
import { linkSync, readlinkSync, symlinkSync, unlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { errno, HandrailError, ignoring } from "./errors.ts";
import { ensureStateFolder, statePath } from "./folders.ts";
import { isAlive, thisProcess } from "./process.ts";
import { listRecords } from "./records.ts";

const locksFolder: string = statePath("locks");
const HOLDER = "holder-";
const queues = new Map<string, Promise<unknown>>();

/**
 * Runs `action` while no other call, in this process or another, holds `name`. It is not re-entrant.
 * A lock is a symlink that names its holder, so one left by a killed process is taken over at once;
 * the lock libraries can only wait for such a lock to grow old.
 */
export function withLock<T>(name: string, action: () => T | Promise<T>, waitMs = 30_000): Promise<T> {
  const earlier = queues.get(name);
  const hold = async (): Promise<T> => {
    const path = `${locksFolder}/${hash("sha1", name)}`;
    if (earlier || !tryLock(path)) await lockInTurn(path, name, waitMs);
    try {
      return await action();
    } finally {
      unlock(path);
    }
  };
  const turn = earlier?.then(hold, hold) ?? hold();
  queues.set(name, turn);
  return turn.finally(() => {
    if (queues.get(name) === turn) queues.delete(name);
  });
}

/**
 * Whoever holds the second lock is next. Without it a process with a queue of its own would take the lock again
 * the moment it let go, and starve the others.
 */
async function lockInTurn(path: string, name: string, waitMs: number): Promise<void> {
  const start = Date.now();
  async function take(wanted: string): Promise<void> {
    while (!tryLock(wanted)) {
      const waited = Date.now() - start;
      if (waited > waitMs) {
        throw new HandrailError("TIMEOUT", `Another Handrail process is still working on ${name}. Try again.`);
      }
      await sleep(waited > 2000 ? 50 : 1 + Math.random() * 4);
    }
  }
  const next = `${path}.next`;
  await take(next);
  await take(path).finally(() => unlock(next));
}

function unlock(path: string): void {
  ignoring(["ENOENT"], () => unlinkSync(path));
}

function tryLock(path: string): boolean {
  try {
    // A second name for one symlink takes a fifth of the time of a new one. On macOS `link` would follow it.
    if (process.platform === "linux") linkSync(holderLink(), path);
    else symlinkSync(thisProcess(), path);
    return true;
  } catch (error) {
    if (errno(error) === "ENOENT") prepareFolder();
    else if (errno(error) !== "EEXIST") throw error;
    else if (!clearAbandoned(path)) return false;
    return tryLock(path);
  }
}

function holderLink(): string {
  return `${locksFolder}/${HOLDER}${thisProcess()}`;
}

/** Makes this process's symlink, and clears away those of processes that have ended. */
function prepareFolder(): void {
  ensureStateFolder("locks");
  const ended = listRecords(locksFolder).filter(
    (name) => name.startsWith(HOLDER) && !isAlive(name.slice(HOLDER.length)),
  );
  for (const name of ended) unlock(`${locksFolder}/${name}`);
  ignoring(["EEXIST"], () => symlinkSync(thisProcess(), holderLink()));
}

function clearAbandoned(path: string): boolean {
  const holderOf = (): string | undefined => ignoring(["ENOENT"], () => readlinkSync(path));
  const holder = holderOf();
  if (holder === undefined) return true;
  // Clearing takes a lock of its own: two waiters must not both clear, or the second removes the first's new lock.
  if (isAlive(holder) || !tryLock(`${path}+`)) return false;
  if (holderOf() === holder) unlinkSync(path);
  unlinkSync(`${path}+`);
  return true;
}
