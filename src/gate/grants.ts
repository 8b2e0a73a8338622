import { statSync } from "node:fs";
import { basename, resolve } from "node:path";
import * as z from "zod";
import { writeAtomic } from "../state/atomic.ts";
import { editConfig } from "../state/config.ts";
import type { Config } from "../state/config-schema.ts";
import { ensureStateFolder, expandHome, statePath } from "../state/folders.ts";
import { withLock } from "../state/lock.ts";
import { type Grant, grantSchema } from "../state/policy.ts";
import { isAlive } from "../state/process.ts";
import { listRecords, readRecord } from "../state/records.ts";
import { removeFile } from "../state/remove.ts";
import { watchedFile } from "../state/watched.ts";

/** A server's short grants stay on disk this long after it exits, for the jobs that it left running. */
const KEEP_AFTER_EXIT_MS = 30 * 24 * 3600 * 1000;

const fileSchema = z.object({ grants: z.array(grantSchema) });
const NONE: Grant[] = [];
const readers = new Map<string, () => Grant[]>();

const fileOf = (sessionId: string): string => statePath("sessions", `${basename(sessionId)}.json`);

/** The grants that last until this server exits. The same array comes back until they change. */
export function shortGrants(sessionId: string): Grant[] {
  return (readers.get(sessionId) ?? watchGrants(sessionId))();
}

function watchGrants(sessionId: string): () => Grant[] {
  const file = fileOf(sessionId);
  const read = watchedFile(file, () => readRecord(file, fileSchema)?.grants ?? NONE);
  readers.set(sessionId, read);
  return read;
}

export function savedGrants(config: Config): Grant[] {
  return [...config.grants.map(normalised), ...config.app_whitelist.map((id): Grant => ({ kind: "app", id }))];
}

/** Every grant that some running server has. */
export function listGrants(config: Config): { grant: Grant; lasts: "always" | "until its server exits" }[] {
  const short = sessionIds().filter(isAlive).flatMap(shortGrants);
  return [
    ...savedGrants(config).map((grant) => ({ grant, lasts: "always" as const })),
    ...short.filter(isFirst).map((grant) => ({ grant, lasts: "until its server exits" as const })),
  ];
}

/** The word by which a grant is named to revoke it: its path, host, app or kind. */
export function grantName(grant: Grant): string {
  if (grant.kind === "folder") return grant.path;
  if (grant.kind === "host") return grant.host;
  return grant.kind === "app" ? grant.id : grant.kind;
}

export function grantsNamed(name: string, config: Config): Grant[] {
  const wanted = /^[~/]/.test(name) ? resolve(expandHome(name)) : name;
  return listGrants(config).flatMap(({ grant }) => (grantName(grant) === wanted ? [grant] : []));
}

export async function addShortGrants(sessionId: string, grants: Grant[]): Promise<void> {
  if (grants.length === 0) return;
  await changeShortGrants(sessionId, (held) => [...held, ...grants].filter(isFirst));
  for (const id of sessionIds()) {
    const age = Date.now() - (statSync(fileOf(id), { throwIfNoEntry: false })?.mtimeMs ?? 0);
    if (age > KEEP_AFTER_EXIT_MS && !isAlive(id)) removeFile(fileOf(id));
  }
}

export function saveGrant(grant: Grant): Promise<void> {
  return editConfig((config) => {
    if (grant.kind === "app") {
      config.remove("app_whitelist", (id) => id === grant.id);
      config.add("app_whitelist", grant.id);
    } else {
      config.remove("grants", (saved) => same(saved, grant));
      config.add("grants", grant);
    }
  });
}

/** Takes it from the config and from every server. */
export async function revokeGrant(grant: Grant): Promise<void> {
  for (const id of sessionIds()) await changeShortGrants(id, (held) => held.filter((other) => !same(other, grant)));
  await editConfig((config) => {
    config.remove("grants", (saved) => same(saved, grant));
    config.remove("app_whitelist", (id) => same({ kind: "app", id }, grant));
  });
}

function changeShortGrants(sessionId: string, change: (held: Grant[]) => Grant[]): Promise<void> {
  return withLock(fileOf(sessionId), () => {
    const held = readRecord(fileOf(sessionId), fileSchema)?.grants ?? [];
    const grants = change(held);
    if (grants.length === held.length) return;
    ensureStateFolder("sessions");
    writeAtomic(fileOf(sessionId), JSON.stringify({ grants }));
  });
}

function sessionIds(): string[] {
  const files = listRecords(statePath("sessions"));
  return files.filter((file) => file.endsWith(".json")).map((file) => basename(file, ".json"));
}

function normalised(grant: Grant): Grant {
  return grant.kind === "folder" ? { ...grant, path: resolve(expandHome(grant.path)) } : grant;
}

function same(one: Grant, other: Grant): boolean {
  const key = (grant: Grant): string => JSON.stringify(Object.entries(normalised(grant)).sort());
  return key(one) === key(other);
}

function isFirst(grant: Grant, index: number, all: Grant[]): boolean {
  return all.findIndex((other) => same(other, grant)) === index;
}
