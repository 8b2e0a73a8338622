import { lstatSync, readlinkSync, type Stats } from "node:fs";
import { dirname } from "node:path";
import { HandrailError, ignoring } from "../state/errors.ts";

const MAX_LINKS = 40;

/** The errors of a path that leads nowhere that this user can look. */
export const UNREACHABLE: readonly string[] = ["ENOENT", "ENOTDIR", "EACCES", "EPERM", "ELOOP", "ENAMETOOLONG"];

/** Whether `path` is `folder` or lies under it. Both are absolute and normalised. */
export function isInside(path: string, folder: string): boolean {
  return path.startsWith(folder) && (path.length === folder.length || path[folder.length] === "/" || folder === "/");
}

/** One spelling for all the names that a Mac's disk takes for the same. */
export function foldName(path: string): string {
  return process.platform === "darwin" ? path.normalize("NFD").toUpperCase().toLowerCase() : path;
}

/** What is at the path itself, or undefined where nothing can be seen there. */
export function entryAt(path: string): Stats | undefined {
  return ignoring(UNREACHABLE, () => lstatSync(path, { throwIfNoEntry: false }));
}

/** The folders above `path` that lie strictly inside `top`, outermost first. */
export function foldersBetween(top: string, path: string): string[] {
  const parent = dirname(path);
  return parent.length > top.length ? [...foldersBetween(top, parent), parent] : [];
}

export interface Link {
  path: string;
  target: string;
}

/**
 * Follows an absolute path as the kernel would, dangling symlinks too, and names the links on the way.
 * `locate` says where on the host a path is kept.
 */
export function followLinks(
  start: string,
  locate: (path: string) => string = (path) => path,
): { path: string; links: Link[] } {
  const links: Link[] = [];
  const rest = start.split("/").reverse();
  let path = "";
  for (let name = rest.pop(); name !== undefined; name = rest.pop()) {
    if (name === "" || name === ".") continue;
    const next = name === ".." ? path.slice(0, Math.max(path.lastIndexOf("/"), 0)) : `${path}/${name}`;
    const real = locate(next || "/");
    const target = entryAt(real)?.isSymbolicLink() && ignoring(["ENOENT", "EINVAL"], () => readlinkSync(real));
    if (!target) {
      path = next;
      continue;
    }
    if (links.push({ path: next, target }) > MAX_LINKS) {
      throw new HandrailError("INVALID_ARGUMENT", `Symbolic links form a loop: ${start}. Check the path.`);
    }
    if (target.startsWith("/")) path = "";
    rest.push(...target.split("/").reverse());
  }
  return { path: path || "/", links };
}

/** The real path, or undefined where symlinks form a loop. */
export function tryFollow(path: string): string | undefined {
  try {
    return followLinks(path).path;
  } catch {
    return undefined;
  }
}

/** The deepest folder that holds all of these absolute paths, with its closing slash. */
export function sharedFolder(paths: string[]): string {
  let folder = dirname(paths[0] ?? "/");
  for (const path of paths) while (!isInside(path, folder)) folder = dirname(folder);
  return folder === "/" ? folder : `${folder}/`;
}
