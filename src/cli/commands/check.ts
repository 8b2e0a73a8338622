import { type Command, Option } from "commander";
import { explainRun } from "../../gate/commands/judge.ts";
import { outcomeOf } from "../../gate/commands/outcome.ts";
import type { RunEffect } from "../../gate/effects.ts";
import type { RunPlan } from "../../gate/judgement.ts";
import { gatherFacts, openSession } from "../../mcp/scope.ts";
import { describeGrant, describeRule } from "../../state/policy.ts";
import { oneLine } from "../../state/text.ts";
import { resolvePath } from "../../view/resolve.ts";
import { addServerFlags, type ServerFlags, settingsFrom } from "../server-flags.ts";

const EXAMPLES = `
The first line printed is allow, ask or refuse. It exits with 0 for all three.

Examples:
  handrail check 'git add -A && git commit -m fix'
  handrail check --mode whitelist 'find . -name "*.tmp" -exec rm {} +'`;

const PLACES: Record<RunPlan["place"], string> = {
  sandbox: "in the sandbox",
  "git-config": "in the sandbox, where git may update the protected files that it tracks",
  inspect: "outside the sandbox, to describe this computer",
  "git-remote": "outside the sandbox, with your credentials and without hooks",
  host: "without a sandbox",
};

export function checkCommand(program: Command): void {
  addServerFlags(program.command("check"))
    .description("say whether a shell line would run, ask or be refused, and why; it runs nothing")
    .argument("<line>", "the whole line, in quotes")
    .addOption(new Option("--shell <shell>", "the shell that would run it").choices(["bash", "zsh"]).default("bash"))
    .addHelpText("after", EXAMPLES)
    .action(check);
}

async function check(command: string, flags: ServerFlags & Pick<RunEffect, "shell">): Promise<void> {
  const session = openSession(settingsFrom(flags));
  const facts = await gatherFacts(session, true);
  const cwd = resolvePath(facts.view, session.defaultCwd, "/");
  const effect: RunEffect = { kind: "run", command, shell: flags.shell, cwd, env: {}, sandbox: true, terminal: false };
  const { judgement, verdicts } = explainRun(effect, facts);
  const { refusal, asks, plan } = judgement;
  asks.push(...((await judgement.asksAfterWalk?.()) ?? []));
  const reasons = new Set(refusal ? [refusal.message] : asks.map(({ reason }) => reason));
  for (const { why } of verdicts) reasons.add(why);
  const lines = [outcomeOf(judgement), ...[...reasons].map((reason) => `- ${reason}`), `mode: ${facts.mode}`];
  if (plan) lines.push(`runs: ${PLACES[plan.place]}${plan.readOnly ? ", read-only" : ""}`);
  if (plan?.note) lines.push(`note: ${plan.note}`);
  for (const { rule, grant } of asks) {
    if (rule) lines.push(`always: saves a safe rule for ${describeRule(rule)}`);
    if (grant) lines.push(`always: lets the agent ${describeGrant(grant)}`);
  }
  console.log(lines.map(oneLine).join("\n"));
}
