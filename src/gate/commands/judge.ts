import { HandrailError } from "../../state/errors.ts";
import { isInside } from "../../view/paths.ts";
import type { RunEffect } from "../effects.ts";
import type { Ask, Facts, Judgement } from "../judgement.ts";

import type { Line } from "./line/line.ts";
import { readLine, TOO_LARGE } from "./line/read.ts";
import { SHELLS } from "./line/wrappers.ts";
import { judgeHosts } from "./needs/hosts.ts";
import { judgeFolders, judgeLosses, judgePaths, newFolders, usesOfLine } from "./needs/paths.ts";
import { sweepsOf } from "./needs/sweeps.ts";
import { placeLine } from "./places/place.ts";
import { findDisaster } from "./rules/disasters.ts";
import { judgeCalls, type Verdict } from "./rules/verdicts.ts";

export { judgeInput } from "./input.ts";

export function judgeRun(effect: RunEffect, facts: Facts): Judgement {
  return explainRun(effect, facts).judgement;
}

/** The judgement, and what the rules say of each command in the line. */
export function explainRun(effect: RunEffect, facts: Facts): { judgement: Judgement; verdicts: Verdict[] } {
  const line = readLine({ ...effect, cwd: effect.cwd.path });
  if (!line) return { judgement: { refusal: { code: "TOO_LARGE", message: TOO_LARGE }, asks: [] }, verdicts: [] };
  let verdicts: Verdict[];
  try {
    verdicts = judgeCalls(line, facts);
  } catch (error) {
    if (!(error instanceof HandrailError)) throw error;
    return { judgement: { refusal: { code: error.code, message: error.message }, asks: [] }, verdicts: [] };
  }
  return { judgement: judgeLine(effect, line, verdicts, facts), verdicts };
}

function judgeLine(effect: RunEffect, line: Line, verdicts: Verdict[], facts: Facts): Judgement {
  const forbidden = findDisaster(line) ?? verdicts.find(({ standing }) => standing === "forbidden")?.why;
  if (forbidden) return { refusal: { code: "FORBIDDEN", message: forbidden }, asks: [] };

  const placement = placeLine(effect, line, verdicts, facts);
  const plan = { ...placement.plan, note: placement.plan.note ?? noteOnHabits(effect, line) };
  const byRules = [...line.unknowns.map((reason) => ({ reason })), ...verdicts.flatMap(({ ask }) => ask ?? [])];
  if (effect.terminal && verdicts.some(({ call, ask }) => ask && SHELLS.has(call.name) && !call.wraps)) {
    byRules.push({ reason: "In this shell, commands that no rule names will run without another prompt." });
  }
  // No rule lifts the sandbox, so saving one would not spare the next prompt.
  const leavesSandbox = placement.asks.some(({ grant }) => !grant);
  const parts: Judgement[] = [placement, { asks: leavesSandbox ? byRules.map(({ reason }) => ({ reason })) : byRules }];
  let asksAfterWalk: Judgement["asksAfterWalk"];
  if (facts.mode !== "full_auto") {
    const uses = [...usesOfLine(line), ...(placement.uses ?? [])];
    if (plan.place === "sandbox" || plan.place === "git-config") {
      parts.push(
        ...judgeFolders(effect.cwd, verdicts, uses, facts),
        ...judgePaths(uses, facts),
        ...judgeHosts(line, facts),
      );
      const folders = newFolders(uses, facts);
      if (folders.length > 0) plan.newFolders = folders;
    }
    if (!plan.readOnly) {
      const asks = parts.flatMap((part) => part.asks);
      asksAfterWalk = judgeLosses([...uses, ...sweepsOf(line)], asks, facts);
    }
  }
  const refusal = parts.find((part) => part.refusal)?.refusal;
  return refusal ? { refusal, asks: [] } : { asks: distinct(parts.flatMap(({ asks }) => asks)), plan, asksAfterWalk };
}

/** What works in a lasting shell, or in other servers' tools, and here would do nothing or fail obscurely. */
function noteOnHabits({ argv, terminal }: RunEffect, { calls }: Line): string | undefined {
  if (argv)
    return /^[\w.-]+\s/.test(argv[0] ?? "") ? "command is one program's name. Put the rest in args." : undefined;
  if (terminal || calls.length === 0 || !calls.every(({ name }) => name === "cd" || name === "export"))
    return undefined;
  return "Each call gets a new shell, so this does not last. Use cwd or env, or put it in the line that needs it.";
}

/** Drops repeats, and folders that another ask of the line covers. */
function distinct(asks: Ask[]): Ask[] {
  if (asks.length < 2) return asks;
  const unique = [...new Map(asks.map((ask) => [ask.grant ? JSON.stringify(ask.grant) : ask.reason, ask])).values()];
  const folders = unique.flatMap(({ grant }) => (grant?.kind === "folder" ? [grant] : []));
  return unique.filter(
    ({ grant }) =>
      grant?.kind !== "folder" ||
      !folders.some((other) => other !== grant && isInside(grant.path, other.path) && (other.write || !grant.write)),
  );
}
