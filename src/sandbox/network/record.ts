import { randomUUID } from "node:crypto";
import { readdirSync, renameSync } from "node:fs";
import * as z from "zod";
import { writeAtomic } from "../../state/atomic.ts";
import { ignoring } from "../../state/errors.ts";
import { ensureStateFolder, statePath } from "../../state/folders.ts";
import { isAlive, thisProcess } from "../../state/process.ts";
import { readRecord } from "../../state/records.ts";
import { removeFile } from "../../state/remove.ts";
import { memberSchema } from "./protocol.ts";

const recordSchema = z.object({
  key: z.string(),
  proxyPort: z.int().min(0).max(65_535),
  namespace: z.object({ user: z.string(), net: z.string() }).optional(),
  members: z.array(memberSchema.extend({ token: z.string().min(32) })),
});

/** What another broker needs to give running jobs their network back. */
export type NetworkRecord = z.infer<typeof recordSchema>;

/** A record's name starts with the identity of the broker that serves it. */
export function newRecordFile(): string {
  return statePath("network", `${thisProcess()}_${randomUUID()}.json`);
}

export function saveRecord(file: string, record: NetworkRecord): void {
  ensureStateFolder("network");
  writeAtomic(file, JSON.stringify(record));
}

function recordNames(): string[] {
  const names = ignoring(["ENOENT", "ENOTDIR", "EACCES"], () => readdirSync(statePath("network"))) ?? [];
  return names.filter((name) => name.endsWith(".json"));
}

export function anyNetworkExists(): boolean {
  return recordNames().length > 0;
}

function readNetwork(file: string): NetworkRecord | undefined {
  return readRecord(file, recordSchema.nullable(), null) ?? undefined;
}

/** The networks that are not this broker's, as after an upgrade. */
export function othersRecords(): NetworkRecord[] {
  const names = recordNames().filter((name) => !name.startsWith(`${thisProcess()}_`));
  return names.flatMap((name) => readNetwork(statePath("network", name)) ?? []);
}

/** Takes the records of brokers that have gone. Of two brokers that race for one, the one whose rename works has it. */
export function claimAbandoned(): { file: string; record: NetworkRecord }[] {
  return recordNames().flatMap((name) => {
    if (isAlive(name.slice(0, name.indexOf("_")))) return [];
    const file = newRecordFile();
    ignoring(["ENOENT"], () => renameSync(statePath("network", name), file));
    const record = readNetwork(file);
    if (!record) removeFile(file);
    return record ? [{ file, record }] : [];
  });
}
