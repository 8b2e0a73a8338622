import { setFlagsFromString } from "node:v8";

let keptSmall = false;

/** A flood of terminal output is all short-lived garbage, which V8 would answer by growing its heap. */
export function keepHeapSmall(): void {
  keptSmall = true;
  setFlagsFromString("--semi-space-growth-factor=1");
  setFlagsFromString("--optimize-for-size");
}

/** For short work with thousands of calls in flight, which in a small heap spends half its time collecting. */
export async function withRoomyHeap<T>(work: () => Promise<T>): Promise<T> {
  setFlagsFromString("--no-optimize-for-size");
  try {
    return await work();
  } finally {
    if (keptSmall) keepHeapSmall();
  }
}
