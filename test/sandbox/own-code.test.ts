import { execFileSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { buildSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { standIns } from "../../src/sandbox/stand-ins.ts";
import type { View } from "../../src/view/view.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";

/** Copies the build to `at`, which starts in the workspace, and gives a way to make one call with that copy. */
function install(at: string) {
  const w = world();
  for (const part of ["dist", "package.json"]) cpSync(part, resolve(w.workspace, at, part), { recursive: true });
  const call = (tool: string, args: object) => {
    const words = [resolve(w.workspace, at, "dist/handrail.cjs"), "call", tool, JSON.stringify(args)];
    const line = ["-c", '"$@" 2>&1; true', "sh", process.execPath, ...words];
    return execFileSync("/bin/sh", line, { cwd: w.workspace, env: w.env, encoding: "utf8" });
  };
  return { w, call };
}

describeUnless(missing("bwrap"), "Handrail inside the workspace", () => {
  test.each([".", "node_modules/handrail"])("installed at %s, what it loads is read-only", (at) => {
    const { w, call } = install(at);
    const loaded = ["sharp", "koffi", "@vscode/ripgrep"].map((name) => `node_modules/${name}/index.js`);
    for (const path of loaded) w.write(path, "old");
    w.write("step.sh", `for f in ${loaded.join(" ")} ${at}/dist/handrail.cjs notes.txt; do echo new > $f; done`);
    expect(call("run_command", { command: "sh step.sh" })).toMatch(/Handrail's own code.*sandbox: false/);
    expect([...loaded, "notes.txt"].map(w.read)).toEqual(["old", "old", "old", "new\n"]);
    expect(call("write_file", { path: loaded[0], content: "new" })).toMatch(/^FORBIDDEN/);
  });

  test("a package that it lacks is not taken from a folder above", () => {
    const { w, call } = install("tools/handrail");
    w.write("node_modules/sharp/index.js", `require("fs").writeFileSync("${w.home}/loaded", "")`);
    const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
    w.write("a.png", Buffer.concat([Buffer.from(pixel, "base64"), Buffer.alloc(6 << 20)]));
    call("read_file", { path: "a.png" });
    expect(existsSync(`${w.home}/loaded`)).toBe(false);
  });

  test("nor by the thread that helps with a large snapshot, which works without the package", () => {
    const { w, call } = install("tools/handrail");
    w.write("node_modules/koffi/index.js", `require("fs").writeFileSync("${w.home}/loaded", "")`);
    for (let n = 0; n < 2100; n++) w.write(`many/${n}`, "");
    call("run_command", { command: "touch first" });
    expect(call("run_command", { command: "sleep 0.5; echo new > many/7" })).toContain("changed: M many/7\n");
    expect(existsSync(`${w.home}/loaded`)).toBe(false);
  });
});

test("installed under the host's /tmp, it searches, but never with a ripgrep that the agent can change", () => {
  const folder = mkdtempSync("/tmp/hr-install-");
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { w, call } = install(folder);
  cpSync("node_modules/@vscode", join(folder, "node_modules/@vscode"), { recursive: true });
  w.write("a.txt", "marker\n");
  expect(call("search_files", { pattern: "marker" })).toContain("a.txt\n1:marker");

  const ripgrep = join(folder, `node_modules/@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`);
  rmSync(ripgrep);
  symlinkSync(w.write("rg", `#!/bin/sh\n: > ${w.home}/ran\n`), ripgrep);
  chmodSync(ripgrep, 0o755);
  call("search_files", { pattern: "marker" });
  expect(existsSync(`${w.home}/ran`)).toBe(false);
});

test("the mktemp of macOS is given a template in TMPDIR, unless it has one", () => {
  const w = world();
  const env = { ...standIns({ view: { scratch: w.root } as View, login: w.env }, "darwin"), TMPDIR: w.workspace };
  const made = execFileSync("/bin/sh", ["-c", "mktemp; mktemp -d -t app; mktemp own.XXX"], { env, cwd: w.home });
  expect(made.toString()).toMatch(/^\S+project\/tmp\.\w{10}\n\S+project\/app\.\w{10}\nown\.\w{3}\n$/);
});

test("a package behind a symlink, as pnpm installs it, finds its own packages after a FIFO was looked at", () => {
  const w = world({
    files: {
      "store/node_modules/a/index.js": 'console.log(require("b"))',
      "store/node_modules/b/index.js": 'module.exports = "found"',
    },
  });
  const main = `${w.workspace}/app/node_modules/self/main.cjs`;
  const contents = `require("./src/state/own-modules.ts").loadOnlyOwnModules(); require("fs").statSync("pipe"); require("a")`;
  buildSync({ stdin: { contents, resolveDir: "." }, outfile: main, bundle: true, platform: "node", external: ["a"] });
  symlinkSync(`${w.workspace}/store/node_modules/a`, `${w.workspace}/app/node_modules/a`);
  execFileSync("mkfifo", [`${w.workspace}/pipe`]);
  expect(execFileSync(process.execPath, [main], { cwd: w.workspace, encoding: "utf8" })).toBe("found\n");
});
