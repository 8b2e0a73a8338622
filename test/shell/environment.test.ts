import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { findProgram } from "../../src/state/programs.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";
import { eventually, noSandbox, processesWith, setUp, uniqueSleep } from "./support.ts";

const POSIX_PATH = 'export PATH="$HOME/.tools/bin:$PATH"';

/** Runs a command in a home with these start-up files, and a tool that only they put on PATH. */
async function runWith(shell: string, files: Record<string, string>) {
  const w = world({ env: { SHELL: findProgram(shell) as string } });
  w.write(join(w.home, ".tools/bin/only-here"), "#!/bin/sh\necho found", 0o755);
  for (const [name, text] of Object.entries(files)) w.write(join(w.home, name), text);
  const agent = await w.connect();
  return { w, run: () => agent.call("run_command", { command: "only-here" }) };
}

for (const [shell, file, line] of [
  ["bash", ".bashrc", POSIX_PATH],
  ["zsh", ".zshrc", POSIX_PATH],
  ["fish", ".config/fish/config.fish", "set -gx PATH $HOME/.tools/bin $PATH"],
]) {
  describeUnless(noSandbox ?? missing(shell), shell, () => {
    test(`a tool that only ${file} puts on PATH is found, and what the file prints is not shown`, async () => {
      const { w, run } = await runWith(shell, {
        [file]: `printf 'PATH=/wrong'; echo noise >&2; echo >> ~/reads\n${line}\n`,
      });
      for (const reply of [await run(), await run()]) expect(reply.bodies).toEqual({ stdout: "found\n" });
      expect(w.read("../reads")).toBe("\n");
    });
  });
}

describeUnless(noSandbox, "the environment", () => {
  test("an rc file that hangs is given up, and the profile still counts", async () => {
    const sleep = uniqueSleep();
    const { run } = await runWith("bash", { ".bashrc": sleep, ".bash_profile": POSIX_PATH });
    expect((await run()).bodies.stdout).toBe("found\n");
    expect(processesWith(sleep)).toEqual([]);
  });

  test("reading it leaves the shell's history alone", async () => {
    const history = "ls\n".repeat(2000);
    const rc = `${POSIX_PATH}; [ -t 0 ] || return; HISTFILESIZE=9999`;
    const { w, run } = await runWith("bash", { ".bashrc": rc, ".bash_history": history });
    expect((await run()).bodies.stdout).toBe("found\n");
    expect(w.read("../.bash_history")).toBe(history);
  });

  test("what npx adds for the server is not the user's", async () => {
    const PATH = "/somewhere/node_modules/.bin:/usr/bin:/bin";
    const { run } = await setUp("restricted", { env: { PATH, npm_execpath: "/npm", npm_config_prefix: "/somewhere" } });
    const { stdout } = (await run("env")).bodies;
    expect(stdout).toContain("/usr/bin");
    expect(stdout).not.toContain("/somewhere");
  });

  test("a secret of the server is not shown, and is in no log", async () => {
    const { w, run } = await setUp("restricted", { env: { X_TOKEN: "hunter2hunter2", PLAIN: "visible" } });
    const reply = await run("env");
    expect(reply.text).toContain("PLAIN=visible");
    expect(reply.text).not.toContain("hunter2");
    await run("API_TOKEN=hunter2hunter2 true");
    // A job's files are still being tidied, and grep gives 2 where one goes from under it.
    const search = () => spawnSync("grep", ["-rq", "hunter2", w.state]).status;
    await eventually(search).toBe(1);
  });
});
