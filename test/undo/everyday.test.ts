import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { missing, skipIf } from "../support/needs.ts";
import { world } from "../support/world.ts";

const SERVER = "echo up; echo up >&2; while :; do echo tick; echo tick >> own.log; sleep 0.02; done";

test("a running job's logs stay out of later commands' sets, and are in its own", async () => {
  const w = world({ files: { "server.sh": SERVER, "a.js": "1\n", "own.log": "" } });
  const agent = await w.connect({ human: () => "once" });
  const { job_id } = (await agent.call("run_background", { command: "sh server.sh > out.txt" })).fields;
  try {
    await agent.call("read_background", { job_id, wait_for: "up" });
    await agent.call("write_file", { path: "a.js", content: "2\n" });
    const run = async (command: string) => (await agent.call("run_command", { command })).fields.changed;
    expect(await run("sh -c 'sleep 0.2' > /tmp/x")).toBeUndefined();
    expect((await agent.call("undo_changes")).fields.changed).toBe("M a.js");
    expect(await run("sleep 0.2; echo more | tee -a a.*")).toBe("M a.js");
    expect(await run("echo mark >> own.log")).toBe("M own.log");
  } finally {
    expect((await agent.call("kill_background", { job_id })).fields.changed).toContain("A out.txt");
  }
});

test("a log that a command overwrites with more text is its own change, beside a running job too", async () => {
  const w = world({ files: { "trip.log": "day one\n", "a.sh": "echo something else, and longer > trip.log" } });
  const agent = await w.connect({ human: () => "once" });
  const { job_id } = (await agent.call("run_background", { command: "sh -c 'echo up; sleep 60'" })).fields;
  try {
    await agent.call("read_background", { job_id, wait_for: "up" });
    expect((await agent.call("run_command", { command: "sh a.sh" })).fields.changed).toBe("M trip.log");
    await agent.call("undo_changes");
    expect(w.read("trip.log")).toBe("day one\n");
  } finally {
    await agent.call("kill_background", { job_id });
  }
});

test("with no job running, a log that grew is the command's", async () => {
  const agent = await world({ files: { "own.log": "", "a.sh": "echo 1 >> own.log" } }).connect();
  expect((await agent.call("run_command", { command: "sh a.sh" })).fields.changed).toBe("M own.log");
});

test("with no workspace, changed paths start in the home folder, as a command's do", async () => {
  const w = world({ files: { "../Pictures/a": "", "../Desktop/b": "" } });
  const agent = await w.connect({ args: [], cwd: "/", human: () => "once" });
  expect((await agent.call("run_command", { command: "rm Pictures/a" })).fields.changed).toBe("D Pictures/a");
  expect((await agent.call("write_file", { path: "Desktop/b", content: "x" })).fields.changed).toBe("M Desktop/b");
});

test("one prompt asks for a readable folder and warns of the loss in it; a hidden one's files are not named", async () => {
  const large = Buffer.alloc(2 << 20);
  const w = world({
    files: { "../seen/big": large, "../unseen/old/big": large },
    config: { undo: { max_file_mb: 1 } },
  });
  const agent = await w.connect({ human: () => "once" });
  await agent.call("request_access", { path: "~/seen", reason: "look" });
  await agent.call("run_command", { command: "rm ~/seen/big" });
  expect(agent.prompts.slice(1)).toEqual([expect.stringMatching(/may write.*undo could not bring back/s)]);
  expect(existsSync(`${w.home}/seen/big`)).toBe(false);
  const unanswered = await (await w.connect()).call("run_command", { command: "rm -r ~/unseen/old" });
  expect([unanswered.code, unanswered.text.includes("big")]).toEqual(["APPROVAL_PENDING", false]);
});

test("a new hook runs after one prompt, and no other script is made executable", async () => {
  skipIf(missing("git"));
  const w = world();
  const git = (...args: string[]) => execFileSync("git", args, { cwd: w.workspace, env: w.env, stdio: "pipe" });
  git("init", "-q");
  const agent = await w.connect({ human: () => "once" });
  const content = "#!/bin/sh\necho from the hook; exit 1\n";
  expect((await agent.call("write_file", { path: ".git/hooks/pre-commit", content })).text).toContain("no chmod");
  await agent.call("write_file", { path: "plain.sh", content });
  expect(agent.prompts).toHaveLength(1);
  expect(() => git("-c", "user.name=t", "-c", "user.email=t@example.test", "commit", "--allow-empty", "-m.")).toThrow(
    "from the hook",
  );
  expect(statSync(`${w.workspace}/plain.sh`).mode & 0o111).toBe(0);
});
