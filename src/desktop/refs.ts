import { readFileSync } from "node:fs";
import { join } from "node:path";
import { writeAtomic } from "../state/atomic.ts";
import { HandrailError, ignoring } from "../state/errors.ts";
import { ensureStateFolder } from "../state/folders.ts";
import type { UiNode } from "./desktop.ts";

const KEPT = 20_000;
const BLOCK = 500;
const WRAP_AT = 1_000_000;

export interface Element {
  /** As the agent was shown it. */
  node: UiNode;
  windowId: number;
}

let next = 0;
let reservedTo = 0;

/** Numbers are reserved on disk, so that a later broker does not give an old ref to another element. */
function newRef(): string {
  if (next === reservedTo) {
    const file = join(ensureStateFolder("desktop"), "last-ref");
    next = (Number(ignoring(["ENOENT"], () => readFileSync(file, "utf8"))) || 0) % WRAP_AT;
    writeAtomic(file, `${next + BLOCK}\n`);
    reservedTo = next + BLOCK;
  }
  return `e${++next}`;
}

export function staleRef(ref: string): HandrailError {
  return new HandrailError("STALE_REF", `${ref} is gone, hidden or changed. Take a new ui_snapshot.`);
}

/** An element keeps its ref for as long as it keeps its role and name. */
export class Refs {
  private readonly elements = new Map<string, Element & { identity: string }>();
  private readonly byIdentity = new Map<string, string>();

  name(node: UiNode, windowId: number): string {
    const identity = node.key === undefined ? "" : `${windowId}\0${node.key}\0${node.role}\0${node.name}`;
    const ref = this.byIdentity.get(identity) ?? newRef();
    if (identity) this.byIdentity.set(identity, ref);
    this.elements.delete(ref);
    this.elements.set(ref, { node, windowId, identity });
    for (const [oldest, element] of this.elements) {
      if (this.elements.size <= KEPT) break;
      this.elements.delete(oldest);
      this.byIdentity.delete(element.identity);
    }
    return ref;
  }

  find(ref: string): Element {
    const element = this.elements.get(ref);
    if (!element) throw staleRef(ref);
    return element;
  }
}
