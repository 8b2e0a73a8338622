import { basename, dirname } from "node:path";
import { homeFolder } from "../state/folders.ts";
import { entryAt, followLinks, isInside } from "../view/paths.ts";
import { whyProtected } from "../view/protected.ts";
import { isShadowed } from "../view/scratch.ts";
import { OWN_DATA } from "../view/seals.ts";
import { type Zone, zoneAt } from "../view/zones.ts";
import type { PathEffect } from "./effects.ts";
import type { Facts, Judgement } from "./judgement.ts";

/** A grant of one of these would open far more than one file needs. */
const CROWDED =
  /^(\/(private\/)?(tmp|var|var\/tmp|etc|run|mnt|media|Volumes)|.*\/(\.config|\.local|\.local\/share|Library))$/;

/** `byCommand` is for a path that a command names: the new folder around it that the line makes, or else true. */
export function judgePath(
  { kind, target }: PathEffect,
  { view }: Pick<Facts, "view">,
  byCommand: boolean | string = false,
): Judgement {
  const { path, access } = target;
  const write = kind !== "read";
  if (!write && isShadowed(target)) {
    return askFor(path, false, `${path} is in the computer's /tmp, and the agent has a /tmp of its own.`);
  }
  if (access === "write" || (access === "read" && !write)) return { asks: [] };

  const zone = zoneAt(view.zones, path);
  if (zone?.seal && !zone.liftable) return { asks: [], refusal: { code: "FORBIDDEN", message: refusal(path, zone) } };
  if (zone?.seal) return askFor(zone.path, write, `${zone.path} is ${zone.seal}.`);
  const what = write && whyProtected(path, view.startupFiles);
  const given = zone?.access === "write";
  // A yes to one protected file must not open the folder around it.
  if (what && (given || !entryAt(path)?.isDirectory())) {
    return { asks: [{ reason: `${path} is ${what}: what it holds can later run outside the sandbox.` }] };
  }
  const reason = `${path} is outside the folders that the agent may ${write ? "write" : "read"}.`;
  if (typeof byCommand === "string") return askFor(byCommand, write, reason);
  if (!write || !byCommand) return askFor(narrowest(path), write, reason);
  const folder = nearestFolder(path);
  // A yes that looks like one to a single file must not give away the home folder unnoticed.
  const isWide = folder !== path && isInside(followLinks(homeFolder).path, folder);
  const warning = ` A command can only change it with ALL of ${folder}. To give less, deny this and name a folder to work in.`;
  return askFor(folder, write, isWide ? reason + warning : reason);
}

function askFor(path: string, write: boolean, reason: string): Judgement {
  return { asks: [{ reason, grant: { kind: "folder", path, write } }] };
}

function refusal(path: string, zone: Zone): string {
  const state = zone.access === "none" ? "stays hidden" : "stays read-only";
  const next =
    zone.seal === OWN_DATA || zone.access === "read"
      ? "Only the user can change it; rules and grants are asked for with the policy tools."
      : "If the task needs it, ask the user, or run one command with sandbox: false, which asks them.";
  return `${path} ${path === zone.path ? "is" : "lies in"} ${zone.seal}, and ${state} whatever is granted. ${next}`;
}

/** A folder itself, or a file's folder. A file in a folder such as home is granted alone. */
function narrowest(path: string): string {
  if (entryAt(path)?.isDirectory() || basename(path) === "") return path;
  const folder = dirname(path);
  return isInside(followLinks(homeFolder).path, folder) || CROWDED.test(folder) ? path : folder;
}

/** The outermost folder that making this one creates, short of one that apps will fill. Undefined where it exists. */
export function newFolderFor(path: string): string | undefined {
  if (entryAt(path) || CROWDED.test(path)) return undefined;
  return newFolderFor(dirname(path)) ?? path;
}

/** A command can only create, rename or remove a file where the folder that holds it is mounted. */
function nearestFolder(path: string): string {
  return path === "/" || entryAt(path)?.isDirectory() ? path : nearestFolder(dirname(path));
}
