import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import sharp from "sharp";
import { expect, test } from "vitest";
import { describeUnless } from "../support/needs.ts";
import { program, world } from "../support/world.ts";

test("a SIGKILL during writes leaves the old or the new bytes whole", async () => {
  const versions = ["a", "b"].map((mark) => `${mark}!\n${`${mark.repeat(99)}\n`.repeat(15_000)}`);
  const { connect, read, workspace } = world({ files: { f: versions[0] } });
  for (let round = 0; round < 6; round++) {
    const agent = await connect();
    const write = (turn: number) => agent.call("write_file", { path: "f", content: versions[turn % 2] });
    expect((await write(1)).code).toBeUndefined();
    const writing = Promise.allSettled(Array.from({ length: 6 }, (_, turn) => write(turn)));
    for (const until = Date.now() + 5 + round * 29; Date.now() < until; await sleep(1)) {
      expect(versions.includes(read("f"))).toBe(true);
    }
    process.kill(agent.pid, "SIGKILL");
    await writing;
    expect(versions.includes(read("f"))).toBe(true);
  }
  await (await connect()).call("write_file", { path: "f", content: "last" });
  expect(readdirSync(workspace)).toEqual(["f"]);
});

test("without its optional packages, files are written, small images read, and the rest is explained", async () => {
  const image = (width: number) => sharp({ create: { width, height: 9, channels: 3, background: "red" } }).png();
  const leftOver = `.handrail-${createHash("sha1").update("a").digest("hex").slice(0, 12)}.tmp`;
  const { connect, root, read, workspace } = world({
    files: { a: "one", [leftOver]: "o", small: await image(9).toBuffer(), wide: await image(2001).toBuffer() },
  });
  const hook = join(root, "bare.cjs");
  writeFileSync(
    hook,
    `const Module = require("node:module"), resolve = Module._resolveFilename;
     Module._resolveFilename = (name, ...rest) =>
       resolve.call(Module, /^(sharp|koffi|@vscode\\/ripgrep-)/.test(name) ? "absent-package" : name, ...rest);`,
  );
  const { call } = await connect({ env: { NODE_OPTIONS: `--require ${hook}` } });
  await call("write_file", { path: "a", content: "2" });
  await call("write_file", { path: "b", content: "new" });
  expect([read("a"), read("b")]).toEqual(["2", "new"]);
  expect(readdirSync(workspace).sort()).toEqual(["a", "b", "small", "wide"]);
  expect((await call("list_directory", { path: "." })).text).toMatch(/^file 3 \d{4}-\S+ b$/m);
  expect((await call("read_file", { path: "small" })).image.mimeType).toBe("image/png");
  expect((await call("read_file", { path: "wide" })).text).toMatch(/^UNSUPPORTED: .*sharp is missing/);
  // The system may have a ripgrep of its own.
  expect((await call("search_files", { pattern: "new" })).text).toMatch(/^UNSUPPORTED: .*ripgrep|^1:new$/m);
});

const canMount = spawnSync("unshare", ["-rm", "true"]).status === 0;

describeUnless(canMount ? undefined : "needs user namespaces", "on a full disk", () => {
  test("a write fails by name, and the old file stays", () => {
    const { env, workspace } = world();
    const script = `mount -t tmpfs -o size=32k tmpfs "$0" && cd "$0" && echo old > a && "$@" 2>&1; echo; ls -A; cat a`;
    const call = [
      process.execPath,
      program,
      "call",
      "write_file",
      JSON.stringify({ path: "a", content: "x".repeat(90_000) }),
    ];
    const { stdout } = spawnSync("unshare", ["-rm", "sh", "-c", script, workspace, ...call], { env, encoding: "utf8" });
    expect(stdout).toMatch(/^DISK_FULL: The disk is full: \S+\/project\/a\..*\n+a\nold\n$/);
  });
});
