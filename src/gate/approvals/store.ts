import { createHash, randomBytes } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import * as z from "zod";
import { createAtomic, writeAtomic } from "../../state/atomic.ts";
import { HandrailError } from "../../state/errors.ts";
import { ensureStateFolder, statePath } from "../../state/folders.ts";
import { withLock } from "../../state/lock.ts";
import { grantSchema, ruleSchema } from "../../state/policy.ts";
import { isAlive, thisProcess } from "../../state/process.ts";
import { readRecord } from "../../state/records.ts";
import { removeFile } from "../../state/remove.ts";
import { watchedFile } from "../../state/watched.ts";

/*
 * An approval is up to six files, `approvals/ID.PART`. Each part but `result` is created exclusively,
 * which is what makes the first answer win and lets only one process run the action.
 */
type Part = "request" | "shown" | "offered" | "answer" | "claim" | "result";

export const LIFETIME_MS = 15 * 60 * 1000;
const KEEP_MS = 60 * 60 * 1000;
const MAX_WAITING = 20;
const MAX_UNAPPROVED = 100;

const actionSchema = z.object({
  /** The server that asked. A short answer grants to it. */
  sessionId: z.string(),
  client: z.string(),
  /** One masked line, which the agent and the audit log may see. */
  summary: z.string(),
  /** The whole action. It may quote files that the agent cannot read, so only the human sees it. */
  detail: z.string(),
  asks: z.array(z.object({ reason: z.string(), grant: grantSchema.optional(), rule: ruleSchema.optional() })),
  /** Absent for a connection that the proxy holds, where there is nothing to run. */
  call: z.object({ tool: z.string(), args: z.record(z.string(), z.unknown()), cwd: z.string() }).optional(),
});
export type Action = z.infer<typeof actionSchema>;

const approvalSchema = actionSchema.extend({ id: z.string(), digest: z.string(), createdAt: z.number() });
export type Approval = z.infer<typeof approvalSchema>;

export const choiceSchema = z.enum(["once", "always", "deny"]);
export type Choice = z.infer<typeof choiceSchema>;

const answerSchema = z.object({
  choice: choiceSchema,
  by: z.string(),
  reason: z.string().optional(),
  /** The request whose yes granted all that this one asked for. The human has not seen this action. */
  alongWith: z.string().optional(),
});
export type Answer = z.infer<typeof answerSchema>;

/** It counts as a denial, so that one damaged file neither allows its action nor holds up other calls. */
const DAMAGED_ANSWER: Answer = { choice: "deny", by: "policy", reason: "the stored answer is damaged" };

export type Status = "waiting" | "approved" | "denied" | "expired" | "running" | "done" | "lost";

const fileOf = (id: string, part: Part): string => statePath("approvals", `${id}.${part}`);
const has = (id: string, part: Part): boolean => statSync(fileOf(id, part), { throwIfNoEntry: false }) !== undefined;

/** Finds the open approval for exactly this action, or makes one. */
export function requestApproval(action: Action): Promise<Approval> {
  const { call, asks, detail, sessionId } = action;
  const digest = createHash("sha256")
    .update(JSON.stringify([call ?? sessionId, asks, detail]))
    .digest("hex");
  return withLock("approvals", () => {
    pruneApprovals();
    const open = openApprovals();
    const same = open.find((approval) => approval.digest === digest && (call || statusOf(approval) === "waiting"));
    if (same) return same;
    const refused = recentDenials(LIFETIME_MS);
    const waiting = open.filter((approval) => statusOf(approval) === "waiting").length;
    if (waiting >= MAX_WAITING || waiting + refused >= MAX_UNAPPROVED) {
      throw new HandrailError(
        "LIMIT_REACHED",
        `${waiting} requests are waiting for the user and ${refused} were denied lately, so this one was not put to them. ` +
          "Wait for their answers, or withdraw requests with deny_command.",
      );
    }
    const approval: Approval = { ...action, id: randomBytes(5).toString("hex"), digest, createdAt: Date.now() };
    ensureStateFolder("approvals");
    writeAtomic(fileOf(approval.id, "request"), JSON.stringify(approval));
    return approval;
  });
}

export function readApproval(id: string): Approval {
  const approval = /^[0-9a-f]{10}$/.test(id) ? readRecord(fileOf(id, "request"), approvalSchema) : undefined;
  if (approval) return approval;
  throw new HandrailError(
    "NOT_FOUND",
    `No request has the id ${JSON.stringify(id.slice(0, 40))}; it may have expired. List the pending ones.`,
  );
}

/** Those that wait for the human, oldest first. */
export function pendingApprovals(): Approval[] {
  return leftOpen().filter((approval) => statusOf(approval) === "waiting");
}

/** Those that were open when their folder last changed. Every call looks at these. */
export const leftOpen: () => Approval[] = watchedFile(statePath("approvals"), openApprovals);

/** Requests never change, and the waiting calls list them many times a second. */
let parsed = new Map<string, Approval | undefined>();

/** Those that wait for the human or to be collected, oldest first. */
export function openApprovals(): Approval[] {
  const files = new Set(listFiles());
  const ids = [...files].flatMap((file) => (file.endsWith(".request") ? [file.slice(0, -8)] : []));
  const read = (id: string): Approval | undefined => {
    try {
      return parsed.get(id) ?? readApproval(id);
    } catch {
      return undefined;
    }
  };
  parsed = new Map(ids.filter((id) => !files.has(`${id}.claim`)).map((id) => [id, read(id)]));
  return [...parsed.values()]
    .flatMap((approval) => (approval && ["waiting", "approved"].includes(statusOf(approval)) ? [approval] : []))
    .sort((one, other) => one.createdAt - other.createdAt);
}

export function statusOf({ id, createdAt, call }: Approval): Status {
  const answer = answerTo(id);
  if (answer?.choice === "deny") return "denied";
  if (answer && !call) return "done";
  const claimer = answer && readRecord(fileOf(id, "claim"), z.string(), "an unknown process");
  if (claimer) {
    const alive = isAlive(claimer);
    if (has(id, "result")) return "done";
    return alive ? "running" : "lost";
  }
  if (Math.abs(Date.now() - createdAt) > LIFETIME_MS) return "expired";
  return answer ? "approved" : "waiting";
}

export function answerTo(id: string): Answer | undefined {
  return has(id, "answer") ? readRecord(fileOf(id, "answer"), answerSchema, DAMAGED_ANSWER) : undefined;
}

/** False where another answer came first. */
export function storeAnswer(id: string, answer: Answer): boolean {
  return createAtomic(fileOf(id, "answer"), JSON.stringify(answer));
}

/** True for exactly one caller, who must then run the action and store its result. */
export function claim(approval: Approval): boolean {
  return statusOf(approval) === "approved" && createAtomic(fileOf(approval.id, "claim"), JSON.stringify(thisProcess()));
}

export function storeResult(id: string, result: unknown): void {
  writeAtomic(fileOf(id, "result"), JSON.stringify(result));
}

export function readResult<T>(id: string, schema: z.ZodType<T>): T | undefined {
  return readRecord(fileOf(id, "result"), schema);
}

/** True for the one process that gets to put a held connection to the human. */
export function takeShowing(id: string): boolean {
  return !has(id, "shown") && createAtomic(fileOf(id, "shown"), "");
}

export function giveUpShowing(id: string): void {
  removeFile(fileOf(id, "shown"));
}

/** The server has done what it can to show a held connection. */
export function noteOffered(id: string): void {
  createAtomic(fileOf(id, "offered"), "");
}

export function wasOffered(id: string): boolean {
  return has(id, "offered");
}

export function recentDenials(withinMs: number): number {
  const recent = listFiles().filter((file) => file.endsWith(".answer") && ageOf(file) < withinMs);
  return recent.filter((file) => answerTo(file.slice(0, -7))?.choice === "deny").length;
}

/** A request is older than its other parts, so it goes first and nothing can be claimed twice. */
export function pruneApprovals(): void {
  const requestsFirst = listFiles().sort((a, b) => Number(b.endsWith(".request")) - Number(a.endsWith(".request")));
  for (const file of requestsFirst) if (ageOf(file) > KEEP_MS) removeFile(statePath("approvals", file));
}

function listFiles(): string[] {
  const folder = statePath("approvals");
  return statSync(folder, { throwIfNoEntry: false }) ? readdirSync(folder) : [];
}

function ageOf(file: string): number {
  return Date.now() - (statSync(statePath("approvals", file), { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
}
