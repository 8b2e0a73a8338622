import * as z from "zod";
import { expandHome } from "../state/folders.ts";
import { shellQuote } from "../state/text.ts";
import { defineTool, type Tool } from "./define.ts";
import { planKill, planList, planRead } from "./shell/jobs.ts";
import { planBackground, planCd, planCommand, runEffect } from "./shell/run.ts";
import { planTerminal } from "./shell/terminals.ts";

const MAX_COMMAND = 1_000_000;
const MAX_TIMEOUT_SECONDS = 7 * 86_400;

/** Checks stay out of the JSON schema, which is paid for in every conversation. */
const word = z
  .string()
  .refine((text) => !text.includes("\0"), "expected text without a NUL character")
  .refine((text) => text.length <= MAX_COMMAND, `expected at most ${MAX_COMMAND} characters`);
const command = word.refine((text) => text.trim() !== "", "expected a command");
const env = z
  .record(z.string(), word)
  .refine(
    (variables) => Object.keys(variables).every((name) => /^[A-Za-z_][\w.-]*$/.test(name)),
    "expected variable names of letters, digits and underscores",
  );
const whole = (least: number, most: number): z.ZodNumber =>
  z
    .number()
    .refine(
      (value) => Number.isInteger(value) && value >= least && value <= most,
      `expected a whole number from ${least} to ${most}`,
    );
export const pattern = z.string().refine((text) => text.length <= 1000, "expected at most 1000 characters");
export const seconds = z
  .number()
  .refine((value) => value >= 0 && value <= MAX_TIMEOUT_SECONDS, `expected seconds from 0 to ${MAX_TIMEOUT_SECONDS}`);

const acts = { readOnly: false, destructive: true, openWorld: true };
const reads = { readOnly: true, destructive: false, openWorld: false };

export const shellTools: Tool[] = [
  defineTool({
    name: "run_command",
    group: "shell",
    description:
      "Run a build, test or other line in a new sandboxed shell. File changes are undoable. If slow, it goes on as a job until timeout (s). sandbox=false asks the user.",
    hints: acts,
    input: z.strictObject({
      command,
      cwd: z.string().optional(),
      timeout: seconds.refine((value) => value !== 0, "expected more than 0").default(120),
      env: env.optional(),
      stdin: z.string().optional(),
      shell: z.enum(["bash", "zsh"]).optional(),
      sandbox: z.boolean().optional(),
    }),
    unlogged: ["stdin"],
    plan: ({ timeout, ...args }, scope) => planCommand(runEffect(args, scope), timeout),
  }),
  defineTool({
    name: "execute_command",
    group: "shell",
    description:
      "Like run_command, effects too, for one program with literal args (no quoting). `cd` sets the default folder.",
    hints: acts,
    input: z.strictObject({ command, args: z.array(word).optional() }),
    plan: ({ command, args = [] }, scope) => {
      const argv = [command, ...args].map(expandHome);
      if (command === "cd") return planCd(argv.slice(1), scope);
      return planCommand(runEffect({ command: argv.map(shellQuote).join(" "), argv }, scope), 120);
    },
  }),
  defineTool({
    name: "run_background",
    group: "shell",
    description:
      "Like run_command, for a server or watcher: gives a job_id at once, and runs until it ends or is killed. terminal=true for REPLs and prompts.",
    hints: acts,
    input: z.strictObject({
      command,
      cwd: z.string().optional(),
      env: env.optional(),
      terminal: z.boolean().optional(),
      sandbox: z.boolean().optional(),
    }),
    plan: (args, scope) => (args.terminal ? planTerminal : planBackground)(runEffect(args, scope)),
  }),
  defineTool({
    name: "read_background",
    group: "shell",
    description:
      "Check a job: status and last lines (tail=0: all), or output since cursor. Don't poll: wait_for a regex, wait_port, or wait (s) for the exit. Read-only.",
    hints: reads,
    input: z.strictObject({
      job_id: z.string(),
      tail: whole(0, 1_000_000).optional(),
      cursor: whole(0, Number.MAX_SAFE_INTEGER).optional(),
      wait_for: pattern.optional(),
      wait_port: whole(1, 65_535).optional(),
      wait: seconds.optional(),
    }),
    plan: planRead,
  }),
  defineTool({
    name: "list_background",
    group: "shell",
    description: "List running and recent jobs of all sessions, to find a job_id. Read-only.",
    hints: reads,
    input: z.strictObject({}),
    plan: planList,
  }),
  defineTool({
    name: "kill_background",
    group: "shell",
    description: "End a stuck or unneeded job and all it started: SIGTERM, then SIGKILL after 5 s.",
    hints: { readOnly: false, destructive: true, openWorld: false },
    input: z.strictObject({ job_id: z.string() }),
    plan: ({ job_id }) => planKill(job_id),
  }),
];
