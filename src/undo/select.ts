import { HandrailError } from "../state/errors.ts";
import { isInside } from "../view/paths.ts";
import { type ChangeSet, changesAfter, requireChange } from "./change-log.ts";
import { repositoryOf } from "./coverage.ts";
import { matters } from "./describe.ts";
import { type Entry, identical, sameWork } from "./entry.ts";
import { stagesSame } from "./git.ts";
import { ancestors, byPath } from "./names.ts";
import { type PlacedStep, stepsByPath } from "./overlap.ts";

export interface UndoRequest {
  id: number;
  /** Also takes back every later set. */
  since?: boolean;
  /** Real paths. Only what is at or under them is taken back. */
  paths?: string[];
}

/** What the chosen sets did to one path, all in all. */
export interface NetStep {
  path: string;
  before: Entry | null;
  after: Entry | null;
  /** Something else changed the path between two of the steps. */
  interleaved: boolean;
  /** A kill cut the write short, so `after` is not known. */
  openEnded: boolean;
}

export interface Selection {
  /** Newest first. */
  sets: ChangeSet[];
  /** Parents before their children. */
  steps: NetStep[];
  whole: boolean;
  base: string;
}

/** An id as the agent or the human gave it. */
export function parseId(given: string | number): number {
  if (/^[1-9]\d{0,14}$/.test(String(given))) return Number(given);
  throw new HandrailError("INVALID_ARGUMENT", "A change's id is a whole number from 1. List the changes to find it.");
}

/** Reads only the record of changes, not the folders. */
export function select({ id, since, paths }: UndoRequest): Selection {
  const oldest = requireChange(id);
  const sets = [...(since ? changesAfter(id) : []), oldest];
  const all = [...stepsByPath(sets)]
    .map(([path, steps]) => netStep(path, steps))
    .filter((step) => step.openEnded || !identical(step.before, step.after))
    .sort(byPath);
  const steps = paths ? narrow(all, paths, id) : all;
  return { sets, steps, whole: steps.filter(matters).length === all.filter(matters).length, base: oldest.base };
}

function netStep(path: string, steps: PlacedStep[]): NetStep {
  const before = steps[0]?.before ?? null;
  const net: NetStep = { path, before, after: before, interleaved: false, openEnded: false };
  for (const step of steps) {
    // Two servers can record one change each at the same moment, so a step may also repeat the last.
    const follows = [step.before, step.after].some(
      (end) => sameWork(end, net.after) || stagesSame(path, end, net.after),
    );
    const bothFolders = step.before?.kind === "folder" && net.after?.kind === "folder";
    if (!follows && !bothFolders && !net.openEnded) net.interleaved = true;
    net.openEnded = step.set.state === "writing";
    net.after = step.after;
  }
  return net;
}

function narrow(all: NetStep[], paths: string[], id: number): NetStep[] {
  const unknown = paths.find((path) => !all.some((step) => isInside(step.path, path)));
  if (unknown) throw new HandrailError("NOT_FOUND", `Change ${id} did not touch ${unknown}. List it to see its paths.`);
  // Half of a repository's files would not be a repository.
  const scopes = paths.map((path) => repositoryOf(path) ?? path);
  const inScope = (step: NetStep): boolean => scopes.some((scope) => isInside(step.path, scope));
  // What has no copy can only come back by a move, which has two ends.
  const uncopied = new Set(
    all.filter(inScope).flatMap(({ before, after }) => [before, after].map((end) => end?.skip && end.ino)),
  );
  for (const step of all)
    if ([step.before, step.after].some((end) => end && uncopied.has(end.ino))) scopes.push(step.path);
  const above = new Set(scopes.flatMap((scope) => [...ancestors(scope)]));
  const isNeededParent = ({ path, before, after }: NetStep): boolean =>
    above.has(path) && before?.kind === "folder" && after?.kind !== "folder";
  return all.filter((step) => inScope(step) || isNeededParent(step));
}

/** Tracks which sets are taken back. Feed it sets from the newest on. */
export function undoneTracker(): (set: ChangeSet) => number | undefined {
  const undoneBy = new Map<number, number>();
  return (set) => {
    const by = undoneBy.get(set.id);
    if (by === undefined && set.state === "done") for (const id of set.undoes ?? []) undoneBy.set(id, set.id);
    return by;
  };
}

/** The newest set that still stands and is no undo, so that undoing again and again steps back. */
export function lastUndoable(session?: { id: string; started: number }): number {
  const undoneBy = undoneTracker();
  const passed = new Set<number | undefined>();
  for (const set of changesAfter(0)) {
    if (session && set.ended < session.started) break;
    if (passed.add(set.passes).has(set.id)) continue;
    if (!undoneBy(set) && !set.undoes && (!session || set.session === session.id)) return set.id;
  }
  const whose = session ? "This server has made no change that is" : "No change is";
  throw new HandrailError("NOT_FOUND", `${whose} left to undo. List the changes, and give an id.`);
}
