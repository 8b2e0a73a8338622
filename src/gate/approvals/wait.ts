import { setTimeout as sleep } from "node:timers/promises";
import { HandrailError } from "../../state/errors.ts";
import { handrailCommand } from "../../state/programs.ts";
import { answerAsHuman, type Channel } from "./answer.ts";
import { showDialog } from "./dialog.ts";
import { type Approval, answerTo, type Choice, type Status, statusOf } from "./store.ts";

const POLL_MS = 25;

/** The client's own way to ask its user. */
export interface Form {
  channel: Channel;
  /** Undefined where nobody answered. `signal` aborts when the form is no longer needed. */
  ask(approval: Approval, signal: AbortSignal): Promise<Choice | undefined>;
}

interface Waiter {
  form: Form | undefined;
  signal: AbortSignal;
  msLeft(): number;
}

/** Asks by the client's form, else by a dialog. Returns once any channel has answered, time is up, or no prompt is showing. */
export async function putToHuman(approval: Approval, waiter: Waiter): Promise<void> {
  if (statusOf(approval) !== "waiting") return;
  const finished = new AbortController();
  let prompting = true;
  const prompt = async (): Promise<void> => {
    const choice = await waiter.form?.ask(approval, finished.signal).catch(() => undefined);
    if (statusOf(approval) !== "waiting") return;
    if (choice && waiter.form) await answerAsHuman(approval.id, choice, waiter.form.channel);
    else if (!waiter.signal.aborted) await showDialog(approval);
  };
  let failure: unknown;
  const prompted = prompt()
    .catch((error: unknown) => {
      failure = error;
    })
    .finally(() => {
      prompting = false;
    });
  try {
    while (prompting && statusOf(approval) === "waiting" && waiter.msLeft() > 0) {
      await Promise.race([prompted, sleep(POLL_MS)]);
      waiter.signal.throwIfAborted();
    }
  } finally {
    finished.abort();
  }
  if (failure && statusOf(approval) === "waiting") throw failure;
}

/** Waits for the process that claimed an approval to finish with it. */
export async function whileRunning(approval: Approval, waiter: Omit<Waiter, "form">): Promise<void> {
  while (statusOf(approval) === "running" && waiter.msLeft() > 0) {
    await sleep(POLL_MS);
    waiter.signal.throwIfAborted();
  }
}

/** Why an approval gives no result. */
export function unusable(approval: Approval, status: Status): HandrailError {
  const { id, asks } = approval;
  if (status === "waiting") {
    return new HandrailError(
      "APPROVAL_PENDING",
      `This needs the user's approval. ${asks
        .slice(0, 5)
        .map((ask) => ask.reason)
        .join(" ")} ` +
        `Ask them to run \`${handrailCommand("approve", id)}\` or answer its dialog, then call approve_command, ` +
        `which otherwise prompts them again.\ncommandId: ${id}`,
    );
  }
  if (status === "denied") {
    const { by, reason } = answerTo(id) ?? {};
    const who = by?.startsWith("human") ? "The user denied this" : "This request was withdrawn";
    return new HandrailError(
      "DENIED",
      `${who}${reason ? ` (${reason})` : ""}. Do not try to get around it; ask them what they want.`,
    );
  }
  if (status === "expired") {
    return new HandrailError(
      "NOT_FOUND",
      `Request ${id} expired after 15 minutes, and did not run. Make the call again.`,
    );
  }
  if (status === "running") {
    return new HandrailError(
      "APPROVAL_PENDING",
      `It is approved and still running. Call approve_command again.\ncommandId: ${id}`,
    );
  }
  return new HandrailError(
    "OUTCOME_UNKNOWN",
    `Request ${id} was approved and started, but its server ended before it recorded a result. It will not run again. ` +
      "Check what happened with list_background and list_changes.",
  );
}
