import { lstatSync, mkdirSync, symlinkSync, truncateSync, utimesSync } from "node:fs";
import { Worker } from "node:worker_threads";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { STAMP, withStamps } from "../../src/state/stamps.ts";
import { world } from "../support/world.ts";

function stampOf(root: string, path: string) {
  const stamps = new Float64Array(2 * STAMP);
  return withStamps(root, (stamp) => stamp(path, stamps, STAMP)).then(() => [...stamps.subarray(STAMP)]);
}

function byNode(path: string) {
  const { ctimeMs, ino, size, mtimeMs } = lstatSync(path);
  return [ctimeMs, ino, size, mtimeMs];
}

test("a stamp holds what Node's lstat gives, for any name, size and time", async () => {
  const w = world();
  const name = fc.string({ unit: "grapheme", minLength: 1, maxLength: 8 }).filter((text) => !/[\0/]|^\.+$/.test(text));
  const property = fc.asyncProperty(
    name,
    fc.nat(2 ** 20),
    fc.nat(2 ** 31 - 1),
    fc.nat(999_999),
    async (file, pages, s, µs) => {
      const path = w.write(`deep/${file}`, "");
      truncateSync(path, pages * 8192);
      utimesSync(path, s, s + µs / 1e6);
      expect(await stampOf(w.workspace, path)).toEqual(byNode(path));
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 100 });
});

test("a link is stamped itself, and what is missing is marked", async () => {
  const { workspace, write } = world();
  const file = write("file", "text");
  symlinkSync(file, `${workspace}/link`);
  mkdirSync(`${workspace}/folder`);
  for (const path of [workspace, `${workspace}/link`, `${workspace}/folder`]) {
    expect(await stampOf(workspace, path)).toEqual(byNode(path));
  }
  expect(await stampOf(workspace, "file")).toEqual(byNode(file));
  expect(await stampOf("/", file)).toEqual(byNode(file));
  expect(await stampOf(file, file)).toEqual(byNode(file));
  expect((await stampOf(workspace, `${workspace}/gone`))[0]).toBe(-1);
  expect((await stampOf(`${workspace}/gone`, `${workspace}/gone/file`))[0]).toBe(-1);
});

test("the worker keeps two lists apart", async () => {
  const { write, workspace } = world();
  const [one, other] = [write("one", "1"), write("other", "22")];
  const worker = new Worker("./dist/lstat.worker.cjs");
  onTestFinished(async () => void (await worker.terminate()));
  async function pass(key: string, paths?: string[]) {
    const progress = new Int32Array(new SharedArrayBuffer(8));
    const stamps = new Float64Array(new SharedArrayBuffer(8 * STAMP));
    worker.postMessage({ key, root: workspace, paths, progress, stamps });
    await expect.poll(() => Atomics.load(progress, 1), { timeout: 10_000 }).toBe(1);
    return [...stamps];
  }
  await pass("a", [one]);
  await pass("b", [other]);
  expect(await pass("a")).toEqual(byNode(one));
});
