import { join } from "node:path";
import type { Worker } from "node:worker_threads";
import { distFolder } from "../state/install.ts";
import { STAMP, type Stamp, withStamps } from "../state/stamps.ts";
import type { FolderIndex, Node } from "./folder-index.ts";
import { byPath } from "./names.ts";
import type { Pace } from "./pace.ts";
import { CHUNK, type SharedPass, takeChunk } from "./shared-pass.ts";

/** Below this many entries a second thread is not worth its memory. */
const SHARED_FROM = 2000;
const WORKER_IDLE_MS = 300_000;

/** The entries whose paths the worker has. Each bears this roster as its mark. */
interface Roster {
  nodes: Node[];
  stamps: Float64Array;
}

const ownStamp = new Float64Array(STAMP);
let helper: { worker: Worker; idle: NodeJS.Timeout; rosters: Map<string, Roster> } | undefined;

/** The paths that may have changed: one `lstat` each, and nothing else. A folder whose times stand is not listed. */
export function findSuspects(index: FolderIndex, pace: Pace): Promise<string[]> {
  return withStamps(index.root, (stamp) => checkAll(index, stamp, pace));
}

async function checkAll(index: FolderIndex, stamp: Stamp, pace: Pace): Promise<string[]> {
  const suspects: string[] = [];
  const roster = index.nodes.size < SHARED_FROM ? undefined : await checkShared(index, suspects, stamp, pace);
  let unlisted = 0;
  for (const node of index.nodes.values()) {
    if (roster && node.roster === roster) continue;
    if (!stands(node, stamp)) suspects.push(node.path);
    if (++unlisted % CHUNK === 0 && pace.due()) await pace.rest();
  }
  const departed = (roster?.nodes.length ?? 0) + unlisted - index.nodes.size;
  if (unlisted > index.nodes.size / 10 || departed > CHUNK) helper?.rosters.delete(index.id);
  return suspects;
}

function stands(node: Node, stamp: Stamp): boolean {
  if (node.ctime !== 0) stamp(node.system, ownStamp, 0);
  return standsByStamp(node, ownStamp, 0);
}

function standsByStamp({ entry, ctime }: Node, stamps: Float64Array, at: number): boolean {
  const sameFile = stamps[at + 1] === entry.ino && stamps[at + 2] === entry.size && stamps[at + 3] === entry.mtime;
  return ctime !== 0 && stamps[at] === ctime && sameFile;
}

/** Never waits for the worker: a chunk that it has not finished is done here, so a slow or dead one costs nothing. */
async function checkShared(index: FolderIndex, suspects: string[], stamp: Stamp, pace: Pace): Promise<Roster> {
  const { roster, pass } = await startPass(index);
  const unchecked = new Set(pass.progress.subarray(1).keys());
  const check = (chunk: number): void => {
    const stamped = Atomics.load(pass.progress, 1 + chunk) === 1;
    let at = chunk * CHUNK * STAMP;
    for (const node of roster.nodes.slice(chunk * CHUNK, (chunk + 1) * CHUNK)) {
      if (!(stamped ? standsByStamp(node, pass.stamps, at) : stands(node, stamp))) suspects.push(node.path);
      at += STAMP;
    }
    unchecked.delete(chunk);
  };
  for (let chunk = takeChunk(pass); chunk !== undefined; chunk = takeChunk(pass)) {
    check(chunk);
    if (pace.due()) await pace.rest();
  }
  for (const chunk of unchecked) {
    check(chunk);
    if (pace.due()) await pace.rest();
  }
  return roster;
}

async function startPass(index: FolderIndex): Promise<{ roster: Roster; pass: SharedPass }> {
  const { Worker } = await import("node:worker_threads");
  if (!helper) {
    const worker = new Worker(join(distFolder, "lstat.worker.cjs")).on("error", () => {});
    worker.unref();
    const stop = (): void => {
      helper = undefined;
      void worker.terminate();
    };
    helper = { worker, idle: setTimeout(stop, WORKER_IDLE_MS).unref(), rosters: new Map() };
  }
  helper.idle.refresh();
  const known = helper.rosters.get(index.id);
  const roster = known ?? enrol(index);
  helper.rosters.set(index.id, roster);
  const progress = new Int32Array(new SharedArrayBuffer(4 * (1 + Math.ceil(roster.nodes.length / CHUNK))));
  const paths = known ? undefined : roster.nodes.map((node) => node.system);
  const pass: SharedPass = { key: index.id, root: index.root, paths, progress, stamps: roster.stamps };
  helper.worker.postMessage(pass);
  return { roster, pass };
}

function enrol(index: FolderIndex): Roster {
  // Neighbours share their folders, which the kernel then has at hand.
  const nodes = [...index.nodes.values()].sort(byPath);
  const roster = { nodes, stamps: new Float64Array(new SharedArrayBuffer(8 * STAMP * nodes.length)) };
  for (const node of nodes) node.roster = roster;
  return roster;
}
