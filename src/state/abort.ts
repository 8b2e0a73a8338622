/** A request to the desktop takes two. */
const SPARES = 2;

const spares: AbortController[] = [];
let restocking = false;

/**
 * Node takes as long to make a signal as to read a small file, so the next ones are made once the present work has
 * ended or has to wait. `meanwhile` runs then too.
 */
export function freshController(meanwhile?: () => void): AbortController {
  if (meanwhile || !restocking) setImmediate(restock, meanwhile);
  restocking = true;
  return spares.pop() ?? new AbortController();
}

function restock(meanwhile: (() => void) | undefined): void {
  restocking = false;
  meanwhile?.();
  while (spares.length < SPARES) {
    const spare = new AbortController();
    void spare.signal;
    spares.push(spare);
  }
}
