import { grantFor, unlessAnswered, withdraw } from "../gate/approvals/answer.ts";
import {
  type Action,
  type Approval,
  answerTo,
  claim,
  leftOpen,
  pruneApprovals,
  readResult,
  requestApproval,
  statusOf,
} from "../gate/approvals/store.ts";
import { putToHuman, unusable, whileRunning } from "../gate/approvals/wait.ts";
import type { Ask } from "../gate/judgement.ts";
import { RESUME_ID, stopLatch, stoppedError } from "../gate/stop.ts";
import { HandrailError } from "../state/errors.ts";
import type { Control } from "./control.ts";
import type { ToolCall } from "./describe.ts";
import { AlreadyRan, outcomeSchema } from "./outcome.ts";

/** What the human has agreed to in one call. */
export interface Consent {
  sessionId: string;
  control: Control;
  /** The approvals that this call has claimed. It must store its outcome for each. */
  claimed: Approval[];
  /** The last approval that it met, for the audit log. */
  last?: Approval;
}

let pruned = false;

/** Puts an action to the human, and returns once this call alone may run it. */
export async function obtain(consent: Consent, action: Action): Promise<void> {
  const asked = Date.now();
  const approval = await requestApproval(action);
  try {
    await settle(consent, approval);
  } catch (error) {
    // The agent never learns this request's id, and it would pause the desktop after the resume.
    const abandoned = error instanceof HandrailError && error.code === "STOPPED" && approval.createdAt >= asked;
    if (abandoned) await withdraw(approval.id, "its call was stopped").catch(unlessAnswered);
    throw error;
  }
}

/** Returns true once this call has claimed the approval, and false for one that has nothing to run. */
export async function settle(consent: Consent, approval: Approval): Promise<boolean> {
  const { control } = consent;
  consent.last = approval;
  // The gate would refuse it now, and the approval must not be used up for that.
  const usable = ["waiting", "approved"].includes(statusOf(approval)) && approval.call?.args.commandId !== RESUME_ID;
  const latch = usable ? stopLatch() : undefined;
  if (latch) throw stoppedError(latch);
  if (statusOf(approval) === "waiting") control.progress("Waiting for the user's approval");
  await putToHuman(approval, { signal: control.signal, msLeft: control.msLeft, form: control.caller.form() });
  if (await tryClaim(consent, approval)) return true;
  await whileRunning(approval, control);
  const status = statusOf(approval);
  // It was approved just as the wait ended.
  if (status === "approved") return settle(consent, approval);
  if (status !== "done") throw unusable(approval, status);
  const outcome = readResult(approval.id, outcomeSchema);
  if (outcome) throw new AlreadyRan(outcome);
  return false;
}

/** The requests that earlier calls, the same as this one, have left open. */
export function requestsFor(request: ToolCall): Approval[] {
  if (!pruned) pruneApprovals();
  pruned = true;
  return leftOpen().filter((approval) => isFor(approval, request));
}

function isFor({ call }: Approval, { tool, args, cwd }: ToolCall): boolean {
  return call?.tool === tool.name && call.cwd === cwd && JSON.stringify(call.args) === JSON.stringify(args);
}

/**
 * Uses up an approval that was given for this very call after it had returned. An answer may grant so much that the
 * retry needs none, and `approve_command` would then run the action a second time.
 */
export async function claimEarlier(consent: Consent, requests: Approval[]): Promise<void> {
  const earlier = requests.find((approval) => statusOf(approval) === "approved");
  if (earlier) await settle(consent, earlier);
}

/** A call that is about to run unasked leaves no request behind by which it could run again. */
export async function retireEarlier(consent: Consent, requests: Approval[]): Promise<void> {
  for (const earlier of requests) {
    if (statusOf(earlier) === "waiting") {
      await withdraw(earlier.id, "the same call has since run, as it no longer needs approval").catch(unlessAnswered);
    }
    if (["approved", "running", "done"].includes(statusOf(earlier))) await settle(consent, earlier);
  }
}

/** Whether the human has seen this very action, and agreed to each of these asks. */
export function covers({ claimed }: Consent, asks: Ask[], detail: string): boolean {
  const agreed = claimed.flatMap((approval) =>
    approval.detail === detail && !answerTo(approval.id)?.alongWith ? approval.asks : [],
  );
  return asks.every((ask) => agreed.some(({ reason }) => reason === ask.reason));
}

async function tryClaim(consent: Consent, approval: Approval): Promise<boolean> {
  consent.control.signal.throwIfAborted();
  if (!claim(approval)) return false;
  consent.claimed.push(approval);
  consent.control.ensureTimeToAct();
  const answer = answerTo(approval.id);
  const elsewhere = approval.sessionId !== consent.sessionId && answer?.choice === "once" && !answer.alongWith;
  if (elsewhere) await grantFor(approval, consent.sessionId);
  return true;
}
