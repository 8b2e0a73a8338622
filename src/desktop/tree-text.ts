import type { UiNode } from "./desktop.ts";

const LONGEST_NAME = 300;
const LONGEST_VALUE = 2000;
/** Without a name or a value, these only hold other elements. */
const LAYOUT_ROLES = ["group", "text", "image", "separator", "scrollbar", "cell"];
const LABELLED_ROLES = ["textbox", "password", "combobox", "spinbutton", "slider", "list"];

function quote(text: string, limit: number): string {
  const cut = text.length > limit ? ` (cut at ${limit} characters)` : "";
  return JSON.stringify(text.slice(0, limit)) + cut;
}

export function quoteValue(value: string): string {
  return quote(value, LONGEST_VALUE);
}

function describe({ role, name, value, states }: UiNode): string {
  const words = [role, name && quote(name, LONGEST_NAME)];
  if (value && value !== name && !(role === "text" && value.trim() === name) && role !== "password")
    words.push(`= ${quoteValue(value)}`);
  const implied = role === "textbox" || role === "password" ? "editable" : undefined;
  return [...words, ...states.filter((state) => state !== implied)].filter(Boolean).join(" ");
}

function saysNothing(node: UiNode, parentText: string): boolean {
  const isField = node.states.includes("editable") && node.role !== "text";
  if (!LAYOUT_ROLES.includes(node.role) || node.value?.trim() || isField) return false;
  return node.name === "" || node.name === parentText;
}

/** A label just before the field that it names, or a cell's second copy of its text. */
function repeats(node: UiNode, index: number, { role, children: siblings }: UiNode): boolean {
  if (node.children.length > 0) return false;
  if (node.role === "cell" && role === "cell") {
    return node.name !== "" && siblings.findIndex(({ name }) => name === node.name) < index;
  }
  const next = siblings[index + 1];
  return node.role === "text" && !node.value && node.name === next?.name && LABELLED_ROLES.includes(next.role);
}

/** An element a line, indented by depth. With a query: the elements and rows that mention it, and what they hold. */
export function treeText(root: UiNode, query: string | undefined, refOf: (node: UiNode) => string): string {
  const lines: string[] = [];
  const wanted = query?.toLowerCase() ?? "";
  const mentions = (node: UiNode): boolean =>
    describe(node).toLowerCase().includes(wanted) || (node.role === "row" && node.children.some(mentions));
  const visit = (node: UiNode, depth: number, parentText: string): void => {
    const text = saysNothing(node, parentText) ? undefined : describe(node);
    const shown = text !== undefined && (!wanted || depth > 0 || mentions(node));
    if (shown) lines.push(`${" ".repeat(depth)}[${refOf(node)}] ${text}`);
    for (const [index, child] of node.children.entries()) {
      if (repeats(child, index, node)) continue;
      visit(child, shown ? depth + 1 : depth, shown ? node.value || node.name : parentText);
    }
  };
  visit(root, 0, "");
  return lines.join("\n");
}

export function descendants(node: UiNode): UiNode[] {
  return node.children.flatMap((child) => [child, ...descendants(child)]);
}

/** Labels are compared without case, and without the dots that promise a dialog. */
export function hasLabel(node: Pick<UiNode, "name">, label: string): boolean {
  const plain = (text: string): string =>
    text
      .trim()
      .toLowerCase()
      .replace(/\s*(\.\.\.|…)$/, "");
  return plain(node.name) === plain(label);
}
