let spare: AbortController | undefined;

/**
 * Node takes as long to make a signal as to read a small file, so the next one is made once the present work has
 * ended or has to wait. `meanwhile` runs then too.
 */
export function freshController(meanwhile?: () => void): AbortController {
  const controller = spare ?? new AbortController();
  spare = undefined;
  setImmediate(restock, meanwhile);
  return controller;
}

function restock(meanwhile: (() => void) | undefined): void {
  meanwhile?.();
  spare ??= new AbortController();
  void spare.signal;
}
