import { realpathSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { HandrailError, ignoring } from "../state/errors.ts";
import { expandHome, homeFolder } from "../state/folders.ts";
import { entryAt, followLinks, isInside, UNREACHABLE } from "./paths.ts";
import { whyProtected } from "./protected.ts";
import { ensureScratch } from "./scratch.ts";
import type { View } from "./view.ts";
import { type Access, hostPath, zoneAt } from "./zones.ts";

const MAX_PATH = 4096;

export interface ResolvedPath {
  /** Absolute, as the agent and its commands know it, with every symlink followed (a dangling one too). */
  path: string;
  /** Where that is on the host. It differs from `path` under the private /tmp. */
  real: string;
  /** A protected file in a writable folder is `read`. */
  access: Access;
}

/** The path need not exist. `~` expands, and a relative path starts at `cwd`. */
export function resolvePath(view: View, input: string, cwd: string): ResolvedPath {
  if (input.includes("\0") || input.length > MAX_PATH) {
    throw new HandrailError("INVALID_ARGUMENT", `A path holds no NUL and at most ${MAX_PATH} characters. Check it.`);
  }
  const expanded = expandHome(input);
  const path = follow(view, expanded.startsWith("/") ? expanded : expanded === "." ? cwd : `${cwd}/${expanded}`);
  const real = hostPath(view.zones, path);
  if (real !== path) ensureScratch(view);
  return { path, real, access: accessTo(view, path) };
}

/** What the agent may do at a path that is already resolved. */
export function accessTo(view: View, path: string): Access {
  if (!view.confined) return "write";
  const zone = zoneAt(view.zones, path);
  if (zone?.access !== "write") return zone?.access ?? "none";
  if (zone.scratch || !whyProtected(path, view.startupFiles)) return "write";
  // As a file, `.git` points git elsewhere. As a folder, only some of its entries matter.
  return path.endsWith("/.git") && entryAt(path)?.isDirectory() ? "write" : "read";
}

/** For a file of the host, whose /tmp is not the agent's. Replacing a symlink on the way does as much as writing it. */
export function agentCanChange(view: View, file: string): boolean {
  const { path, links } = followLinks(file);
  return [path, ...links.map((link) => link.path)].some(
    (each) => hostPath(view.zones, each) === each && accessTo(view, each) === "write",
  );
}

/** The hidden paths that lie inside a resolved folder. Whatever walks the folder must leave them out. */
export function hiddenUnder(view: View, folder: string): string[] {
  return view.zones.filter((zone) => zone.access === "none" && isInside(zone.path, folder)).map((zone) => zone.path);
}

/** What undo covers, what it leaves out of that, and where its paths start: as a command's do. */
export function undoScope({ view }: { view: View }): { folders: string[]; hidden: string[]; base: string } {
  const hidden = view.secret.filter((path) => view.writable.some((folder) => isInside(path, folder)));
  return { folders: view.writable, hidden, base: view.workspaces[0] ?? followLinks(homeFolder).path };
}

function follow(view: View, absolute: string): string {
  const locate = (path: string): string => hostPath(view.zones, path);
  const onHost = (path: string): string | undefined =>
    locate(path) === path ? ignoring(UNREACHABLE, () => realpathSync.native(path)) : undefined;
  // Looking for a missing file's real path would throw, which takes as long as writing the file.
  const isNew = !entryAt(absolute) && resolve(absolute) === absolute && locate(absolute) === absolute;
  const existing = isNew ? dirname(absolute) : absolute;
  if (onHost(existing) === existing) return absolute;
  const { path } = followLinks(absolute, locate);
  if (process.platform !== "darwin") return path;
  // The disk ignores case, and only the system knows how the part that exists is spelled.
  for (let end = path.length; end > 0; end = path.lastIndexOf("/", end - 1)) {
    const spelled = onHost(path.slice(0, end));
    if (spelled) return spelled + path.slice(end);
  }
  return path;
}
