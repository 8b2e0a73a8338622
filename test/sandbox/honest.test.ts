import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";

describeUnless(missing("bwrap", "git", "pkill", "python3"), "what would fail without a word in the sandbox", () => {
  test("a push to a hidden folder asks for it in the same prompt, and arrives", async () => {
    const w = world({ files: { "a.txt": "a\n" } });
    const host = (line: string) =>
      execFileSync("bash", ["-ec", line], { cwd: w.workspace, env: w.env, encoding: "utf8" });
    host(`git config --global user.name t; git config --global user.email t@example.test
      git init -q --bare ~/backup.git; git init -q -b main; git add -A; git commit -qm first; git remote add origin ~/backup.git`);
    const agent = await w.connect({ human: () => "once" });
    expect((await agent.call("run_command", { command: "git push -u origin main" })).fields.exit_code).toBe("0");
    expect(agent.prompts).toEqual([expect.stringContaining(`read and write ${w.home}/backup.git`)]);
    expect(host("git -C ~/backup.git log --format=%s main")).toBe("first\n");
  });

  test("a search for a process to signal says that it saw only its own", async () => {
    const agent = await world().connect();
    const reply = await agent.call("run_command", { command: "pkill -0 -x no-such-name" });
    expect(reply.fields.note).toContain("kill_background");
  });

  test("a deleted repository is reported as deleted, with one note on what stayed, and comes back", async () => {
    const w = world();
    const agent = await w.connect({ human: () => "once" });
    await agent.call("run_command", { command: "git init -q --template= && mkdir .git/hooks" });
    for (const name of ["a.sample", "b.sample"]) w.write(`.git/hooks/${name}`, "");
    const { fields } = await agent.call("run_command", { command: "rm -rf .git" });
    expect(fields.changed).toBe("D .git/");
    expect(fields.sandbox.match(/\S+ is a git hook/g)).toEqual([`${w.workspace}/.git/hooks is a git hook`]);
    expect(fields.sandbox).toMatch(/to remove.*sandbox: false/);
    expect((await agent.call("undo_changes")).fields.changed).toBe("A .git/");
    await agent.call("run_command", { command: "rm -rf .git", sandbox: false });
    expect(existsSync(`${w.workspace}/.git`)).toBe(false);
  });

  test("a note names a next step that works", async () => {
    const w = world({ files: { "../.bashrc": "# mine\n", "../other/a": "" } });
    const agent = await w.connect({ human: () => "once" });
    const run = async (command: string) => (await agent.call("run_command", { command })).fields;
    expect((await run("echo x >> ~/.bashrc")).sandbox).toMatch(/start-up file.*use write_file or edit_file/);
    await agent.call("request_access", { path: "~/other", write: true, reason: "tidy" });
    expect((await run("rm -r ~/other")).sandbox).toMatch(/other is itself .* a grant.*sandbox: false/);
    expect((await run("echo 'xdg-open: no method available for opening a' >&2")).sandbox).toContain("app_open_path");
  });

  test.each([
    ['node -e \'require("fs").writeFileSync("new.txt", "")\'', "HOME/other/new.txt is read-only"],
    ['python3 -c \'open("new.txt", "w")\'', "HOME/other/new.txt is read-only"],
    ["for f in a b c; do touch $f; done", "HOME/other/ is read-only"],
    ["sh ./zip.sh", "It ran in HOME/other, which is read-only"],
  ])("a note names the place that could not be written: %s", async (command, start) => {
    const zip = "echo 'zip I/O error: Read-only file system'; exit 15";
    const w = world({ files: { "../other/zip.sh": zip } });
    const agent = await w.connect({ human: () => "once" });
    await agent.call("request_access", { path: "~/other", reason: "look" });
    const { fields } = await agent.call("run_command", { command: `cd ~/other && ${command}` });
    expect(fields.sandbox?.replace(w.home, "HOME").slice(0, start.length)).toBe(start);
  });

  test("the bus is not taken for a port, nor a hidden journal for an empty one", async () => {
    const agent = await world().connect();
    const run = async (command: string) => (await agent.call("run_command", { command })).fields;
    const bus = await run("echo 'Failed to connect to bus: No medium found' >&2; exit 1");
    expect([bus.sandbox, bus.network]).toEqual([expect.stringContaining("daemons"), undefined]);
    expect((await run("echo 'No journal files were found.' >&2")).sandbox).toContain("journal is hidden");
  });

  test("a prompt that would grant all of home says so, and names the path that the line does", async () => {
    const w = world({ files: { "a.txt": "", "../Documents/b.txt": "" } });
    const agent = await w.connect({ human: () => "deny" });
    for (const command of ["cp a.txt ~/copy.txt", "echo x > ~/Documents/c"])
      await agent.call("run_command", { command });
    expect(agent.prompts[0]).toMatch(new RegExp(`• ${w.home}/copy.txt is outside.* ALL of ${w.home}\\. `));
    expect(agent.prompts[1]).not.toContain("ALL of");
  });

  test("habits from a lasting shell get a note, and ordinary lines none", async () => {
    const agent = await world({ files: { "lib/a": "" } }).connect();
    const run = async (command: string) => (await agent.call("run_command", { command })).fields;
    for (const line of ["cd lib", "export A=1"]) expect((await run(line)).note).toContain("does not last");
    expect((await run("cd lib && ls")).note).toBeUndefined();
    expect((await agent.call("execute_command", { command: "ls -la lib" })).fields.note).toContain("in args");
    expect((await run("echo 'Error opening terminal: unknown.' >&2; exit 1")).sandbox).toContain("terminal: true");
  });

  test("a missing file is not blamed on the network", async () => {
    const agent = await world().connect();
    const reply = await agent.call("run_command", { command: "touch x; echo FileNotFoundError >&2; exit 1" });
    expect([reply.fields.exit_code, reply.fields.network]).toEqual(["1", undefined]);
  });
});
