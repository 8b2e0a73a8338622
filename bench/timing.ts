import { setTimeout as sleep } from "node:timers/promises";
import { parseReply } from "../test/support/world.ts";
import type { Arguments, Reply, Server } from "./server.ts";

export const GAP_MS = 20;
/** A model's first answer is never quicker than this. */
export const THINKING_MS = 500;
const TURNS = 5;

/** Does the work once, checks it, and gives the time that it took. No round is given to it twice. */
export type Trial = (round: number) => Promise<number>;

/** Texts that the reply must hold, or a check of its own. A reply that is a failure needs the latter. */
export type Expected = string[] | ((reply: Reply) => unknown);

/**
 * Each trial's median. The trials take turns, in rotating order, so that drift hits all alike. A turn is a run of
 * calls and not one, because a server must not get its rivals' time as rest; its first call had that, and is left out.
 */
export async function medians<Name extends string>(
  samples: number,
  trials: Record<Name, Trial>,
): Promise<Record<Name, number>> {
  const entrants = Object.entries<Trial>(trials).map(([name, trial]) => ({
    name,
    trial,
    round: 0,
    times: [] as number[],
  }));
  const turns = Math.min(TURNS, samples);
  const length = Math.ceil(samples / turns);
  // Turn -1 warms up.
  for (let turn = -1; turn < turns; turn++) {
    for (const entrant of entrants) {
      if (length > 1) await entrant.trial(entrant.round++);
      for (let call = 0; call < length; call++) {
        const time = await entrant.trial(entrant.round++);
        if (turn >= 0) entrant.times.push(time);
      }
    }
    entrants.push(...entrants.splice(0, 1));
  }
  return Object.fromEntries(entrants.map(({ name, times }) => [name, median(times)])) as Record<Name, number>;
}

export function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}

/** Pauses, then times `work`. The check is off the clock. */
export async function timed<Result>(
  work: () => Result | Promise<Result>,
  check?: (result: Result) => unknown,
  gapMs: number = GAP_MS,
): Promise<number> {
  if (gapMs > 0) await sleep(gapMs);
  const started = performance.now();
  const result = await work();
  const time = performance.now() - started;
  await check?.(result);
  return time;
}

export function timedCall(
  server: Server,
  tool: string,
  args: Arguments,
  expected: Expected,
  gapMs?: number,
): Promise<number> {
  const check = (reply: Reply): unknown => (Array.isArray(expected) ? assertSays(reply, ...expected) : expected(reply));
  return timed(
    () => server.send(tool, args),
    (result) => check(parseReply(result)),
    gapMs,
  );
}

/** The reply is no failure, and holds each of the texts. */
export function assertSays({ code, text }: Pick<Reply, "code" | "text">, ...texts: string[]): void {
  const lacking = texts.find((wanted) => !text.includes(wanted));
  if (code === undefined && lacking === undefined) return;
  throw new Error(`Expected ${JSON.stringify(lacking?.slice(0, 80) ?? "success")}, and got: ${text.slice(0, 600)}`);
}
