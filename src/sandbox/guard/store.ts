import { createHash } from "node:crypto";
import { readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { writeAtomic } from "../../state/atomic.ts";
import { ignoring } from "../../state/errors.ts";
import { ensureStateFolder, statePath } from "../../state/folders.ts";
import { listRecords } from "../../state/records.ts";
import { removeFile } from "../../state/remove.ts";
import { entryAt } from "../../view/paths.ts";
import { readSmallFile } from "../small-file.ts";
import { StampCache } from "./stamp.ts";

const DAY_MS = 86_400_000;
const KEEP_MS = 90 * DAY_MS;

export const versionSchema = z.object({
  /** `other` is unreadable, very large or not a plain file. */
  kind: z.enum(["file", "link", "other"]),
  /** Of the bytes, or of the link's target. */
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  mode: z.number(),
});
export type Version = z.infer<typeof versionSchema>;

const versions = new StampCache<Version>();
let tidiedAt = 0;

export function digest(data: string | Buffer): string {
  return createHash("sha256").update(data).digest("hex");
}

/** Keeps bytes under their hash. */
export function keepCopy(data: string | Buffer): string {
  const hash = digest(data);
  writeAtomic(join(ensureStateFolder("guard", "copies"), hash), data);
  return hash;
}

/** A damaged copy counts as missing: it must never be put in the place of the user's file. */
export function readCopy(hash: string): Buffer | undefined {
  const data = ignoring(["ENOENT"], () => readFileSync(statePath("guard", "copies", hash)));
  return data && digest(data) === hash ? data : undefined;
}

/** What is at a real path now, with a copy kept. Undefined for nothing, or a folder. */
export function versionAt(path: string): Version | undefined {
  const found = entryAt(path);
  if (!found || found.isDirectory()) return undefined;
  return versions.get(path, found, () => {
    const link = found.isSymbolicLink();
    const data = link ? ignoring(["ENOENT", "EINVAL"], () => readlinkSync(path, "buffer")) : readSmallFile(path);
    const mode = found.mode & 0o777;
    if (!data) return { kind: "other", hash: digest(`${found.ino} ${found.ctimeMs}`), mode };
    return { kind: link ? "link" : "file", hash: keepCopy(data), mode };
  });
}

/** A hook starts to run when it gets the execute bit. */
export function isSame(a: Version | undefined, b: Version | undefined): boolean {
  return a?.kind === b?.kind && a?.hash === b?.hash && ((a?.mode ?? 0) & 0o100) === ((b?.mode ?? 0) & 0o100);
}

/** Once a day, drops old copies. True where it did: whatever is still in use must then be kept again. */
export function tidyCopies(): boolean {
  if (Date.now() - tidiedAt < DAY_MS) return false;
  tidiedAt = Date.now();
  versions.clear();
  const folder = statePath("guard", "copies");
  for (const name of listRecords(folder)) {
    if (tidiedAt - (entryAt(join(folder, name))?.mtimeMs ?? tidiedAt) > KEEP_MS) removeFile(join(folder, name));
  }
  return true;
}
