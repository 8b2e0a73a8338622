import { existsSync } from "node:fs";
import { childrenOf } from "../../src/shell/tree.ts";
import { eventually } from "../shell/support.ts";
import type { Agent, World } from "../support/world.ts";

/** Lists the tools, and waits until the server has done what it does after that. It leaves a `~/.bashrc`. */
export async function listAndWarmUp(w: World, { client, pid }: Agent) {
  w.write("../.bashrc", `: > ${w.root}/rc-read`);
  await client.listTools();
  await eventually(() => existsSync(`${w.root}/rc-read`) && childrenOf(pid)).toEqual([]);
  await client.ping();
}
