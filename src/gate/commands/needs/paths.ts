import { basename, dirname, join } from "node:path";
import { homeFolder } from "../../../state/folders.ts";
import { entryAt, isInside } from "../../../view/paths.ts";
import { accessTo, type ResolvedPath, resolvePath } from "../../../view/resolve.ts";
import { isShadowed } from "../../../view/scratch.ts";
import type { View } from "../../../view/view.ts";
import type { Ask, Facts, Judgement } from "../../judgement.ts";
import { judgePath, newFolderFor } from "../../paths.ts";
import { type Call, type Line, literal } from "../line/line.ts";
import type { Verdict } from "../rules/verdicts.ts";
import { expandGlob } from "./globs.ts";
import { type Use, usesOf } from "./operands.ts";
import type { Sweep } from "./sweeps.ts";

export type PlacedUse = Use & { cwd: string | undefined };

/** The sandbox has its own of these. */
const VIRTUAL = /^\/(dev|proc|sys)(\/|$)/;
const MAX_LOSSES = 5;

export function usesOfLine(line: Line): PlacedUse[] {
  const found: PlacedUse[] = line.redirects.map(({ target, cwd, mode }) => ({
    arg: target,
    cwd,
    action: mode === "append" ? "write" : mode,
  }));
  for (const call of line.calls) {
    const { program, cwd } = call;
    if (program.includes("/") && !/[$`]/.test(program)) {
      found.push({ arg: literal(program), cwd, action: "mention" });
    }
    for (const use of usesOf(call, line)) found.push({ ...use, cwd });
  }
  return found;
}

/** Asks for the hidden folders that the line works in. Home is where commands start when there is no workspace. */
export function judgeFolders(start: ResolvedPath, verdicts: Verdict[], uses: PlacedUse[], facts: Facts): Judgement[] {
  const writes = new Map([[start.path, false]]);
  for (const { call, standing } of verdicts) {
    if (call.cwd !== undefined) writes.set(call.cwd, writes.get(call.cwd) || !onlyLooks(call, standing));
  }
  // A folder that the line makes is asked for as a write, if at all.
  for (const { arg, cwd, action } of uses) {
    const made = action === "write" && writes.size > 1 ? absolute(arg.text, cwd) : undefined;
    if (made && made !== start.path) writes.delete(made);
  }
  return [...writes].flatMap(([path, write]) => {
    const target = path === start.path ? start : locate(facts.view, path);
    if (!target || !isHidden(target) || isHomeOrAbove(target, facts)) return [];
    return [judgeExisting(target, write, facts)];
  });
}

/** It exists on the computer, and a command would not find it. */
function isHidden(target: ResolvedPath): boolean {
  return target.access === "none" ? entryAt(target.real) !== undefined : isShadowed(target);
}

/** A new file may go to the agent's own /tmp. One that must exist and is only in the computer's needs a grant. */
function judgeExisting(target: ResolvedPath, write: boolean, facts: Facts): Judgement {
  if (!write || !isShadowed(target)) return judgePath({ kind: write ? "write" : "read", target }, facts, true);
  const { asks } = judgePath({ kind: "read", target }, facts);
  return { asks: asks.map((ask) => (ask.grant?.kind === "folder" ? { ...ask, grant: { ...ask.grant, write } } : ask)) };
}

function onlyLooks(call: Call, standing: Verdict["standing"]): boolean {
  return standing === "reads" || call.name === "cd";
}

function isHomeOrAbove({ path }: ResolvedPath, { view }: Facts): boolean {
  return isInside(locate(view, homeFolder)?.path ?? homeFolder, path);
}

/** Asks for the paths that the line names and the view lacks, so that hidden is not taken for missing. */
export function judgePaths(uses: PlacedUse[], facts: Facts): Judgement[] {
  const seen = new Set<string>();
  const fresh = foldersMade(uses, facts).flatMap(({ path }) => newFolderFor(path) ?? []);
  return uses.flatMap(({ arg, cwd, action, filesOnly }) => {
    const whole = arg.kind === "literal";
    const text = whole ? arg.text : arg.start.slice(0, arg.start.lastIndexOf("/") + 1);
    const path = absolute(text || (arg.kind === "glob" && action !== "mention" ? "." : ""), cwd);
    const writes = action !== "read" && action !== "mention" && action !== "enter";
    if (path === undefined || seen.has(`true${path}`) || seen.has(`${writes}${path}`)) return [];
    if (action === "mention" && !looksLikePath(text, cwd, facts)) return [];
    seen.add(`${writes}${path}`);
    const target = locate(facts.view, path, whole && (action === "move" || action === "remove"));
    if (!target || VIRTUAL.test(target.path) || (action === "mention" && !isHidden(target))) return [];
    if (action === "enter" && isHomeOrAbove(target, facts)) return [];
    // What is missing on the computer too is truly missing.
    const needsFile = !writes || action === "move" || action === "remove";
    if (needsFile && target.access !== "write" && !entryAt(target.real)) return [];
    // `mv a b` may mean `b/a`, but not where there is no such folder.
    if (filesOnly && !entryAt(dirname(target.real))) return [];
    const around = fresh.find((folder) => isInside(target.path, folder)) ?? true;
    const judged = needsFile
      ? judgeExisting(target, writes, facts)
      : judgePath({ kind: "write", target }, facts, around);
    // Only a grant changes what a command can reach. The sandbox and its guard answer for protected files.
    return [{ ...judged, asks: judged.asks.filter(({ grant }) => grant) }];
  });
}

function foldersMade(uses: PlacedUse[], { view }: Facts): ResolvedPath[] {
  return uses.flatMap(({ arg, cwd, makesFolder }) => {
    const path = makesFolder && arg.kind === "literal" ? absolute(arg.text, cwd) : undefined;
    return (path && locate(view, path)) || [];
  });
}

/** The granted folders that the line is about to make. They must exist before it can be given them. */
export function newFolders(uses: PlacedUse[], facts: Facts): string[] {
  const made = foldersMade(uses, facts);
  return facts.view.writable.filter((folder) => made.some(({ path }) => isInside(path, folder)) && !entryAt(folder));
}

function looksLikePath(text: string, cwd: string | undefined, { view }: Facts): boolean {
  if (/^\/+$/.test(text)) return false;
  return text.includes("/") || text === ".." || (cwd !== undefined && accessTo(view, cwd) === "none");
}

/**
 * Asks before the line deletes or overwrites what undo could not bring back. Folders that `asks` would grant count too,
 * which spares a second prompt, but only where the agent may read: the reason tells it what is there.
 */
export function judgeLosses(uses: Sweep[], asks: Ask[], facts: Facts): Judgement["asksAfterWalk"] {
  const losses = uses.filter(({ action }) => action === "remove" || action === "overwrite");
  if (losses.length === 0) return undefined;
  const granting = asks.flatMap(({ grant }) =>
    grant?.kind === "folder" && grant.write && accessTo(facts.view, grant.path) === "read" ? [grant.path] : [],
  );
  return () => askAboutLosses(losses, granting, facts);
}

async function askAboutLosses(uses: Sweep[], granting: string[], facts: Facts): Promise<Ask[]> {
  const covered = [...facts.view.writable, ...granting];
  const reasons = new Set<string>();
  for (const { arg, cwd, action, filesOnly, among } of uses) {
    const path = absolute(arg.text, cwd);
    if (arg.kind === "unknown" || path === undefined) continue;
    for (const match of (arg.kind === "glob" && expandGlob(path, facts.view)) || [path]) {
      const target = locate(facts.view, match, action === "remove");
      if (!target || !covered.some((folder) => isInside(target.path, folder))) continue;
      const found = entryAt(target.real);
      if (!found || (found.isDirectory() && (filesOnly || action === "overwrite"))) continue;
      const why = (await facts.whyUncovered(target.real, among, granting))?.replace(/\.$/, "");
      const verb = among ? "may delete files in" : action === "remove" ? "deletes" : "overwrites";
      if (why) reasons.add(`It ${verb} ${target.path}, which undo could not bring back: ${why}.`);
    }
  }
  const shown = [...reasons].slice(0, MAX_LOSSES);
  if (reasons.size > MAX_LOSSES) shown.push(`The same goes for ${reasons.size - MAX_LOSSES} more.`);
  return shown.map((reason) => ({ reason }));
}

/** Not normalised: `link/..` is for the resolver to follow. */
export function absolute(text: string, cwd: string | undefined): string | undefined {
  if (text === "" || text === "-" || text.length > 4096) return undefined;
  return text.startsWith("/") ? text : cwd && `${cwd}/${text}`;
}

/** Undefined where the system could not follow the path either. With `itself`, a link is not followed at the end. */
export function locate(view: View, path: string, itself = false): ResolvedPath | undefined {
  try {
    if (itself && !path.endsWith("/")) {
      const parent = resolvePath(view, dirname(path), "/");
      const [name, real] = [basename(path), join(parent.real, basename(path))];
      if (entryAt(real)?.isSymbolicLink()) return { ...parent, path: join(parent.path, name), real };
    }
    return resolvePath(view, path, "/");
  } catch {
    return undefined;
  }
}
