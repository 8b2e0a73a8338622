import { randomUUID } from "node:crypto";
import { chmodSync, copyFileSync, readdirSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import * as z from "zod";
import { writeAtomic } from "../../state/atomic.ts";
import { errno, ignoring } from "../../state/errors.ts";
import { ensureStateFolder, statePath } from "../../state/folders.ts";
import { readRecord } from "../../state/records.ts";
import { removeFile } from "../../state/remove.ts";
import { entryAt, followLinks, isInside } from "../../view/paths.ts";
import { type PinnedFolder, pinFolder } from "../../view/pin.ts";
import { readSmallFile } from "../small-file.ts";
import { digest, keepCopy, readCopy, type Version, versionAt, versionSchema } from "./store.ts";
import { noteAgreed } from "./verdicts.ts";

const heldFolder: string = statePath("guard", "held");

const heldSchema = z.object({
  path: z.string(),
  at: z.number(),
  version: versionSchema,
  /** For a git config: only these settings were taken out. */
  settings: z.string().optional(),
});
export type Held = z.infer<typeof heldSchema>;

interface Content extends Pick<Version, "kind" | "mode"> {
  data: Buffer;
}

/** A held file with the exact bytes that putting it back writes. */
export interface Proposal {
  held: Held;
  content: Content;
  current: Buffer | undefined;
}

const idOf = ({ path, version }: Held): string => digest(path + version.hash).slice(0, 24);

/** Takes a file out of its place and keeps it for good, leaving `replacement` or nothing. */
export function setAside(held: Held, replacement: Content | undefined): void {
  const kept = join(ensureStateFolder("guard", "held"), idOf(held));
  inFolderOf(held.path, (folder, name) => {
    const data = held.version.kind === "other" ? undefined : readCopy(held.version.hash);
    if (data) writeAtomic(kept, data);
    else if (entryAt(folder.at(name))?.isFile()) move(folder.at(name), kept);
    writeAtomic(`${kept}.json`, JSON.stringify(held));
    if (replacement) replace(folder, name, replacement);
    else removeFile(folder.at(name));
  });
}

/** What was set aside in these folders at or after `since`: for each path, the latest. A damaged note hides no other. */
export function heldIn(folders: string[], since = 0): Held[] {
  // A file system's clock may run a tick behind.
  if ((entryAt(heldFolder)?.mtimeMs ?? -Infinity) < since - 2000) return [];
  const records = readdirSync(heldFolder)
    .filter((name) => name.endsWith(".json"))
    .flatMap((name) => readRecord(join(heldFolder, name), heldSchema.nullable(), null) ?? [])
    .filter(({ path, at }) => at >= since && folders.some((open) => isInside(path, open)))
    .sort((a, b) => a.at - b.at);
  return [...new Map(records.map((held) => [held.path, held])).values()].sort((a, b) => (a.path < b.path ? -1 : 1));
}

export function propose(held: Held): Proposal | undefined {
  const current = readSmallFile(held.path);
  const data = held.settings
    ? Buffer.concat([
        current ?? Buffer.alloc(0),
        Buffer.from(current?.at(-1) === 10 ? "" : "\n"),
        Buffer.from(held.settings),
      ])
    : readSmallFile(`${followLinks(heldFolder).path}/${idOf(held)}`);
  return data && held.version.kind !== "other" ? { held, current, content: { ...held.version, data } } : undefined;
}

/** For a proposal that the human has agreed to. */
export function putBack({ held, content }: Proposal): void {
  const agreed = { ...held.version, hash: keepCopy(content.data) };
  noteAgreed(held.path, agreed, versionAt(held.path));
  pinFolder(dirname(held.path), { create: true }).close();
  inFolderOf(held.path, (folder, name) => replace(folder, name, content));
  for (const suffix of [".json", ""]) removeFile(join(heldFolder, idOf(held) + suffix));
}

/** For a file that is too large or too locked to have been copied. */
function move(from: string, to: string): void {
  try {
    renameSync(from, to);
  } catch (error) {
    if (errno(error) !== "EXDEV") throw error;
    chmodSync(from, 0o600);
    copyFileSync(from, to);
  }
}

function replace(folder: PinnedFolder, name: string, { kind, mode, data }: Content): void {
  const draft = folder.at(`.handrail-${randomUUID()}`);
  try {
    if (kind === "link") symlinkSync(data, draft);
    else writeFileSync(draft, data, { mode, flag: "wx" });
    renameSync(draft, folder.at(name));
  } finally {
    removeFile(draft);
  }
}

/** A command may have locked the folder to keep its file there. */
function inFolderOf(path: string, action: (folder: PinnedFolder, name: string) => void): void {
  const attempt = (): void => {
    const folder = pinFolder(dirname(path));
    try {
      action(folder, basename(path));
    } finally {
      folder.close();
    }
  };
  try {
    attempt();
  } catch (error) {
    const found = entryAt(dirname(path));
    if (errno(error) !== "EACCES" || !found?.isDirectory()) throw error;
    ignoring(["EPERM"], () => chmodSync(dirname(path), (found.mode & 0o7777) | 0o700));
    attempt();
  }
}
