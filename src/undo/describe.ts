import { dirname } from "node:path";
import { isInside, sharedFolder } from "../view/paths.ts";
import type { Step } from "./change-log.ts";
import { repositoryOf } from "./coverage.ts";
import { type Entry, sameContent, sameInode, sameWork, skipReasons } from "./entry.ts";
import { isKept } from "./objects.ts";

const LISTED = 20;

export function shownPath(path: string, base: string): string {
  return base !== "/" && path !== base && isInside(path, base) ? path.slice(base.length + 1) : path;
}

export function shortList(items: string[], most: number = LISTED): string {
  const more = items.length - most;
  return items.slice(0, most).join(", ") + (more > 0 ? `, and ${more.toLocaleString("en-US")} more` : "");
}

/** As `shortList`, for the items of `changeItems`. It says in which folders the rest are. */
export function shortChanges(items: string[]): string {
  const places = new Map<string, number>();
  const rest = items.slice(LISTED);
  // Paths outside the first workspace are told apart only after the folder that they share.
  const shared = sharedFolder(
    rest.filter((item) => item[2] === "/").map((item) => item.slice(2).split(" -> ")[0] ?? ""),
  );
  for (const item of rest) {
    const [letter, start] = [item[0], item[2] === "/" ? shared : ""];
    const folder = start + (/^(?:(?! -> )[^/])+\//s.exec(item.slice(2 + start.length))?.[0] ?? "") || "./";
    const place = `${letter} in ${folder}`;
    places.set(place, (places.get(place) ?? 0) + 1);
  }
  const largest = [...places].sort((a, b) => b[1] - a[1]).map(([place, paths]) => `${paths} ${place}`);
  return shortList(items) + (places.size > 0 ? ` (${shortList(largest, 8)})` : "");
}

/** False for a step that only goes along with others: a folder's time, or the coming of a skipped folder. */
export function matters({ before, after }: Step): boolean {
  if (after?.skip === "rebuildable" && (!before || before.skip === "rebuildable")) return false;
  return before?.kind !== "folder" || !sameWork(before, after);
}

/** The steps that put something where it was not, by the inode that they put there. */
function arrivals(steps: Step[]): (entry: Entry) => Step | undefined {
  const byInode = new Map(steps.map((step) => [step.after?.ino, step]));
  return (entry) => {
    const step = byInode.get(entry.ino);
    if (!step?.after || !sameInode(entry, step.after) || !sameContent(entry, step.after)) return undefined;
    return step.before && sameInode(step.before, step.after) ? undefined : step;
  };
}

/** The ends of the moves that replaced nothing. */
export function movedPaths(steps: Step[]): Set<string> {
  const arrivalOf = arrivals(steps);
  return new Set(
    steps.flatMap(({ path, before, after }) => {
      const arrival = before && !after ? arrivalOf(before) : undefined;
      return arrival ? (arrival.before ? [path] : [path, arrival.path]) : [];
    }),
  );
}

/** A job's set has several steps for a path that other calls changed between them. */
function firstToLast(steps: Step[]): Step[] {
  const net = new Map<string, Step>();
  for (const step of steps) net.set(step.path, { ...step, before: (net.get(step.path) ?? step).before });
  return [...net.values()];
}

/** `A path`, `M path`, `D path` or `R from -> to`. A repository's own files are one item, and come last. */
export function changeItems(all: Step[], base: string): string[] {
  const steps = firstToLast(all);
  const shown = steps.filter(matters);
  const arrivalOf = arrivals(steps);
  const moves = new Map(shown.map((step) => [step.path, step.before ? arrivalOf(step.before)?.path : undefined]));
  const arrived = new Set(moves.values());
  const parents = new Set(shown.map((step) => dirname(step.path)));
  const items = new Set<string>();
  const repositories = new Map<string, string>();
  for (const { path, before, after } of shown) {
    const letter = before ? (after ? "M" : "D") : "A";
    const to = moves.get(path);
    const isFolder = (after ?? before)?.kind === "folder";
    const name = shownPath(path, base) + (isFolder ? "/" : "");
    const repository = repositoryOf(path);
    if (repository && (repository !== path || isFolder)) {
      // Without its HEAD a folder is no repository, though the sandbox may have kept its hooks from being deleted.
      if (path === `${repository}/HEAD` && letter !== "M") repositories.set(repository, letter);
      else if (!repositories.has(repository)) repositories.set(repository, repository === path ? letter : "M");
    } else if (to) {
      const withParent = moves.get(dirname(path)) === dirname(to);
      if (!withParent) items.add(`R ${name} -> ${shownPath(to, base)}${isFolder ? "/" : ""}`);
    } else if (!arrived.has(path) && !(isFolder && letter !== "M" && parents.has(path))) {
      items.add(`${letter} ${name}`);
    }
  }
  return [...items, ...[...repositories].map(([path, letter]) => `${letter} ${shownPath(path, base)}/`)];
}

/** What these steps touched that undo cannot put back, each with the reason. */
export function uncoveredItems(steps: Step[], base: string): string[] {
  if (!steps.some(({ before, after }) => before?.skip || after?.skip || before?.kind === "special")) return [];
  const arrivalOf = arrivals(steps);
  const moved = new Set(steps.map(({ before }) => before && arrivalOf(before)));
  return steps.flatMap((step) => {
    const { path, before, after } = step;
    const gone = before && !sameContent(before, after) && !arrivalOf(before);
    if (gone && before.kind === "special") return [`${shownPath(path, base)} (a pipe, socket or device)`];
    const lost = gone && !(before.kind === "file" && before.skip && isKept(before)) ? before.skip : undefined;
    const skip = lost ?? (after?.kind === "folder" && !moved.has(step) ? after.skip : undefined);
    return skip && skip !== "hidden" ? [`${shownPath(path, base)} (${skipReasons[skip]})`] : [];
  });
}

/** The reply's fields. `id` is missing where nothing that undo covers has changed. */
export function changeFields(
  set: { id?: number; steps: Step[]; base: string },
  alsoUncovered: string[] = [],
): Record<string, string> {
  const uncovered = [...alsoUncovered, ...uncoveredItems(set.steps, set.base)];
  return {
    ...(set.id ? { change_id: String(set.id), changed: shortChanges(changeItems(set.steps, set.base)) } : {}),
    ...(uncovered.length > 0 ? { not_covered: shortList(uncovered, 8) } : {}),
  };
}

/** Where the relative paths among these items start. Nothing where all lie elsewhere, and are absolute. */
export function placeOf(items: string[], base: string): string[] {
  return items.length > 0 && items.every((item) => item[2] === "/") ? [] : [`in ${base}`];
}
