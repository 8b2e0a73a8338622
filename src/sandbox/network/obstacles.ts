import { readFileSync, statSync } from "node:fs";
import * as z from "zod";
import { writeAtomic } from "../../state/atomic.ts";
import { ensureStateFolder, statePath } from "../../state/folders.ts";
import { parseJson } from "../../state/records.ts";
import { removeFile } from "../../state/remove.ts";

const KEPT = 20;

const obstaclesSchema = z.array(z.object({ target: z.string(), message: z.string(), at: z.number() }));
type Obstacle = z.infer<typeof obstaclesSchema>[number];

function fileOf(sessionId: string): string {
  return statePath("network", `${sessionId}.obstacles`);
}

/** The latest connections that failed for one server's commands. A file lets the server look without a round trip. */
export class Obstacles {
  readonly #sessionId: string;
  #list: Obstacle[] = [];

  constructor(sessionId: string) {
    this.#sessionId = sessionId;
  }

  note(target: string, message: string): void {
    this.#save([...this.#without(target), { target, message, at: Date.now() }].slice(-KEPT));
  }

  clear(target: string): void {
    const rest = this.#without(target);
    if (rest.length < this.#list.length) this.#save(rest);
  }

  remove(): void {
    removeFile(fileOf(this.#sessionId));
  }

  #without(target: string): Obstacle[] {
    return this.#list.filter((obstacle) => obstacle.target !== target);
  }

  #save(list: Obstacle[]): void {
    this.#list = list;
    try {
      ensureStateFolder("network");
      writeAtomic(fileOf(this.#sessionId), JSON.stringify(list));
    } catch {
      // A full disk costs the reply its hint, and decides nothing.
    }
  }
}

export function obstaclesSince(sessionId: string, time: number): Obstacle[] {
  const file = fileOf(sessionId);
  if (!statSync(file, { throwIfNoEntry: false })) return [];
  const list = obstaclesSchema.safeParse(parseJson(readFileSync(file, "utf8"))).data ?? [];
  return list.filter(({ at }) => at >= time);
}
