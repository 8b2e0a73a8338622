import { setTimeout as sleep } from "node:timers/promises";
import { loadConfig } from "../../state/config.ts";
import { HandrailError } from "../../state/errors.ts";
import type { Grant } from "../../state/policy.ts";
import { isAlive } from "../../state/process.ts";
import { savedGrants, shortGrants } from "../grants.ts";
import { judgeHost } from "../hosts.ts";
import { stopLatch, stoppedError } from "../stop.ts";
import {
  type Approval,
  giveUpShowing,
  noteOffered,
  pendingApprovals,
  requestApproval,
  statusOf,
  takeShowing,
  wasOffered,
} from "./store.ts";
import { type Form, putToHuman, unusable } from "./wait.ts";

/** How long the server, whose client may have a form, has to take a request before the broker opens a dialog. */
const SERVER_FIRST_MS = 1500;

/** Programs retry a refused connection: npm after 10 and 60 seconds. One no answers those too. */
const DENIAL_HOLDS_MS = 120_000;
const lateDenials = new Map<string, HandrailError>();

export function grantsOf(sessionId: string): Grant[] {
  return [...savedGrants(loadConfig()), ...shortGrants(sessionId)];
}

/** The broker's side: puts a connection through the gate while the proxy holds it. */
export async function authorizeConnection(
  { host, port, sessionId }: { host: string; port: number; sessionId: string },
  signal: AbortSignal,
): Promise<void> {
  const { refusal, asks } = judgeHost(
    { kind: "host", host, port },
    { grants: grantsOf(sessionId), mode: "restricted" },
  );
  if (refusal) throw new HandrailError(refusal.code, refusal.message);
  const latch = stopLatch();
  if (latch) throw stoppedError(latch);
  if (asks.length === 0) return;
  const summary = `connect to ${asks[0]?.grant?.kind === "host" ? asks[0].grant.host : host}`;
  const key = `${sessionId} ${summary}`;
  const denial = lateDenials.get(key);
  if (denial) throw denial;
  const approval = await requestApproval({ sessionId, client: "A running command", summary, detail: summary, asks });
  let noDialog = false;
  while (statusOf(approval) === "waiting") {
    if (!noDialog && Date.now() - approval.createdAt > SERVER_FIRST_MS && takeShowing(approval.id)) {
      await show(approval, undefined, signal);
      noDialog = true;
      if (!isAlive(sessionId)) break;
    }
    // Until the server has had its turn, the agent's next call may still show it in the client's form.
    if (noDialog && wasOffered(approval.id)) break;
    await sleep(25);
    signal.throwIfAborted();
  }
  const status = statusOf(approval);
  if (status === "done") return;
  const failure = unusable(approval, status);
  if (status === "denied") holdDenial(key, failure);
  throw failure;
}

function holdDenial(key: string, { code, message }: HandrailError): void {
  if (lateDenials.has(key)) return;
  lateDenials.set(
    key,
    new HandrailError(code, `${message} If they have changed their mind, request_access asks again.`),
  );
  setTimeout(() => lateDenials.delete(key), DENIAL_HOLDS_MS).unref();
}

/** The connections of this server's commands that wait for the human. */
export function heldConnections(sessionId: string): Approval[] {
  return pendingApprovals().filter((approval) => !approval.call && approval.sessionId === sessionId);
}

/** The server's side: shows a held connection in its client's form, unless another prompt already does. */
export async function showHeldConnection(
  approval: Approval,
  form: Form | undefined,
  signal: AbortSignal,
): Promise<void> {
  if (!takeShowing(approval.id)) return;
  await show(approval, form, signal);
  noteOffered(approval.id);
}

async function show(approval: Approval, form: Form | undefined, signal: AbortSignal): Promise<void> {
  try {
    await putToHuman(approval, { form, signal, msLeft: () => Number.POSITIVE_INFINITY });
  } finally {
    giveUpShowing(approval.id);
  }
}
