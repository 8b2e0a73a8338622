export const PARTS = ["load", "kills", "damage", "disks", "arguments", "config", "sockets", "limits"] as const;
export type Part = (typeof PARTS)[number];

export const FULL = {
  seed: 1,
  servers: 4,
  /** Calls in flight. */
  width: 64,
  calls: 20_000,
  kills: 200,
  /** Pairs of a kind of state file and a way to damage it. */
  damages: 200,
  /** Inputs for each fuzzer. */
  inputs: 3000,
  /** The longest that one part may take. */
  minutes: 30,
};
/** `quick` leaves out the costly limits, and the checks of time. */
export type Sizes = typeof FULL & { quick?: boolean };

export const QUICK: Sizes = {
  quick: true,
  seed: 1,
  servers: 2,
  width: 16,
  calls: 300,
  kills: 6,
  damages: 3,
  inputs: 150,
  minutes: 4,
};

export interface Report {
  counts: Record<string, number>;
  faults: string[];
}
