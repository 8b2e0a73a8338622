import type { Bench } from "./bench.ts";

export const SMALL_CALL_RUNS = 5;

/** A piece of the benchmark that can be run alone, by its name. */
export interface Row {
  name: string;
  /** How often it is run, each time on new servers. One server's small calls can be a tenth faster than the next's. */
  runs?: number;
  run(bench: Bench): Promise<Figure[]>;
}

/** One line of the table. Less is better in every unit. */
export interface Figure {
  work: string;
  value: number;
  /** Default: ms. */
  unit?: "ms" | "MB" | "KB";
  beside?: { name: string; value: number };
  /** `faster: 2` is half of what stands beside it or less; `within: 1.2` is at most a fifth more. */
  target?: { faster: number } | { within: number } | { under: number };
}
