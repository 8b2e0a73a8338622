import type { Config } from "../state/config-schema.ts";
import { HandrailError, toHandrailError } from "../state/errors.ts";
import { auditFolder, configFolder, stateFolder } from "../state/folders.ts";
import { followLinks, isInside } from "../view/paths.ts";

export type Limits = Config["undo"];

export const MB: number = 1 << 20;

/** Files up to this size are copied even past their folder's budget. */
export const ALWAYS_COPIED_BYTES: number = 64 << 10;

export const SUMMARY_CHARACTERS = 300;

/** The `.git` folder, or bare `NAME.git`, that is this path or holds it. */
export function repositoryOf(path: string): string | undefined {
  return (
    /^.*?\/\.git(?=\/|$)/s.exec(path)?.[0] ??
    /^.*?\.git(?=\/(objects|refs|logs|HEAD|packed-refs)(\/|$))/s.exec(path)?.[0]
  );
}

export function isGitObject(path: string): boolean {
  return /\.git\/(modules\/((?!\/refs\/).)+\/)?objects(\/|$)/s.test(path);
}

/** Git never rewrites a pack, so a hard link keeps one of any size. */
export function isGitPack(path: string): boolean {
  return isGitObject(path) && /\/pack\/[^/]+$/.test(path);
}

/** One folder's copies may take half of the store, which leaves the rest for what changes. */
export function folderBudget(limits: Limits): number {
  return (limits.max_total_mb * MB) / 2;
}

/** The folders that no other of them holds. */
export function outermost(folders: string[]): string[] {
  return [...new Set(folders)].filter(
    (folder) => !folders.some((other) => other !== folder && isInside(folder, other)),
  );
}

let own: string[] | undefined;

/** Real paths of Handrail's own folders, which hold the agent's private /tmp too. */
export function ownFolders(): string[] {
  own ??= [stateFolder, configFolder, auditFolder].map((folder) => followLinks(folder).path);
  return own;
}

/** What is never copied out of these folders: what the view hides, Handrail's own files, and the kernel's. */
export function hiddenIn(roots: string[], hidden: string[] = []): string[] {
  return [...hidden, ...ownFolders(), "/proc", "/sys", "/dev"].filter((path) =>
    roots.some((root) => isInside(path, root)),
  );
}

export function snapshotFailure(error: unknown): HandrailError {
  return new HandrailError("SNAPSHOT_FAILED", `Undo could not take its snapshot. ${toHandrailError(error).message}`);
}
