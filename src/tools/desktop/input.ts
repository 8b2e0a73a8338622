import * as z from "zod";
import { buttonSchema } from "../../desktop/methods.ts";
import { HandrailError } from "../../state/errors.ts";
import { type Chord, chordKeys, foldChord } from "../../state/keys.ts";
import { count } from "../../state/text.ts";
import { defineTool, type Tool } from "../define.ts";
import { ACTS, ARRANGES, coordinate, drive, ignoredArguments, observeArgument, targetArguments } from "./drive.ts";

const duration = z.number().min(0).max(10_000);
const keyNames = z.array(z.string().min(1).max(40)).max(8);
const scrollDelta = z.number().min(-20_000).max(20_000).optional();

/** Other control characters would be keys that no rule about chords has seen. */
export const enteredText = z
  .string()
  .max(100_000)
  .refine((text) => !/[^\P{Cc}\n\r\t]|\p{Cs}/u.test(text), "has a control character; send keys with key_chord");

export function withPlainNewlines(text: string): string {
  return text.replace(/\r\n?/g, "\n");
}

const mouseClick = defineTool({
  name: "mouse_click",
  group: "desktop",
  description:
    "Click at global x,y where ui_act cannot. No undo. All input needs the app's grant, and a target (bundle_id, window_id) in front or auto_focus. observe gives the state after.",
  hints: ACTS,
  input: z.strictObject({
    x: coordinate,
    y: coordinate,
    button: buttonSchema.default("left"),
    click_count: z.int().min(1).max(3).default(1),
    modifiers: keyNames.optional(),
    ...targetArguments,
  }),
  plan(args, scope) {
    const { x, y, button, click_count, observe } = args;
    const { modifiers, key }: Chord = args.modifiers ? foldChord(args.modifiers) : { modifiers: [], key: undefined };
    if (key) throw new HandrailError("INVALID_ARGUMENT", `${key} is no modifier. Use cmd, ctrl, alt, shift or super.`);
    const action = { type: "click" as const, at: { x, y }, button, count: click_count, modifiers };
    return drive(scope, { target: args, action, observe, what: `click at ${x},${y}` });
  },
});

const mouseMove = defineTool({
  name: "mouse_move",
  group: "desktop",
  description: "Move the user's pointer, to hover.",
  hints: ARRANGES,
  input: z.strictObject({
    x: coordinate,
    y: coordinate,
    duration_ms: duration.default(0),
    ...observeArgument,
    ...ignoredArguments,
  }),
  plan: ({ x, y, duration_ms, observe }, scope) =>
    drive(scope, {
      target: {},
      action: { type: "move", at: { x, y }, ms: duration_ms },
      observe,
      what: `point at ${x},${y}`,
    }),
});

const mouseDrag = defineTool({
  name: "mouse_drag",
  group: "desktop",
  description: "Drag with the left button, to select, move or drop. No undo.",
  hints: ACTS,
  input: z.strictObject({
    from_x: coordinate,
    from_y: coordinate,
    to_x: coordinate,
    to_y: coordinate,
    duration_ms: duration.default(150),
    ...targetArguments,
  }),
  plan: ({ from_x, from_y, to_x, to_y, duration_ms, observe, ...target }, scope) =>
    drive(scope, {
      target,
      action: { type: "drag", at: { x: from_x, y: from_y }, to: { x: to_x, y: to_y }, ms: duration_ms },
      observe,
      what: `drag from ${from_x},${from_y} to ${to_x},${to_y}`,
    }),
});

const mouseScroll = defineTool({
  name: "mouse_scroll",
  group: "desktop",
  description: "Scroll by pixels to see more, at x,y (moves the pointer). Positive is left and up.",
  hints: ARRANGES,
  input: z.strictObject({
    delta_x: scrollDelta,
    delta_y: scrollDelta,
    x: coordinate.optional(),
    y: coordinate.optional(),
    ...targetArguments,
  }),
  plan({ delta_x, delta_y, x, y, observe, ...target }, scope) {
    if ((x === undefined) !== (y === undefined)) {
      throw new HandrailError("INVALID_ARGUMENT", "Only one of x and y was given. Give both or neither.");
    }
    if (delta_x === undefined && delta_y === undefined) {
      throw new HandrailError("INVALID_ARGUMENT", "No distance was given. Give delta_y, delta_x or both.");
    }
    const at = x === undefined || y === undefined ? undefined : { x, y };
    const action = { type: "scroll", at, dx: delta_x ?? 0, dy: delta_y ?? 0 } as const;
    return drive(scope, { target, action, observe, what: "scroll" });
  },
});

const textInput = defineTool({
  name: "text_input",
  group: "desktop",
  description:
    "Type into the focused field; \\n is Enter. auto pastes over 200 characters, and restores the clipboard. No undo.",
  hints: ACTS,
  input: z.strictObject({
    text: enteredText.min(1),
    mode: z.enum(["auto", "paste", "keystroke"]).default("auto"),
    ...targetArguments,
  }),
  unlogged: ["text"],
  plan: ({ text, mode, observe, ...target }, scope) =>
    drive(scope, {
      target,
      action: { type: "text", text: withPlainNewlines(text), mode },
      observe,
      what: `type ${count([...text].length, "character")}`,
    }),
});

const keyChord = defineTool({
  name: "key_chord",
  group: "desktop",
  description:
    'Press a key or shortcut, as ["cmd","s"] (cmd is Ctrl on Linux). Chords that quit or close ask. No undo.',
  hints: ACTS,
  input: z.strictObject({ keys: keyNames.min(1), repeat: z.int().min(1).max(200).default(1), ...targetArguments }),
  plan({ keys, repeat, observe, ...target }, scope) {
    const chord = foldChord(keys);
    return drive(scope, {
      target,
      action: { type: "chord", keys: chordKeys(chord), repeat },
      observe,
      what: `press ${keys.join("+")}`,
      also: [{ kind: "desktop", acts: true, action: "chord", chord }],
    });
  },
});

export const inputTools: Tool[] = [mouseClick, mouseMove, mouseDrag, mouseScroll, textInput, keyChord];
