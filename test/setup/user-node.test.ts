import { copyFileSync, existsSync, mkdirSync, readlinkSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";

const BUILT_IN = `process.execPath = "/nowhere/Helper"; process.versions.electron = "40.0.0";`;

describeUnless(missing("bwrap"), "in a client's built-in Node", () => {
  test("the broker runs in a version manager's Node, and not in an old one or a project's", async () => {
    const w = world();
    const installed = join(w.home, ".volta/tools/image/node/22.0.0/bin");
    mkdirSync(installed, { recursive: true });
    copyFileSync(process.execPath, join(installed, "node"));
    // Homebrew's and conda's builds load libraries from beside their `bin`.
    symlinkSync(join(process.execPath, "../../lib"), join(installed, "../lib"));
    w.write("bin/node", `#!/bin/sh\ntouch ${w.root}/planted-ran`, 0o755);
    const old = join(w.home, ".nvm/versions/node/v20.9.0/bin");
    w.write(join(old, "node"), `#!/bin/sh\necho 20.9.0; echo ${old}/node`, 0o755);
    w.write("../.volta/bin/node", `#!/bin/sh\nexec ${installed}/node "$@"`, 0o755);
    w.write("../.bashrc", `PATH=${w.workspace}/bin:${old}:$HOME/.volta/bin:$PATH`);

    const env = { NODE_OPTIONS: `--require ${w.write("../../built-in.cjs", BUILT_IN)}`, PATH: "/usr/bin:/bin" };
    const agent = await w.connect({ env, args: ["--workspace", w.home] });
    const started = await agent.call("run_background", { command: "echo up-$((6 * 7))", terminal: true });
    const read = await agent.call("read_background", { job_id: started.fields.job_id, wait: 30 });
    expect(read.text).toContain("up-42");
    expect(w.brokers().map((pid) => readlinkSync(`/proc/${pid}/exe`))).toEqual([join(installed, "node")]);
    expect(existsSync(join(w.root, "planted-ran"))).toBe(false);

    // Any server that may write the home folder leaves alone what the shim starts.
    const other = await w.connect({ args: ["--workspace", w.home] });
    w.write("plant.sh", `echo x > ${installed}/planted; echo x > ${w.home}/allowed`);
    await other.call("run_command", { command: "sh project/plant.sh" });
    expect([join(installed, "planted"), join(w.home, "allowed")].map(existsSync)).toEqual([false, true]);
  });
});
