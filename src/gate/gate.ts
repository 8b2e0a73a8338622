import { HandrailError } from "../state/errors.ts";
import { judgeInput, judgeRun } from "./commands/judge.ts";
import { judgeDesktop } from "./desktop.ts";
import type { Effect } from "./effects.ts";
import { judgeHost } from "./hosts.ts";
import type { Ask, Facts, Judgement, RunPlan } from "./judgement.ts";
import { judgePath } from "./paths.ts";
import { judgePolicyChange } from "./policy-change.ts";
import { stopLatch, stoppedError } from "./stop.ts";

export interface Verdict {
  /** Empty where the action may go ahead unasked. */
  asks: Ask[];
  plan: RunPlan | undefined;
}

/** The one gate. It throws where an effect is refused. */
export async function passGate(effects: Effect[], facts: Facts): Promise<Verdict> {
  const verdict: Verdict = { asks: [], plan: undefined };
  let refusal: Judgement["refusal"];
  for (const effect of effects) {
    const judgement = judgeEffect(effect, facts);
    if (judgement.asks.length > 0) verdict.asks.push(...judgement.asks);
    if (judgement.asksAfterWalk) verdict.asks.push(...(await judgement.asksAfterWalk()));
    verdict.plan ??= judgement.plan;
    refusal ??= judgement.refusal;
  }
  const latch = effects.some(acts) || (verdict.asks.length > 0 && !effects.some(resumes)) ? stopLatch() : undefined;
  if (latch) throw stoppedError(latch);
  if (refusal) throw new HandrailError(refusal.code, refusal.message);
  if (verdict.asks.length > 1) verdict.asks = distinct(verdict.asks);
  return verdict;
}

function distinct(asks: Ask[]): Ask[] {
  return [...new Map(asks.map((ask) => [JSON.stringify(ask), ask])).values()];
}

function resumes(effect: Effect): boolean {
  return effect.kind === "policy" && effect.change.action === "resume";
}

/** What acts is refused after a stop. Looking, ending a job and tightening policy are not. */
export function acts(effect: Effect): boolean {
  if (effect.kind === "desktop") return effect.acts;
  return effect.kind !== "read" && effect.kind !== "halt" && effect.kind !== "policy";
}

function judgeEffect(effect: Effect, facts: Facts): Judgement {
  switch (effect.kind) {
    case "run":
      return judgeRun(effect, facts);
    case "input":
      return judgeInput(effect, facts);
    case "read":
    case "write":
    case "restore":
      return judgePath(effect, facts);
    case "host":
      return judgeHost(effect, facts);
    case "desktop":
      return judgeDesktop(effect, facts);
    case "policy":
      return judgePolicyChange(effect.change, facts);
    case "halt":
      return { asks: [] };
    case "confirm":
      return { asks: [{ reason: effect.reason }] };
  }
}
