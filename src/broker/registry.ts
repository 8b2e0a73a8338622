import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ensureStateFolder, statePath } from "../state/folders.ts";
import { buildId } from "../state/install.ts";
import { isAlive, pidOf, thisProcess } from "../state/process.ts";
import { listRecords } from "../state/records.ts";
import { removeFile } from "../state/remove.ts";

/** Names this process in `brokers/`, and gives the file to remove when it retires. */
export function registerBroker(): string {
  const folder = ensureStateFolder("brokers");
  for (const identity of readdirSync(folder)) if (!isAlive(identity)) removeFile(join(folder, identity));
  const marker = join(folder, thisProcess());
  writeFileSync(marker, `${buildId}\n`, { mode: 0o600 });
  return marker;
}

/** Of every build. */
export function runningBrokerPids(): number[] {
  const identities = listRecords(statePath("brokers"));
  return identities.filter(isAlive).map(pidOf);
}
