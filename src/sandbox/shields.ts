import { mkdirSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { entryAt, tryFollow } from "../view/paths.ts";
import { PROTECTED_FILES, SETTINGS_FOLDERS } from "../view/protected.ts";
import { OWN_DATA } from "../view/seals.ts";
import type { View } from "../view/view.ts";
import { zoneAt } from "../view/zones.ts";
import { StampCache } from "./guard/stamp.ts";
import type { LaunchRequest } from "./launch.ts";

const WORKTREE_NAMES: string[] = [...PROTECTED_FILES, ...Object.keys(SETTINGS_FOLDERS), ".githooks"];
const presentAtTop = new StampCache<string[]>();

/** A protected file or folder that a command gets read-only. */
export interface Shield {
  path: string;
  /** Changes when the host puts another file in its place, which ends the protection. */
  identity: string;
}

/**
 * The protected paths at the top of each writable folder. The guard covers the rest, and what tools rewrite
 * in their normal work: `.git/config`, `.husky`, and the tracked files that a line of git commands checks out.
 */
export function findShields(view: View, place: LaunchRequest["place"]): Shield[] {
  const shields: Shield[] = [];
  const add = (path: string, found: Stats | undefined = entryAt(path)): void => {
    if (found && isMountable(found)) shields.push({ path, identity: identityOf(found) });
  };
  for (const folder of view.writable) {
    const git = folder.endsWith("/.git") ? folder : `${folder}/.git`;
    const found = entryAt(git);
    if (found?.isDirectory()) add(`${git}/hooks`);
    else if (found) add(git, found);
    if (place === "sandbox") for (const path of protectedAtTop(folder)) add(path);
  }
  for (const path of view.startupFiles) if (tryFollow(path) === path) add(path);
  return shields;
}

function protectedAtTop(folder: string): string[] {
  const found = entryAt(folder);
  const look = (): string[] => WORKTREE_NAMES.map((name) => `${folder}/${name}`).filter(entryAt);
  return found ? presentAtTop.get(folder, found, look) : [];
}

/** Only what exists can be covered, and a command must not be the one to create Handrail's config folder. */
export function ensureOwnFolders({ zones }: View): void {
  for (const { path, seal } of zones) {
    const around = seal === OWN_DATA ? zoneAt(zones, dirname(path)) : undefined;
    if (around?.access === "write" && !around.real && !entryAt(path)) mkdirSync(path, { recursive: true, mode: 0o700 });
  }
}

/** An inode's number alone is given out again as soon as its file is deleted. */
export function identityOf(found: Stats): string {
  return `${found.dev}.${found.ino}.${found.birthtimeMs}`;
}

export function isMountable(found: Stats): boolean {
  return (found.isDirectory() || found.isFile()) && mayRead(found);
}

function mayRead({ mode, uid }: Stats): boolean {
  return (mode & (uid === process.getuid?.() ? 0o400 : 0o044)) !== 0;
}
