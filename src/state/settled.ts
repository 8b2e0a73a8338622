import type { Stats } from "node:fs";

/**
 * Whether any later write is sure to alter the change time. File systems stamp with a coarse clock, of up to 10 ms, or
 * 2 s where they keep whole seconds, so a second write within one tick leaves the same times.
 */
export function hasSettled({ ctimeMs }: Stats): boolean {
  return Math.abs(Date.now() - ctimeMs) > (ctimeMs % 1000 === 0 ? 2100 : 25);
}
