// biome-ignore-all lint/suspicious/noControlCharactersInRegex: control characters are this file's subject.
import { count } from "../state/text.ts";

/** Titles and links, colours and cursor moves, then the short escapes. Each part is bounded or cannot backtrack. */
const ESCAPES = /\x1b(?:[\]P_^X][^\x07\x1b\n]*(?:\x07|\x1b\\)|\[[0-?]*[ -/]*[@-~]|[ -/]*[0-~])/g;
/** A line that starts with a return, moves to the first column or is erased at a return. */
const REDRAWS = /^\r|\x1b\[(?:[01]?G|2K)|\r\x1b\[0?K|\x1b\[0?K\r./;
const PERCENTAGE = /\d ?%/;
const PARTS_KEPT = 4;
const TO_FIRST_COLUMN = /\x1b\[[01]?G/g;
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f]/g;

/** Output as a person would last have seen it: no colours, and of a line that was redrawn only its final form. */
export function plainText(output: string): string {
  if (output.search(CONTROLS) < 0) return output;
  return output
    .split("\n")
    .map((line) => applyBackspaces(applyReturns(line)))
    .join("\n")
    .replaceAll("\x07", "")
    .replace(CONTROLS, (control) => (control === "\x7f" ? "␡" : String.fromCharCode(0x2400 + control.charCodeAt(0))));
}

/** A carriage return may as well be data, as in a file with old Mac line ends, so only a plain redraw hides text. */
function applyReturns(line: string): string {
  const parts = line.replace(TO_FIRST_COLUMN, "\r").replace(ESCAPES, "").split("\r").filter(Boolean);
  const last = parts.at(-1) ?? "";
  if (parts.length < 2 || REDRAWS.test(line)) return last;
  if (parts.filter((part) => PERCENTAGE.test(part)).length >= Math.max(parts.length - 1, 2)) return last;
  if (parts.length <= PARTS_KEPT + 1) return parts.join("\r");
  return [...parts.slice(0, PARTS_KEPT - 1), `[${count(parts.length - PARTS_KEPT, "part")} cut]`, last].join("\r");
}

function applyBackspaces(line: string): string {
  if (!line.includes("\b")) return line;
  const kept: string[] = [];
  for (const character of line) {
    if (character === "\b") kept.pop();
    else kept.push(character);
  }
  return kept.join("");
}
