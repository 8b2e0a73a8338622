import * as z from "zod";
import { callBroker } from "../../broker/client.ts";
import {
  findMacApp,
  languageSchema,
  openMacSettings,
  probeMacAutomation,
  runMacScript,
  type Script,
  sectionSchema,
} from "../../desktop/macos/methods.ts";
import type { Effect } from "../../gate/effects.ts";
import type { App } from "../../state/apps.ts";
import { HandrailError } from "../../state/errors.ts";
import { formatBytes } from "../../state/text.ts";
import { defineTool, type Plan, type Tool } from "../define.ts";
import type { Reply } from "../reply.ts";

/** Left over to end the script and reply. */
const MARGIN_MS = 1000;
const SYSTEM_SETTINGS: App = { id: "com.apple.systempreferences", name: "System Settings" };

const scriptText = z.string().min(1).max(200_000);
const appReference = z.string().min(1).max(300).optional();
const namedApp = { bundle_id: appReference, app_name: appReference };
const common = { group: "desktop", platform: "darwin" } as const;

function appNamedBy({ bundle_id, app_name }: { bundle_id?: string; app_name?: string }): string {
  const named = bundle_id ?? app_name;
  if (named === undefined) throw new HandrailError("INVALID_ARGUMENT", "No app is named. Give bundle_id or app_name.");
  return named;
}

function planScript(script: string, language: Script["language"], app: App | undefined): Plan {
  const effects: Effect[] = [{ kind: "desktop", acts: true, action: "script", language, script, app: app?.id }];
  if (app) effects.push({ kind: "desktop", acts: true, action: "drive", app, what: "run a script" });
  return {
    effects,
    async run({ msLeft, signal }): Promise<Reply> {
      const timeoutMs = Math.max(msLeft() - MARGIN_MS, msLeft() / 2, 1);
      const output = await callBroker(runMacScript, { script, language, appName: app?.name, timeoutMs }, { signal });
      const dropped = output.stdout.dropped + output.stderr.dropped;
      return {
        fields: { cut: dropped > 0 && `the last ${formatBytes(dropped)} of output; have the script return less` },
        bodies: Object.entries(output).map(([name, { text }]) => ({ name, text, rest: "have the script return less" })),
      };
    },
  };
}

const applescriptRun: Tool = defineTool({
  ...common,
  name: "applescript_run",
  description: "Run AppleScript or JXA outside the sandbox, to control scriptable apps. Asks the user. No undo.",
  hints: { readOnly: false, destructive: true, openWorld: true },
  input: z.strictObject({
    script: scriptText,
    target_bundle_id: appReference,
    language: languageSchema.default("applescript"),
  }),
  async plan({ script, target_bundle_id, language }, { signal }) {
    const app = target_bundle_id === undefined ? undefined : await callBroker(findMacApp, target_bundle_id, { signal });
    return planScript(script, language, app);
  },
});

const applescriptAppCommand: Tool = defineTool({
  ...common,
  name: "applescript_app_command",
  description:
    "applescript_run for one app: runs command in its tell block, and may launch it. Asks the user. No undo.",
  hints: { readOnly: false, destructive: true, openWorld: true },
  input: z.strictObject({ command: scriptText, ...namedApp, activate: z.boolean().default(false) }),
  async plan(args, { signal }) {
    const app = await callBroker(findMacApp, appNamedBy(args), { signal });
    // AppleScript needs a literal here to compile the app's own terms. The system's id goes in it, never the caller's text.
    const literal = `"${app.id.replace(/[\\"]/g, "\\$&")}"`;
    const lines = [`tell application id ${literal}`, ...(args.activate ? ["activate"] : []), args.command, "end tell"];
    return planScript(lines.join("\n"), "applescript", app);
  },
});

const permissionsProbeAutomation: Tool = defineTool({
  ...common,
  name: "permissions_probe_automation",
  description: "Before a script, check that macOS lets it control a running app. Read-only.",
  hints: { readOnly: true, destructive: false, openWorld: false },
  input: z.strictObject(namedApp),
  plan(args) {
    const app = appNamedBy(args);
    return {
      effects: [{ kind: "desktop", acts: false, action: "status" }],
      run: async ({ signal }) => ({ fields: { ...(await callBroker(probeMacAutomation, app, { signal })) } }),
    };
  },
});

const permissionsOpenSettings: Tool = defineTool({
  ...common,
  name: "permissions_open_settings",
  description: "Open the System Settings page where the user can give a missing permission. Grants nothing.",
  hints: { readOnly: false, destructive: false, openWorld: false },
  input: z.strictObject({ section: sectionSchema }),
  plan: ({ section }) => ({
    effects: [{ kind: "desktop", acts: true, action: "drive", app: SYSTEM_SETTINGS, what: `open the ${section} page` }],
    async run({ signal }) {
      await callBroker(openMacSettings, section, { signal });
      return { fields: { opened: section, next: "The user must switch the permission on." } };
    },
  }),
});

export const macosTools: Tool[] = [
  applescriptRun,
  applescriptAppCommand,
  permissionsProbeAutomation,
  permissionsOpenSettings,
];
