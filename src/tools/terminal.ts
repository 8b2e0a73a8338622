import * as z from "zod";
import { defineTool, type Tool } from "./define.ts";
import { planInput } from "./shell/terminals.ts";
import { pattern, seconds } from "./shell.ts";

const MAX_TEXT = 100_000;
const MAX_KEYS = 500;

export const terminalTools: Tool[] = [
  defineTool({
    name: "send_input",
    group: "shell",
    description:
      'Drive a terminal job: type text, then keys (["enter"], ["ctrl+c"]), which may run things. Gives the screen once it settles or matches wait_for.',
    hints: { readOnly: false, destructive: true, openWorld: true },
    input: z.strictObject({
      job_id: z.string(),
      text: z
        .string()
        .refine((text) => text.length <= MAX_TEXT, `expected at most ${MAX_TEXT} characters`)
        .optional(),
      keys: z
        .array(z.string())
        .refine((keys) => keys.length <= MAX_KEYS, `expected at most ${MAX_KEYS} keys`)
        .optional(),
      paste: z.boolean().optional(),
      wait_for: pattern.optional(),
      wait: seconds.optional(),
    }),
    unlogged: ["text", "keys"],
    plan: planInput,
  }),
];
