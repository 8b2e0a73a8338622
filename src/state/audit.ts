import { closeSync, fstatSync, mkdirSync, openSync, readSync, renameSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { loadConfig } from "./config.ts";
import type { Config } from "./config-schema.ts";
import { HandrailError, ignoring, toHandrailError } from "./errors.ts";
import { auditFolder, ensureStateFolder } from "./folders.ts";
import { withLock } from "./lock.ts";

const ROTATE_AT_BYTES = 16 * 1024 * 1024;
const KEPT_ROTATIONS = 4;
const MAX_BACKLOG = 10_000;

export interface AuditRecord {
  timestamp: string;
  /** A tool's name, the guard's `set_aside`, or what the human did, such as `approve` or `stop`. */
  tool: string;
  status: "ok" | "refused" | "denied" | "pending" | "cancelled" | "failed";
  /** The MCP client's name, `cli` or `dashboard`. */
  client: string;
  /** The arguments, without secrets, file contents or typed text. */
  action: Record<string, unknown>;
  /** `policy`, or `human (CHANNEL)`. */
  decided_by: string;
  session?: string;
  approval?: string;
  duration_ms?: number;
  /** `CODE: message`. */
  error?: string;
  /** Such reply fields as `exit_code`, `job_id` and `change_id`. */
  result?: Record<string, string | number | boolean>;
}

const currentFile: string = join(auditFolder, "audit.jsonl");

/** The log, then its rotations, newest first. */
export const auditFiles: string[] = [
  currentFile,
  ...Array.from({ length: KEPT_ROTATIONS }, (_, index) => join(auditFolder, `audit.${index + 1}.jsonl`)),
];

let opened: { fd: number; ino: number } | undefined;
const backlog: string[] = [];

/** Gives the cause where the record could not be written. It is then kept, and written with a later one. */
export function audit(record: Omit<AuditRecord, "timestamp">, config?: Config): string | undefined {
  if (!(config?.audit_enabled || enabled())) return undefined;
  const line = `{"timestamp":"${new Date().toISOString()}",${JSON.stringify(record).slice(1)}\n`;
  if (backlog.length < MAX_BACKLOG) backlog.push(line);
  return flush();
}

/** Records what the human did through the CLI, the dashboard, a prompt or the hotkey. */
export function auditHuman(tool: string, channel: string, action: Record<string, unknown> = {}): void {
  audit({ tool, status: "ok", client: channel, action, decided_by: `human (${channel})` });
}

/** Nothing may act while its record would be lost. */
export function assertAuditable({ audit_enabled }: Config): void {
  const fault = audit_enabled && (!opened || backlog.length > 0) ? flush() : undefined;
  if (fault)
    throw new HandrailError("STATE_UNUSABLE", `The audit log cannot be written, so nothing was done. ${fault}`);
}

function enabled(): boolean {
  try {
    return loadConfig().audit_enabled;
  } catch {
    return true;
  }
}

function flush(): string | undefined {
  try {
    const found = statSync(currentFile, { throwIfNoEntry: false });
    if (!opened || opened.ino !== found?.ino) reopen();
    for (let line = backlog[0]; opened && line !== undefined; line = backlog[0]) {
      if (writeSync(opened.fd, line) < Buffer.byteLength(line)) {
        reopen();
        throw new HandrailError("DISK_FULL", "The disk is full. Free some space, then try again.");
      }
      backlog.shift();
    }
    if (found && found.size > ROTATE_AT_BYTES) rotate().catch(() => {});
    return undefined;
  } catch (error) {
    return toHandrailError(error, currentFile).message;
  }
}

function reopen(): void {
  if (opened) closeSync(opened.fd);
  opened = undefined;
  ensureStateFolder();
  mkdirSync(auditFolder, { recursive: true, mode: 0o700 });
  const fd = openSync(currentFile, "a+", 0o600);
  const { ino, size } = fstatSync(fd);
  opened = { fd, ino };
  // A line torn by a full disk must not swallow the next record.
  const last = Buffer.alloc(1);
  if (size > 0 && readSync(fd, last, 0, 1, size - 1) === 1 && last[0] !== 10) backlog.unshift("\n");
}

function rotate(): Promise<void> {
  return withLock(currentFile, () => {
    if (statSync(currentFile).size <= ROTATE_AT_BYTES) return;
    auditFiles.reduceRight((older, newer) => {
      ignoring(["ENOENT"], () => renameSync(newer, older));
      return newer;
    });
  });
}
