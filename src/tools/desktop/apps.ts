import { statSync } from "node:fs";
import * as z from "zod";
import { rectSchema, windowStateSchema } from "../../desktop/methods.ts";
import type { Effect } from "../../gate/effects.ts";
import { HandrailError } from "../../state/errors.ts";
import { resolvePath } from "../../view/resolve.ts";
import { defineTool, type Tool } from "../define.ts";
import { ACTS, ARRANGES, appId, drive, ignoredArguments, windowId } from "./drive.ts";

const openArguments = { bundle_id: appId.optional(), activate: z.boolean().default(false), ...ignoredArguments };
const OPENS = { readOnly: false, destructive: false, openWorld: true };

function invalid(message: string): HandrailError {
  return new HandrailError("INVALID_ARGUMENT", message);
}

const focusWindow = defineTool({
  name: "focus_window",
  group: "desktop",
  description: "Bring a window or app to the front, before input. Takes the user's focus.",
  hints: ARRANGES,
  input: z.strictObject({
    window_id: windowId.optional(),
    bundle_id: appId.optional(),
    launch_if_needed: z.boolean().optional(),
    activate_all_windows: z.boolean().default(false),
    ...ignoredArguments,
  }),
  plan({ activate_all_windows, ...target }, scope) {
    if (target.window_id === undefined && !target.bundle_id) throw invalid("No target. Give window_id or bundle_id.");
    return drive(scope, {
      target,
      action: { type: "focus", all: activate_all_windows },
      what: "bring it to the front",
    });
  },
});

const windowArrange = defineTool({
  name: "window_arrange",
  group: "desktop",
  description: "Move, resize, minimize or maximize a window to lay out the screen, or close it. No undo.",
  hints: { ...ARRANGES, destructive: true },
  input: z.strictObject({ window_id: windowId, frame: rectSchema.optional(), state: windowStateSchema.optional() }),
  plan({ window_id, frame, state }, scope) {
    if (!frame && !state) throw invalid("Nothing to change. Give frame or state.");
    if (frame && state && state !== "normal") throw invalid(`A ${state} window takes no frame. Give one or the other.`);
    const what = frame ? "move a window" : `have a window ${state}`;
    return drive(scope, { target: { window_id }, action: { type: "arrange", frame, state }, what });
  },
});

const appLaunch = defineTool({
  name: "app_launch",
  group: "desktop",
  description:
    "Start an app to drive it, outside the sandbox. Gives its window. On Linux bundle_id is the desktop-file id.",
  hints: OPENS,
  input: z.strictObject({ app_name: appId.optional(), ...openArguments }),
  plan({ app_name, bundle_id = app_name, activate }, scope) {
    if (!bundle_id) throw invalid("No app. Give bundle_id or app_name.");
    return drive(scope, { target: { bundle_id }, action: { type: "launch", activate }, what: "start it" });
  },
});

function urlEffect(url: URL): Effect {
  if (url.protocol === "file:") throw invalid("That URL names a file. Use app_open_path.");
  if (url.protocol !== "http:" && url.protocol !== "https:") {
    return { kind: "desktop", acts: true, action: "open", what: url.href, isPlainFile: false };
  }
  const port = Number(url.port) || (url.protocol === "https:" ? 443 : 80);
  return { kind: "host", host: url.hostname.replace(/^\[|\]$/g, ""), port };
}

const appOpenUrl = defineTool({
  name: "app_open_url",
  group: "desktop",
  description: "Show a URL in its default app or bundle_id, outside the sandbox. Its host needs a grant.",
  hints: OPENS,
  input: z.strictObject({ url: z.string().max(8000), ...openArguments }),
  plan({ url, bundle_id, activate }, scope) {
    if (!URL.canParse(url)) throw invalid("That is not a URL. Give it with its scheme, as in https://example.com.");
    const parsed = new URL(url);
    const action = { type: "launch" as const, open: { url: parsed.href }, activate };
    return drive(scope, { also: [urlEffect(parsed)], target: { bundle_id }, action, what: `open ${parsed.href}` });
  },
});

const appOpenPath = defineTool({
  name: "app_open_path",
  group: "desktop",
  description: "Show a file or folder in its default app or bundle_id, outside the sandbox. Asks if it could run.",
  hints: OPENS,
  input: z.strictObject({ path: z.string().min(1).max(4096), ...openArguments }),
  async plan({ path, bundle_id, activate }, scope) {
    const file = resolvePath(scope.view, path, scope.cwd);
    const read: Effect = { kind: "read", target: file };
    // Even whether a hidden file exists is hidden. The call is planned again once its folder is granted.
    if (file.access === "none") {
      const hidden = new HandrailError("FORBIDDEN", `${file.path} is outside the granted folders. Use request_access.`);
      return { effects: [read], run: () => Promise.reject(hidden) };
    }
    const found = statSync(file.real);
    const isPlainFile = found.isFile() && (found.mode & 0o111) === 0;
    return drive(scope, {
      target: { bundle_id },
      action: { type: "launch", open: { path: file.real }, activate },
      what: `open ${file.path}`,
      also: [read, { kind: "desktop", acts: true, action: "open", what: file.path, isPlainFile }],
    });
  },
});

const appQuit = defineTool({
  name: "app_quit",
  group: "desktop",
  description: "Quit an app when done with it. Never forced: it may ask about unsaved work.",
  hints: { ...ACTS, openWorld: false },
  input: z.strictObject({ bundle_id: appId, ...ignoredArguments }),
  plan: ({ bundle_id }, scope) => drive(scope, { target: { bundle_id }, action: { type: "quit" }, what: "quit it" }),
});

const updateAppWhitelist = defineTool({
  name: "update_app_whitelist",
  group: "desktop",
  description: "Save which apps may be driven unasked, to spare prompts. Adding asks the user.",
  hints: ARRANGES,
  input: z.strictObject({
    operation: z.enum(["set", "add", "remove"]),
    bundle_ids: z.array(appId).max(200),
    ...ignoredArguments,
  }),
  plan({ operation, bundle_ids }, { config }) {
    const named = new Set(bundle_ids.map((id) => id.toLowerCase()));
    const kept = operation === "set" ? [] : config.app_whitelist.filter((id) => !named.has(id.toLowerCase()));
    const apps = operation === "remove" ? kept : [...new Set([...kept, ...bundle_ids])];
    return {
      effects: [{ kind: "policy", change: { action: "set_apps", apps } }],
      run: () => ({ fields: { app_whitelist: apps.join(", ") || "(empty)" } }),
    };
  },
});

export const appTools: Tool[] = [
  focusWindow,
  windowArrange,
  appLaunch,
  appOpenUrl,
  appOpenPath,
  appQuit,
  updateAppWhitelist,
];
