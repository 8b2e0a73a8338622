import * as z from "zod";
import { callDesktop, clipboardMethod, type Outcome, uiActionSchema } from "../../desktop/methods.ts";
import { pause } from "../../desktop/wait.ts";
import { HandrailError } from "../../state/errors.ts";
import { type Call, defineTool, type Tool } from "../define.ts";
import type { Reply } from "../reply.ts";
import { type Aimed, takeAim } from "./aim.ts";
import { ACTS, appId, drive, inspecting, LOOKS, observeArgument, outcomeReply, windowId } from "./drive.ts";
import { enteredText, withPlainNewlines } from "./input.ts";

const POLL_MS = 100;
const REPLY_MARGIN_MS = 2000;

/** Polls from here, so that other calls get their turns in the broker meanwhile. */
async function snapshotWithin(call: Call, aimed: Aimed, ms: number): Promise<Outcome> {
  const deadline = Date.now() + Math.min(ms, call.msLeft() - REPLY_MARGIN_MS);
  for (; Date.now() < deadline; await pause(POLL_MS, call.signal)) {
    const outcome = await aimed.act(call).catch((error: unknown) => {
      // An app that has just started joins the accessibility bus a moment later.
      if (!(error instanceof HandrailError) || error.code !== "ACCESSIBILITY_MISSING") throw error;
    });
    if (outcome?.tree) return outcome;
  }
  return aimed.act(call);
}

const uiSnapshot = defineTool({
  name: "ui_snapshot",
  group: "desktop",
  description:
    "To read or drive an app: list a window's elements (default: the front one) with refs for ui_act. query filters by text; wait (s) for a match. Read-only; needs a grant.",
  hints: LOOKS,
  input: z.strictObject({
    bundle_id: appId.optional(),
    window_id: windowId.optional(),
    query: z.string().max(1000).optional(),
    wait: z.number().min(0).default(0),
  }),
  async plan({ query, wait, ...target }, scope) {
    const aimed = await takeAim(scope, { target, action: { type: "snapshot", query } });
    return {
      effects: aimed.apps.map(inspecting),
      async run(call): Promise<Reply> {
        const outcome = await snapshotWithin(call, aimed, wait * 1000);
        const note = "No visible element matches. What is scrolled out of view is not searched.";
        return outcomeReply(outcome.tree ? outcome : { ...outcome, note }, false);
      },
    };
  },
});

const uiAct = defineTool({
  name: "ui_act",
  group: "desktop",
  description:
    'Operate an app by a ref from ui_snapshot, or a menu, as ["File","Save"]. select takes an option as value. No undo.',
  hints: ACTS,
  input: z.strictObject({
    ref: z.string().max(20).optional(),
    action: uiActionSchema.default("press"),
    value: enteredText.optional(),
    menu: z.array(z.string().min(1).max(300)).min(1).max(10).optional(),
    bundle_id: appId.optional(),
    window_id: windowId.optional(),
    ...observeArgument,
  }),
  unlogged: ["value"],
  plan({ ref, action, value, menu, observe, ...target }, scope) {
    if (menu && ref === undefined && action === "press") {
      return drive(scope, { target, action: { type: "menu", path: menu }, observe, what: `pick ${menu.join(" > ")}` });
    }
    if (menu || ref === undefined) {
      throw new HandrailError("INVALID_ARGUMENT", "Give either a ref, or a menu path with the action press.");
    }
    if (action === "set_value" && value === undefined) {
      throw new HandrailError("INVALID_ARGUMENT", "set_value has no value. Give one; an empty one clears the field.");
    }
    const element = { type: "element" as const, ref, action, value: value && withPlainNewlines(value) };
    return drive(scope, { target: {}, action: element, observe, what: action === "set_value" ? "fill in" : action });
  },
});

const clipboard = defineTool({
  name: "clipboard",
  group: "desktop",
  description: "Copy text, replacing the user's clipboard; without text, read it. Needs a grant.",
  hints: { readOnly: false, destructive: true, openWorld: false },
  input: z.strictObject({ text: z.string().max(1_000_000).optional() }),
  unlogged: ["text"],
  plan: ({ text }) => ({
    effects: [
      { kind: "desktop", acts: text !== undefined, action: text === undefined ? "read_clipboard" : "write_clipboard" },
    ],
    async run(call): Promise<Reply> {
      const found = await callDesktop(clipboardMethod, { text }, call.signal);
      if (text !== undefined) return {};
      return found.text ? { bodies: [{ name: "text", text: found.text }] } : { fields: { note: "It holds no text." } };
    },
  }),
});

export const elementTools: Tool[] = [uiSnapshot, uiAct, clipboard];
