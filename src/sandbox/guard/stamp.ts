import type { Stats } from "node:fs";
import { hasSettled } from "../../state/settled.ts";

const MAX_ENTRIES = 250_000;

/** Remembers what was worked out from a file or folder for as long as it is unchanged. */
export class StampCache<T> {
  readonly #entries = new Map<string, { ctimeMs: number; ino: number; value: T }>();

  get(key: string, found: Stats, make: () => T): T {
    const known = this.#entries.get(key);
    if (known?.ctimeMs === found.ctimeMs && known.ino === found.ino) return known.value;
    // A time that lies ahead, as from a file server, could be stamped again.
    const settled = found.ctimeMs < Date.now() && hasSettled(found);
    const value = make();
    if (this.#entries.size >= MAX_ENTRIES) this.clear();
    if (settled) this.#entries.set(key, { ctimeMs: found.ctimeMs, ino: found.ino, value });
    return value;
  }

  clear(): void {
    this.#entries.clear();
  }
}
