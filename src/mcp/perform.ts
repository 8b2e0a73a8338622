import { readApproval } from "../gate/approvals/store.ts";
import type { Effect, PathEffect, RunEffect } from "../gate/effects.ts";
import { acts, passGate, type Verdict } from "../gate/gate.ts";
import type { Ask, Facts } from "../gate/judgement.ts";
import { applyPolicyChange } from "../gate/policy-change.ts";
import { assertAuditable } from "../state/audit.ts";
import { loadConfig } from "../state/config.ts";
import { HandrailError } from "../state/errors.ts";
import type { Call, Plan } from "../tools/define.ts";
import type { Reply } from "../tools/reply.ts";
import { type ChangeSource, isNearBudget } from "../undo/record.ts";
import { undoScope } from "../view/resolve.ts";
import { type Consent, claimEarlier, covers, obtain, requestsFor, retireEarlier, settle } from "./consent.ts";
import { describeCall, summarise, type ToolCall } from "./describe.ts";
import { beginOversight, overseeWrite, oversightHooks } from "./oversight.ts";
import { prepareCall } from "./prepare.ts";
import { gatherFacts, type ServerSession } from "./scope.ts";

const MAX_PROMPTS = 4;
const NO_SNAPSHOT = "Undo cannot take this back, because no snapshot could be taken.";

interface Context {
  session: ServerSession;
  consent: Consent;
}

/**
 * Plan, gate, ask where needed, act. After each prompt the call is planned and judged afresh.
 * A call that comes `fromClient` may be the retry of one that was approved after it had returned.
 */
export async function perform(context: Context, request: ToolCall, fromClient: boolean): Promise<Reply> {
  const { session, consent } = context;
  const retried = fromClient ? requestsFor(request) : [];
  if (retried.length > 0) await claimEarlier(consent, retried);
  let snapshotFault: HandrailError | undefined;
  for (let round = 0; round <= MAX_PROMPTS; round++) {
    const call = openCall(context, request, await gatherFacts(session, request.tool.group === "shell"));
    const plan = await request.tool.plan(request.args, call);
    const verdict = await passGate(plan.effects, call);
    const asks = snapshotFault ? [...verdict.asks, askUnrecorded(consent, snapshotFault)] : verdict.asks;
    if (asks.length > 0 && (await askIfNeeded(context, request, plan.effects, asks))) continue;
    const needless = consent.claimed.length === 0 ? requestsFor(request) : [];
    if (needless.length > 0) await retireEarlier(consent, needless);
    if (call.signal.aborted) throw call.signal.reason;
    try {
      const reply = await act(context, request, call, plan, verdict, !snapshotFault);
      if (reply) return reply;
    } catch (error) {
      if (!(error instanceof HandrailError && error.code === "SNAPSHOT_FAILED") || snapshotFault) throw error;
      snapshotFault = error;
    }
  }
  throw new HandrailError("CONFLICT", "What this call would do kept changing while the user was asked. Try again.");
}

/** Spelled out, since spreading an object into another costs more than judging a path. */
function openCall(context: Context, request: ToolCall, facts: Facts): Call {
  const { session, consent } = context;
  return {
    mode: facts.mode,
    config: facts.config,
    grants: facts.grants,
    view: facts.view,
    login: facts.login,
    sandboxFault: facts.sandboxFault,
    whyUncovered: facts.whyUncovered,
    session,
    cwd: request.cwd,
    signal: consent.control.signal,
    replanned: consent.claimed.length > 0,
    msLeft: consent.control.msLeft,
    progress: consent.control.progress,
    job: undefined,
    hooks: oversightHooks,
    async authorize(effect): Promise<void> {
      const { asks } = await passGate([effect], await gatherFacts(session, effect.kind === "run"));
      if (asks.length > 0) await askIfNeeded(context, request, [effect], asks);
    },
    collect: (commandId) => collect(context, commandId),
  };
}

function askUnrecorded({ claimed }: Consent, fault: HandrailError): Ask {
  const agreed = claimed.flatMap(({ asks }) => asks).find(({ reason }) => reason.startsWith(NO_SNAPSHOT));
  return agreed ?? { reason: `${NO_SNAPSHOT} ${fault.message}` };
}

/** True where the human was asked. */
async function askIfNeeded(
  { session, consent }: Context,
  request: ToolCall,
  effects: Effect[],
  asks: Ask[],
): Promise<boolean> {
  const detail = await describeCall(request, effects);
  if (covers(consent, asks, detail)) return false;
  const call = { tool: request.tool.name, args: request.args, cwd: request.cwd };
  const summary = `${call.tool} ${summarise(request, effects)}`;
  await obtain(consent, { sessionId: session.id, client: consent.control.caller.name, summary, detail, asks, call });
  return true;
}

/** Undefined where nothing was done, because the snapshot showed that there is more to ask. */
async function act(
  { consent }: Context,
  request: ToolCall,
  call: Call,
  plan: Plan,
  verdict: Verdict,
  recorded: boolean,
): Promise<Reply | undefined> {
  if (plan.effects.some(acts)) {
    assertAuditable(call.config);
    consent.control.acting = true;
  }
  let write: PathEffect | undefined;
  let run: RunEffect | undefined;
  for (const effect of plan.effects) {
    if (effect.kind === "policy") await applyPolicyChange(effect.change);
    else if (effect.kind === "write") write ??= effect;
    else if (effect.kind === "run") run ??= effect;
  }
  const changes = recorded && (write || (run && !verdict.plan?.readOnly));
  const source = changes ? sourceOf(request, call, plan) : undefined;
  if (write) return noted(await overseeWrite(write.target, call.view, source, () => plan.run(call)), verdict, recorded);
  if (!run || !verdict.plan) return plan.run(call);
  const oversight = await beginOversight(run, verdict.plan, call.view, source);
  if (source && isNearBudget(source) && (await passGate(plan.effects, call)).asks.length > verdict.asks.length) {
    await oversightHooks.onExit(oversight, { unattended: false });
    return undefined;
  }
  call.job = { plan: verdict.plan, oversight };
  return noted(await plan.run(call), verdict, recorded);
}

function sourceOf(request: ToolCall, call: Call, { effects }: Plan): ChangeSource {
  const { folders, hidden, base } = undoScope(call);
  const { config, signal, progress, session } = call;
  const summary = summarise(request, effects);
  return { folders, hidden, base, tool: request.tool.name, summary, sessionId: session.id, config, signal, progress };
}

function noted(reply: Reply, { plan }: Verdict, recorded: boolean): Reply {
  if (recorded && !plan?.note) return reply;
  const unrecorded = !recorded && { not_undoable: "no snapshot could be taken" };
  return { ...reply, fields: { note: plan?.note, ...reply.fields, ...unrecorded } };
}

async function collect(context: Context, commandId: string): Promise<Reply> {
  const approval = readApproval(commandId);
  const request =
    approval.call &&
    prepareCall(context.session, loadConfig(), approval.call.tool, approval.call.args, approval.call.cwd);
  if ((await settle(context.consent, approval)) && request) return perform(context, request, false);
  return { fields: { approved: approval.summary, next: "If the command gave up on its connection, run it again." } };
}
