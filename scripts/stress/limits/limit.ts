import type { Agent, World } from "../../../test/support/world.ts";
import { type Args, CONFIG, type Reply } from "../trial.ts";

export const MB: number = 1024 * 1024;

/**
 * A limit, the largest size that is within it, what happens past it, and a call of any size. Past it comes an error
 * code, or for a limit that only cuts, a mark in a reply that succeeds. A least size is written as a negative one.
 */
export type Limit = [name: string, most: number, past: string | RegExp, attempt: (size: number) => Promise<Reply>];

/** The limits that are tried on one server, in order. */
export type Table = (world: World, call: Agent["call"]) => Limit[];

export function configure(world: World, keys: Args): void {
  world.write(world.configFile, JSON.stringify({ ...CONFIG, ...keys }));
}

/** For a limit on how many there may be: adds one at a time up to `size`, and gives the last reply or the first error. */
export function oneByOne(add: (index: number) => Promise<Reply>): Limit[3] {
  let added = 0;
  return async (size) => {
    for (;;) {
      const reply = await add(added++);
      if (reply.code || added >= size) return reply;
    }
  };
}
