import * as z from "zod";
import { grantSchema, modeSchema, pathSchema as path, ruleSchema, toolGroupSchema } from "./policy.ts";

const names = z.array(z.string().min(1));
const positive = z.number().positive();

export const configSchema = z.strictObject({
  default_mode: modeSchema.default("restricted").describe("The mode, unless `--mode` gives another."),
  workspaces: z.array(path).default([]).describe("Folders that the agent may read and write."),
  default_cwd: path.optional().describe("Where commands start and relative paths resolve. It is a workspace too."),
  tools: z.array(toolGroupSchema).optional().describe("The tool groups to offer. Default: all that can work here."),
  rules: z.array(ruleSchema).default([]).describe("Your rules for commands. An answer of *always* adds one."),
  grants: z.array(grantSchema).default([]).describe("Folders, hosts and abilities that are granted for good."),
  pass_env: names.default([]).describe("Variables that commands get although they look secret."),
  call_timeout_seconds: positive.max(3600).default(50).describe("The longest that one call takes."),
  jobs: z
    .strictObject({
      max_log_mb: positive.default(256).describe("A job whose output reaches this size is stopped."),
      keep_days: positive.default(7).describe("How long the logs of ended jobs are kept."),
      keep_count: z.int().positive().default(1000).describe("How many ended jobs are kept."),
      keep_total_mb: positive.default(2048).describe("How much the logs of ended jobs may take together."),
    })
    .prefault({}),
  undo: z
    .strictObject({
      max_file_mb: positive.default(100).describe("A larger file is not copied; its moves can still be undone."),
      max_files: z.int().positive().default(500_000).describe("The most files that one folder's snapshot covers."),
      max_total_mb: positive.default(10_240).describe("How much all kept copies may take together."),
      keep_days: positive.default(14).describe("How long change sets are kept."),
    })
    .prefault({}),
  app_whitelist: names.default([]).describe("Apps that the agent may drive without asking."),
  sensitive_bundle_ids: names
    .default([])
    .describe("Apps that ask every time, besides settings, terminals, password managers and MCP clients."),
  dangerous_key_chords: z
    .array(names.min(1))
    .default([
      ["cmd", "q"],
      ["cmd", "w"],
      ["cmd", "delete"],
    ])
    .describe("Chords that ask every time."),
  kill_switch_hotkey: z
    .string()
    .min(1)
    .default("ctrl+opt+cmd+.")
    .describe("Stops everything. In this key, `cmd` is Super on Linux."),
  audit_enabled: z.boolean().default(true).describe("Whether calls are written to the audit log."),
  broker: z
    .strictObject({
      bundle_id: z.string().min(1).default("dev.handrail.host").describe("The macOS host app's bundle id."),
      app_path: path.default("~/Applications/Handrail Host.app").describe("Where the macOS host app is installed."),
      socket_path: path.optional().describe("The broker's socket, in a private folder. The build's id is appended."),
      launch_agent_label: z.string().min(1).default("dev.handrail.host").describe("The macOS LaunchAgent's label."),
    })
    .prefault({}),
  approval_enabled: z.boolean().optional().describe("Accepted from macos-mcp-operator's file. It changes nothing."),
  execution_backend: z.string().optional().describe("Accepted from macos-mcp-operator's file. It changes nothing."),
});

export type Config = z.infer<typeof configSchema>;
