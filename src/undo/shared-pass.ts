/** One `lstat` pass over a list of paths, which the server and a worker thread share chunk by chunk. */
export interface SharedPass {
  /** Names the list, which the worker keeps. */
  key: string;
  /** A folder that all the paths lie in, which shortens the way to them. */
  root: string;
  /** Sent only when the list is new. */
  paths?: (string | Uint8Array)[];
  /** Slot 0 counts the chunks that are taken. Slot 1 + N is set once the worker has stamped chunk N. */
  progress: Int32Array;
  /** A stamp for each path. */
  stamps: Float64Array;
}

export const CHUNK = 128;

export function takeChunk({ progress }: Pick<SharedPass, "progress">): number | undefined {
  const chunk = Atomics.add(progress, 0, 1);
  return chunk < progress.length - 1 ? chunk : undefined;
}
