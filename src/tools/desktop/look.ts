import * as z from "zod";
import type { Window } from "../../desktop/desktop.ts";
import { formatRect } from "../../desktop/geometry.ts";
import { callDesktop, rectSchema, statusMethod, windowsMethod } from "../../desktop/methods.ts";
import { describeError, HandrailError, toHandrailError } from "../../state/errors.ts";
import { oneLine } from "../../state/text.ts";
import { type Call, defineTool, type Tool } from "../define.ts";
import type { Reply } from "../reply.ts";
import { captureReply, DEFAULT_QUALITY, ignoredArguments, isUnmasked, LOOKS, SEE, windowId } from "./drive.ts";

function windowLine({ id, app, title, frame, focused, minimized }: Window): string {
  const fields = [
    `window_id=${id} bundle_id=${app.id} app_name=${JSON.stringify(app.name)} title=${JSON.stringify(title)}`,
    frame && `frame=${formatRect(frame)}`,
    focused && "is_focused",
    minimized && "is_minimized",
  ];
  return oneLine(fields.filter(Boolean).join(" "));
}

const listWindows = defineTool({
  name: "list_windows",
  group: "desktop",
  description:
    "List windows, front first, and displays, to find a target (window_id, bundle_id). Read-only; needs a grant.",
  hints: LOOKS,
  input: z.strictObject({ include_minimized: z.boolean().optional(), ...ignoredArguments }),
  plan: ({ include_minimized }) => ({
    effects: [SEE],
    async run(call): Promise<Reply> {
      const { windows, displays } = await callDesktop(windowsMethod, {}, call.signal);
      const listed = windows.filter((window) => include_minimized || !window.minimized);
      const screens = displays.map(
        ({ frame, scale }, index) => `display=${index + 1} frame=${formatRect(frame)} scale=${scale}`,
      );
      return {
        fields: { count: listed.length, minimized_left_out: windows.length - listed.length || undefined },
        bodies: [
          { name: "windows", text: listed.map(windowLine).join("\n") },
          { name: "displays", text: screens.join("\n") },
        ],
      };
    },
  }),
});

const screenCapture = defineTool({
  name: "screen_capture",
  group: "desktop",
  description:
    "See a display, window or (to zoom) region, where ui_snapshot shows too little. Sensitive apps are black. Read-only; needs a grant.",
  hints: LOOKS,
  input: z.strictObject({
    region: rectSchema.optional(),
    window_id: windowId.optional(),
    display: z.int().min(1).max(64).optional(),
    format: z.enum(["jpeg", "png"]).default("jpeg"),
    quality: z.number().min(0).max(1).default(DEFAULT_QUALITY),
    ...ignoredArguments,
  }),
  async plan({ region, window_id, display, format, quality }, scope) {
    if ([region, window_id, display].filter((choice) => choice !== undefined).length > 1) {
      throw new HandrailError(
        "INVALID_ARGUMENT",
        "Several areas were given. Give one of region, window_id and display.",
      );
    }
    const unmasked = await isUnmasked(scope);
    const options = { region, window_id, display, format, quality, unmasked };
    return { effects: [{ ...SEE, unmasked }], run: (call) => captureReply(options, call) };
  },
});

async function status(call: Call): Promise<Reply["fields"]> {
  try {
    const found = await callDesktop(statusMethod, {}, call.signal);
    return {
      accessibility: String(found.accessibility),
      screen_recording: String(found.screenRecording),
      broker_running: true,
      broker_identity: found.identity,
      desktop: found.desktop,
      kill_switch_hotkey: found.hotkey,
      remediation: found.remediation,
    };
  } catch (error) {
    const { code } = toHandrailError(error);
    if (code !== "BROKER_UNAVAILABLE" && code !== "DISPLAY_MISSING") throw error;
    const broker_running = String(code !== "BROKER_UNAVAILABLE");
    return { accessibility: "false", screen_recording: "false", broker_running, remediation: describeError(error) };
  }
}

const permissionsStatus = defineTool({
  name: "permissions_status",
  group: "desktop",
  description: "If a desktop tool fails: show what the OS allows, and the fix. Read-only; never prompts.",
  hints: LOOKS,
  input: z.strictObject(ignoredArguments),
  plan: () => ({
    effects: [{ kind: "desktop", acts: false, action: "status" }],
    run: async (call) => ({ fields: await status(call) }),
  }),
});

export const lookTools: Tool[] = [listWindows, screenCapture, permissionsStatus];
