import { accessSync, constants } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { formatBytes } from "../state/text.ts";
import { isInside } from "../view/paths.ts";
import { ALWAYS_COPIED_BYTES, folderBudget, hiddenIn, isGitPack, MB, outermost } from "./coverage.ts";
import { skipReasons } from "./entry.ts";
import { loadedIndexes } from "./folder-index.ts";
import { ancestors, childPath, isUnreadable, listNames, statOf, toSystem, unlessGone } from "./names.ts";
import { canLink } from "./objects.ts";
import { Pace } from "./pace.ts";
import { isRebuildable } from "./rebuildable.ts";
import type { ChangeSource } from "./record.ts";

let slice: Pace | undefined;

/** A glob makes many small walks, so all that run in one turn of the event loop share its time. */
function isSliceUsed(): boolean {
  if (slice) return slice.due();
  slice = new Pace();
  setImmediate(() => (slice = undefined));
  return false;
}

/** Why undo could not bring back what is now at this real path or under it. Undefined where it could, or need not. */
export async function whyUncovered(
  real: string,
  source: Pick<ChangeSource, "config" | "folders" | "hidden">,
  among: (relative: string) => boolean = () => true,
): Promise<string | undefined> {
  if (isSliceUsed()) await nextTurn();
  const isMeant = (path: string): boolean => isInside(real, path) || among(path.slice(real.length + 1));
  const limits = source.config.undo;
  const root = outermost(source.folders).find((folder) => isInside(real, folder));
  let at = real;
  try {
    if (!statOf(real)) return undefined;
    if (!root) return `${real} is outside the folders that undo covers`;
    const secret = hiddenIn([root], source.hidden).find(
      (path) => (isInside(path, real) || isInside(real, path)) && isMeant(path) && statOf(path),
    );
    if (secret) return `${secret} is never copied`;
    const skipped = (folder: string): boolean => folder !== root && isInside(folder, root) && isRebuildable(folder);
    if ([...ancestors(real)].some(skipped)) return undefined;
    const known = loadedIndexes.get(root)?.nodes;
    const waiting = [real];
    let [files, bytes] = [0, 0];
    let atRisk: string | undefined;
    for (let path = waiting.pop(); path !== undefined; path = waiting.pop()) {
      if (isSliceUsed()) await nextTurn();
      at = path;
      const stat = statOf(path);
      if (++files > limits.max_files) return `${real} holds more files than undo.max_files`;
      if (stat?.isDirectory() && !skipped(path)) {
        if (known?.get(path)?.entry.skip === "rebuildable" && isMeant(path))
          return `${path} was taken for rebuildable, and not copied`;
        for (const name of unlessGone(() => listNames(at)) ?? []) waiting.push(childPath(path, name));
      }
      if (!stat?.isFile() || !isMeant(path) || (isGitPack(path) && canLink(stat))) continue;
      if (stat.size > limits.max_file_mb * MB) return `${path} is ${formatBytes(stat.size)}, ${skipReasons.large}`;
      const entry = known?.get(path)?.entry;
      if (!entry?.hash) unlessGone(() => accessSync(toSystem(at), constants.R_OK));
      bytes += stat.size;
      if (stat.size > ALWAYS_COPIED_BYTES) atRisk = path;
      if (atRisk && (entry?.skip === "budget" || bytes > folderBudget(limits)))
        return `${atRisk} is not copied: ${skipReasons.budget}`;
    }
    return undefined;
  } catch (error) {
    if (isUnreadable(error)) return `${at} is unreadable`;
    throw error;
  }
}

/** Whether a snapshot may have left files uncopied for their folder's size, which `whyUncovered` only knows after it. */
export function isNearBudget({ folders, config: { undo: limits } }: Pick<ChangeSource, "config" | "folders">): boolean {
  const room = folderBudget(limits) - limits.max_file_mb * MB;
  return folders.some((folder) => (loadedIndexes.get(folder)?.keptBytes ?? 0) > room);
}
