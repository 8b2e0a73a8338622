import * as z from "zod";
import { formatRect } from "../../desktop/geometry.ts";
import {
  actMethod,
  type CaptureOptions,
  callDesktop,
  captureMethod,
  type Intent,
  maskingMethod,
  type Outcome,
} from "../../desktop/methods.ts";
import { pause } from "../../desktop/wait.ts";
import type { DesktopEffect } from "../../gate/desktop.ts";
import type { Effect } from "../../gate/effects.ts";
import type { App } from "../../state/apps.ts";
import { displayEnvironment, isWayland } from "../../state/display.ts";
import { describeError } from "../../state/errors.ts";
import type { Call, Plan, Scope } from "../define.ts";
import type { Reply } from "../reply.ts";
import { type Aimed, guessAim, takeAim } from "./aim.ts";

/** An app needs a moment to show what an action did. */
const SETTLE_MS = 200;
const PLACING = ["launch", "focus", "arrange", "quit"];

export const DEFAULT_QUALITY = 0.7;
export const SEE: DesktopEffect & { action: "see" } = { kind: "desktop", acts: false, action: "see" };
export const ACTS = { readOnly: false, destructive: true, openWorld: true };
export const ARRANGES = { readOnly: false, destructive: false, openWorld: false };
export const LOOKS = { readOnly: true, destructive: false, openWorld: false };

export const appId = z.string().min(1).max(300);
export const windowId = z.number();
export const coordinate = z.number().refine((value) => Math.abs(value) <= 100_000, "is far off the screen");
export const observeArgument = { observe: z.enum(["screen", "tree"]).optional() };

/** macos-mcp-operator's callers send these. They change nothing. */
export const ignoredArguments = {
  risk_class: z.string().optional().meta({ unlisted: true }),
  confirmation_token: z.string().optional().meta({ unlisted: true }),
};

export const targetArguments = {
  bundle_id: appId.optional(),
  window_id: windowId.optional(),
  auto_focus: z.boolean().optional(),
  launch_if_needed: z.boolean().optional(),
  ...observeArgument,
  ...ignoredArguments,
};

interface Driving extends Intent {
  /** Completes "The agent wants to ...". */
  what: string;
  observe?: "screen" | "tree" | undefined;
  /** Effects besides driving the app. */
  also?: Effect[];
}

/** The plan of every tool that acts on an app. */
export async function drive(scope: Scope, { target, action, what, observe, also }: Driving): Promise<Plan> {
  const { bundle_id, window_id, auto_focus, launch_if_needed } = target;
  const intent: Intent = { target: { bundle_id, window_id, auto_focus, launch_if_needed }, action };
  const effectOn = (app: App | null, element?: string): DesktopEffect => ({
    kind: "desktop",
    acts: true,
    action: "drive",
    app: app ?? undefined,
    what: element ? `${what} ${element}` : what,
  });
  const aimed = (observe ? undefined : guessAim(scope, intent, effectOn)) ?? (await takeAim(scope, intent));
  const unmasked = observe === "screen" && (await isUnmasked(scope));
  const effects: Effect[] = aimed.apps.map((app) => effectOn(app, aimed.element));
  if (aimed.sources) effects.push({ kind: "desktop", acts: true, action: "start", sources: aimed.sources });
  if (also) effects.push(...also);
  if (observe === "tree") effects.push(...aimed.apps.filter((app) => app !== null).map(inspecting));
  if (observe === "screen") effects.push({ ...SEE, unmasked });
  return {
    effects,
    async run(call): Promise<Reply> {
      const outcome = await aimed.act(call);
      const reply = outcomeReply(outcome, PLACING.includes(action.type));
      if (!observe) return reply;
      // The action has happened, so a failure to look must not make the call seem to have failed.
      const seen = await look(call, observe, aimed, outcome, unmasked).catch(
        (error: unknown): Reply => ({ fields: { not_observed: describeError(error) } }),
      );
      return { ...seen, fields: { ...reply.fields, ...seen.fields } };
    },
  };
}

export function inspecting(app: App | null): Effect {
  return { kind: "desktop", acts: false, action: "inspect", app: app ?? undefined };
}

export function outcomeReply({ window, note, tree }: Outcome, withPlace: boolean): Reply {
  const place = withPlace ? window : undefined;
  return {
    fields: {
      bundle_id: window?.app.id,
      window_id: window && !window.overlay && window.id,
      title: place?.title,
      frame: place?.frame && !place.minimized && formatRect(place.frame),
      minimized: place?.minimized,
      note,
    },
    bodies: tree ? [{ name: "tree", text: tree, rest: "narrow it with query" }] : [],
  };
}

async function look(
  call: Call,
  observe: "screen" | "tree",
  { apps }: Aimed,
  { window }: Outcome,
  unmasked: boolean,
): Promise<Reply> {
  await pause(SETTLE_MS, call.signal);
  if (observe === "screen") {
    const frame = window?.frame;
    const near = frame && { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 };
    return captureReply({ near, format: "jpeg", quality: DEFAULT_QUALITY, unmasked }, call);
  }
  const judged = apps.map((app) => app?.id ?? null);
  const intent = { target: { bundle_id: window?.app.id }, action: { type: "snapshot" as const }, judged };
  return outcomeReply(await callDesktop(actMethod, intent, call.signal), false);
}

/** Whether a capture would show sensitive apps. Only some Wayland desktops cannot black them out. */
export async function isUnmasked({ signal }: Scope): Promise<boolean> {
  return isWayland(displayEnvironment() ?? {}) && (await callDesktop(maskingMethod, {}, signal)).unmasked;
}

export async function captureReply(options: CaptureOptions, call: Call): Promise<Reply> {
  const { image, frame, hidden, displays } = await callDesktop(captureMethod, options, call.signal);
  const factor = (points: number, pixels: number): number => Number((points / pixels).toFixed(4));
  const [across, down] = [factor(frame.width, image.width), factor(frame.height, image.height)];
  return {
    fields: {
      size: `${image.width}x${image.height}`,
      to_points: `x = ${frame.x} + ${across} * px, y = ${frame.y} + ${down} * py`,
      displays: displays > 1 && displays,
      blacked_out: options.unmasked ? "nothing, since this desktop cannot" : hidden.join(", "),
    },
    image: { data: image.data, mimeType: image.mimeType },
  };
}
