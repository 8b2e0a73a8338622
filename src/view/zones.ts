import { foldName } from "./paths.ts";

export type Access = "none" | "read" | "write";

/** A file or folder with all that is under it. Where zones nest, the innermost decides. */
export interface Zone {
  path: string;
  access: Access;
  /** Where it is kept on the host, if not at `path`. */
  real?: string;
  /** What it is, where a grant of a folder around it gives no more than `access`. Completes "PATH is ...". */
  seal?: string;
  /** A grant that names the sealed path itself lifts the seal. */
  liftable?: boolean;
  /** A workspace or a granted folder. */
  given?: boolean;
  /** The agent's own temporary files and caches, which nothing outside runs. */
  scratch?: boolean;
}

const byFoldedPath = new WeakMap<Zone[], Map<string, Zone[]>>();

/** The innermost zone that holds the path. */
export function zoneAt(zones: Zone[], path: string): Zone | undefined {
  const known = byFoldedPath.get(zones) ?? indexZones(zones);
  for (let end = path.length; ; end = path.lastIndexOf("/", end - 1)) {
    const above = end > 0 ? path.slice(0, end) : "/";
    // Only seals ignore case: on a disk that does not, another spelling of a granted folder is another folder.
    const zone = known.get(foldName(above))?.find((each) => each.seal || each.path === above);
    if (zone || end <= 0) return zone;
  }
}

function indexZones(zones: Zone[]): Map<string, Zone[]> {
  const known = new Map<string, Zone[]>();
  for (const zone of zones) known.set(foldName(zone.path), [...(known.get(foldName(zone.path)) ?? []), zone]);
  byFoldedPath.set(zones, known);
  return known;
}

export function hostPath(zones: Zone[], path: string): string {
  const zone = zoneAt(zones, path);
  return zone?.real ? zone.real + path.slice(zone.path.length) : path;
}

/** Of zones with one path, the last is kept. */
export function innermostFirst(zones: Zone[]): Zone[] {
  return [...new Map(zones.map((zone) => [zone.path, zone])).values()].sort((a, b) => b.path.length - a.path.length);
}
