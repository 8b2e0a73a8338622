import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { setUp, uniqueSleep } from "./support.ts";

test("a list that was already read shows at once what another server started, and what was deleted", async () => {
  const { w, start, read } = await setUp("full_auto");
  const other = await w.connect();
  const listed = async () => (await other.call("list_background")).bodies.jobs?.match(/^\w{9}/gm) ?? [];
  const ended: string[] = [];
  for (let round = 0; round < 4; round++) {
    // Long enough for the names to be kept.
    await sleep(40);
    expect(await listed()).toEqual(ended);
    ended.unshift(await start("true"));
    await read(ended[0], { wait: 30 });
    expect(await listed()).toEqual(ended);
  }
  await sleep(40);
  await listed();
  for (const folder of ["jobs", "job-index/background"])
    rmSync(`${w.state}/${folder}/${ended[1]}`, { recursive: true });
  expect((await other.call("list_background")).fields).toEqual({ count: "3" });
});

test("a running job is listed however old, and is not counted among those left out", async () => {
  const { w, start, read } = await setUp("full_auto");
  const oldest = await start(uniqueSleep());
  // Ids sort by age only to the second.
  await sleep(1000);
  for (let count = 0; count < 5; count++) await read(await start("true"), { wait: 30 });
  const newest = await start(uniqueSleep());
  const lines = (await w.cli(["jobs", "--lines", "2"])).stdout.trim().split("\n");
  expect(lines.map((line) => line.replace(/^\w+ +exited.*/, "ended").replace(/ +running.*/, ""))).toEqual([
    ...[newest, oldest, "ended", "ended"],
    "3 older jobs not shown; raise --lines.",
  ]);
});
