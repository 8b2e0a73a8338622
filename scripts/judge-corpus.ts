// Judges a file of shell lines in each mode, and runs none of them.
// Usage: npm run corpus -- FILE [--show MODE:VERDICT]
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Judgement } from "../src/gate/judgement.ts";

const { positionals, values } = parseArgs({ allowPositionals: true, options: { show: { type: "string" } } });
const [file] = positionals;
if (!file) throw new Error("Usage: npm run corpus -- FILE [--show MODE:VERDICT]");
const lines = readFileSync(file, "utf8").split("\n").filter(Boolean);

// Handrail reads the home folder as it loads, and the result must not depend on the real one.
const home = realpathSync(mkdtempSync("/var/tmp/handrail-corpus-"));
const workspace = join(home, "project");
mkdirSync(workspace);
process.env.HOME = home;
delete process.env.XDG_STATE_HOME;
delete process.env.XDG_CONFIG_HOME;
const { judgeRun } = await import("../src/gate/commands/judge.ts");
const { outcomeOf } = await import("../src/gate/commands/outcome.ts");
const { configSchema } = await import("../src/state/config-schema.ts");
const { modeSchema } = await import("../src/state/policy.ts");
const { resolvePath } = await import("../src/view/resolve.ts");
const { buildView } = await import("../src/view/view.ts");

function reasons({ refusal, asks, plan }: Judgement): string {
  return refusal?.message ?? (asks.map(({ reason }) => reason).join(" ") || JSON.stringify(plan));
}

try {
  for (const mode of modeSchema.options) {
    const sources = { config: configSchema.parse({}), grants: [], login: { HOME: home, PATH: "/usr/bin:/bin" } };
    const view = buildView({ ...sources, confined: mode !== "full_auto", workspaces: [workspace] });
    const facts = { ...sources, mode, view, sandboxFault: undefined, whyUncovered: async () => undefined };
    const cwd = resolvePath(view, workspace, workspace);
    const started = process.cpuUsage();
    const judged = lines.map((command) =>
      judgeRun({ kind: "run", command, shell: "bash", cwd, env: {}, sandbox: true, terminal: false }, facts),
    );
    const { user, system } = process.cpuUsage(started);
    const each = (user + system) / 1000 / lines.length;
    const shares = ["allow", "ask", "refuse"].map((outcome) => {
      const share = judged.filter((judgement) => outcomeOf(judgement) === outcome).length / lines.length;
      return `${outcome} ${(share * 100).toFixed(1)}%`;
    });
    console.log(`${mode}: ${shares.join(", ")}; ${each.toFixed(3)} ms of CPU a line over ${lines.length} lines`);
    for (const [index, judgement] of judged.entries()) {
      if (values.show === `${mode}:${outcomeOf(judgement)}`) console.log(`${lines[index]}\t=> ${reasons(judgement)}`);
    }
  }
} finally {
  rmSync(home, { recursive: true });
}
