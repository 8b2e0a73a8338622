import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { connect } from "node:net";
import { describe, expect, onTestFinished } from "vitest";
import { describeUnless, missing, missingSandbox, skipIf } from "../support/needs.ts";
import { type ConnectOptions, world } from "../support/world.ts";

type WorldOptions = Parameters<typeof world>[0];

export const noSandbox = missingSandbox();

/** A world and a server in it. Jobs that a failing test leaves are killed. */
export async function setUp(mode: string, options: WorldOptions = {}, connection?: ConnectOptions) {
  skipIf(missing("ps"));
  const w = world({ ...options, config: { default_mode: mode, ...options.config } });
  onTestFinished(async () => {
    if (processesWith(`${w.state}/jobs`).length === 0) return;
    const { stdout } = await w.cli(["jobs", "--json"]);
    const running = stdout.matchAll(/"job_id":"(\w+)","status":"running"/g);
    await Promise.all(Array.from(running, ([, id]) => w.cli(["jobs", id, "--kill"])));
  });
  const agent = await w.connect(connection);
  const run = (command: string, more = {}) => agent.call("run_command", { command, ...more });
  const start = async (command: string, more = {}) => {
    const reply = await agent.call("run_background", { command, ...more });
    expect(reply.fields, reply.text).toHaveProperty("job_id");
    return reply.fields.job_id;
  };
  const read = (job_id: string, more = {}) => agent.call("read_background", { job_id, ...more });
  return { w, agent, run, start, read };
}

/** A tree is found through its PID namespace in the sandbox, and by other means on the host. */
export function inBothPlaces(suite: (mode: string) => void) {
  describeUnless(noSandbox, "in the sandbox", () => suite("restricted"));
  describe("on the host", () => suite("full_auto"));
}

/** A `sleep` that no other process on this computer resembles. */
export function uniqueSleep() {
  return `sleep 99.${randomInt(1e8, 1e9)}`;
}

export function processesWith(text: string) {
  const lines = execFileSync("ps", ["-Aww", "-o", "pid=,command="], { encoding: "utf8", maxBuffer: 1 << 28 });
  return lines.split("\n").filter((line) => line.includes(text));
}

export function eventually<T>(read: () => T | Promise<T>) {
  return expect.poll(read, { timeout: 30_000, interval: 50 });
}

export function isOpen(port: number) {
  return new Promise((done) => {
    const socket = connect(port, "127.0.0.1");
    socket.once("error", () => done(false)).once("connect", () => done(Boolean(socket.destroy())));
  });
}
