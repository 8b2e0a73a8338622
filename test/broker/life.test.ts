import { spawn } from "node:child_process";
import { once } from "node:events";
import { statSync } from "node:fs";
import { dirname } from "node:path";
import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import * as z from "zod";
import { brokerRunning, callBroker } from "../../src/broker/client.ts";
import { handle, type Method } from "../../src/broker/method.ts";
import { type Broker, openBroker } from "../../src/broker/server.ts";
import { allowHostingBroker } from "../../src/broker/start.ts";
import { connectTo, socketPath } from "../../src/broker/wire.ts";
import { HandrailError } from "../../src/state/errors.ts";
import { program, world } from "../support/world.ts";

// With no Node to start, the broker is hosted in the process that needs it.
vi.mock("../../src/state/programs.ts", async (original) => ({
  ...(await original<object>()),
  findNode: () => undefined,
}));

const work: Method<string, string, string> = { name: "work", params: z.string() };
let brokers: Broker[] = [];
let started: string[] = [];
let busy = false;

allowHostingBroker(async () => {
  const handler = handle(work, async (task, { signal, emit }) => {
    started.push(task);
    if (task === "fail") throw new HandrailError("TARGET_UNRESOLVED", "No such window.");
    if (task === "hang") await Promise.all([once(signal, "abort"), emit("hanging")]);
    signal.throwIfAborted();
    return `did ${task}`;
  });
  const broker = await openBroker(() => [{ handlers: [handler], busy: () => busy }], 200);
  if (broker) brokers.push(broker);
});

afterEach(async () => {
  for (const broker of brokers) broker.retire();
  await Promise.all(brokers.map((broker) => broker.done));
  [brokers, started, busy] = [[], [], false];
});

test("it starts on need behind a private socket, and errors keep their code", async () => {
  expect(await brokerRunning()).toBe(false);
  expect(await callBroker(work, "x")).toBe("did x");
  expect(statSync(dirname(socketPath())).mode & 0o777).toBe(0o700);
  await expect(callBroker(work, "fail")).rejects.toMatchObject({ code: "TARGET_UNRESOLVED" });
});

test("it stays while busy, goes when idle, and a request that meets its exit runs once", async () => {
  busy = true;
  await callBroker(work, "first");
  await new Promise((done) => setTimeout(done, 600));
  expect(await brokerRunning()).toBe(true);
  busy = false;
  await brokers[0].done;
  expect(await callBroker(work, "second")).toBe("did second");
  expect(started).toEqual(["first", "second"]);
});

test("a request that was under way when the broker ended is not sent again", async () => {
  const lost = callBroker(work, "hang", { onEvent: () => brokers[0].retire() });
  await expect(lost).rejects.toMatchObject({ code: "BROKER_UNAVAILABLE" });
  expect(await callBroker(work, "next")).toBe("did next");
  expect(started).toEqual(["hang", "next"]);
});

test("a stop ends open requests", async () => {
  const stopped = callBroker(work, "hang", {
    onEvent: () => brokers[0].stop(new HandrailError("STOPPED", "Stopped.")),
  });
  await expect(stopped).rejects.toMatchObject({ code: "STOPPED" });
});

test("no input on its socket ends it", async () => {
  busy = true;
  await callBroker(work, "first");
  const request = fc.record({
    id: fc.integer(),
    method: fc.constantFrom("work", "__proto__", ""),
    params: fc.jsonValue(),
  });
  const input = fc.oneof(
    fc.uint8Array().map((bytes) => Buffer.from(bytes)),
    fc.json(),
    request.map((value) => JSON.stringify(value)),
  );
  await fc.assert(
    fc.asyncProperty(input, async (bytes) => {
      const socket = await connectTo(socketPath());
      socket?.resume().write(bytes);
      await once(socket?.end("\n") ?? process, "close");
      expect(await callBroker(work, "x")).toBe("did x");
    }),
    { seed: 4, numRuns: 150 },
  );
  expect(brokers).toHaveLength(1);
});

test("of several brokers that race one stays, and a killed one is replaced", async () => {
  const w = world();
  const start = () => spawn(process.execPath, [program, "broker"], { env: w.env, stdio: "ignore" });
  const racers = [start(), start(), start(), start()];
  await vi.waitUntil(() => racers.filter((racer) => racer.exitCode === 0).length === 3, 30_000);
  const winner = racers.find((racer) => racer.exitCode === null);
  expect(w.brokers()).toEqual([winner?.pid]);
  winner?.kill("SIGKILL");
  await vi.waitUntil(() => winner?.signalCode, 30_000);
  const next = start();
  await vi.waitUntil(() => w.brokers()[0] === next.pid, 30_000);
});
