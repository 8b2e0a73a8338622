import { createHash } from "node:crypto";
import { existsSync, lutimesSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { world } from "../support/world.ts";

/*
 * The sample is a whole home folder as release 0.1.0 (commit 2c8024d) left it on Linux. Never remake or edit it: it
 * stands for what users have stored. A later format gets a sample of its own.
 *
 * That build was driven through `world.ts` with the calls that the sample's audit log lists, and its broker was ended.
 * Each entry was then written out as `==> KIND MODE MTIME PATH`, followed by a file's text or a link's target and one
 * more newline. What belonged to that computer became a {{PLACEHOLDER}}, as did the times of the approvals, which
 * expire. The boot id was zeroed, the program's path shortened to `handrail`, and the sandbox's empty /tmp left out.
 * The config keeps jobs and changes for a century, so that the sample's age prunes nothing.
 */
const sample = readFileSync("test/fixtures/state-format-1.txt", "utf8");

function storedWorld() {
  const w = world();
  const values = {
    HOME: w.home,
    WORKSPACE_HASH: createHash("sha256").update(w.workspace).digest("hex").slice(0, 16),
    UID: userInfo().uid,
    GID: userInfo().gid,
    NOW: Date.now(),
  };
  const filled = sample.replace(/\{\{(\w+)\}\}/g, (_all, name: keyof typeof values) => String(values[name]));
  const entries = [...filled.matchAll(/^==> (\w+) (\d+) (\S+) (.+)\n((?:(?!==> ).*\n)*)/gm)];
  for (const [, kind, mode, , path, body] of entries) {
    if (kind === "folder") mkdirSync(join(w.home, path), { recursive: true, mode: Number.parseInt(mode, 8) });
    else if (kind === "link") symlinkSync(body.slice(0, -1), join(w.home, path));
    else w.write(join(w.home, path), body.slice(0, -1), Number.parseInt(mode, 8));
  }
  for (const [, , , time, path] of entries) lutimesSync(join(w.home, path), Number(time) / 1000, Number(time) / 1000);
  if (process.platform === "darwin")
    w.write(join(w.home, "Library/Logs/handrail/audit.jsonl"), w.read(join(w.state, "audit.jsonl")));
  return w;
}

const JOBS = [
  { id: "tr0e0pznv", command: "echo three >> notes.txt", state: "exited 3", output: "out\nerr\n", change: "3" },
  { id: "tr0e0phri", command: "mv docs manual", state: "exited 0", output: "", change: "4" },
  { id: "tr0e0pnmq", command: "cat notes.txt", state: "exited 0", output: "one\n2\nthree\n" },
  { id: "tr0e0pc0m", command: "sleep 1; echo built", state: "exited 0", output: "built\n", change: "7" },
  { id: "tr0e0qegw", command: "echo serving", state: "killed (SIGTERM)", output: "serving\n" },
  { id: "tr0e0ssen", command: "read -p 'Name? '", state: "exited 0", output: "Name? Ada\nHello, Ada" },
];

test("its jobs are listed and read, beside a new one", async () => {
  const w = storedWorld();
  const agent = await w.connect();
  expect((await agent.call("run_command", { command: "echo today" })).fields.exit_code).toBe("0");
  const all = (await w.cli(["jobs", "--all"])).stdout;
  expect(all).toContain("echo today");
  for (const { id, command, state, output, change } of JOBS) {
    const row = all.split("\n").find((line) => line.includes(id));
    expect(row).toContain(state);
    expect(row).toContain(command);
    const { fields, bodies } = await agent.call("read_background", { job_id: id });
    expect([fields.status, fields.change_id]).toEqual([state.split(" ")[0], change]);
    expect((bodies.output ?? bodies.screen ?? "").trimEnd()).toBe(output.trimEnd());
  }
  const background = (await agent.call("list_background")).text.match(/tr0e0\w{4}/g);
  expect(background).toEqual(["tr0e0ssen", "tr0e0qegw", "tr0e0pc0m"]);
});

test("its change sets are listed, and each shows its diff", async () => {
  const agent = await storedWorld().connect();
  const shown = [
    ["A new/draft.txt", "+draft"],
    ["M notes.txt", "-two\n+2"],
    ["A link, M notes.txt, D run.sh", "+three", "-echo run"],
    ["R docs/ -> manual/"],
    ["M old.txt", "-old\n+replaced"],
    ["M old.txt", "-replaced\n+old"],
    ["A built.txt", "+built"],
  ];
  const list = (await agent.call("list_changes")).text;
  expect(list).toContain("undone by 6");
  for (const [index, parts] of shown.entries()) {
    expect(list).toContain(parts[0]);
    const { text } = await agent.call("list_changes", { change_id: index + 1 });
    for (const part of parts) expect(text).toContain(part.replaceAll(", ", "\n"));
  }
});

test("its changes are undone, back to the workspace as it began", async () => {
  const w = storedWorld();
  const agent = await w.connect({ human: () => "once" });
  // A new command's snapshot goes on from the stored journal, and finds no change but its own.
  const today = await agent.call("run_command", { command: "echo today > old.txt" });
  expect(today.fields).toMatchObject({ change_id: "8", changed: "M old.txt" });
  for (const change_id of [8, 7, 6, 5, 4, 3, 2, 1]) {
    const undone = await agent.call("undo_changes", { change_id });
    expect(undone.fields.undone, undone.text).toBe(String(change_id));
  }
  const paths = readdirSync(w.workspace, { recursive: true }).sort();
  expect(paths).toEqual(["docs", "docs/guide.md", "notes.txt", "old.txt", "run.sh"]);
  expect(paths.slice(1).map((path) => w.read(String(path)))).toEqual([
    "# Guide\n",
    "one\ntwo\n",
    "old\n",
    "echo run\n",
  ]);
  expect(statSync(join(w.workspace, "run.sh")).mode & 0o777).toBe(0o755);
});

test("its audit log is read, and goes on", async () => {
  const w = storedWorld();
  const stored = w.audit();
  expect(stored).toHaveLength(23);
  await (await w.connect()).call("read_file", { path: "old.txt" });
  const lines = (await w.cli(["log", "--json"])).stdout.trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toEqual([...stored, expect.objectContaining({ tool: "read_file" })]);
  expect((await w.cli(["log"])).stdout).toMatch(/refused.*curl example\.com/);
});

test("its rules and grants hold", async () => {
  const w = storedWorld();
  const agent = await w.connect();
  expect(await agent.call("run_command", { command: "curl --version" })).toMatchObject({
    code: "FORBIDDEN",
    text: expect.stringContaining("No downloads"),
  });
  expect((await agent.call("run_command", { command: "touch other.txt" })).code).toBe("APPROVAL_PENDING");
  expect((await agent.call("read_file", { path: "~/shared/list.txt" })).bodies.content).toBe("milk\n");
  expect((await agent.call("write_file", { path: "~/shared/list.txt", content: "" })).code).toBe("APPROVAL_PENDING");
  const policy = (await agent.call("get_whitelist")).text;
  for (const granted of ["example.com", "org.example.Editor", "screen"]) expect(policy).toContain(granted);
});

test("its approvals keep their answers, and the one that waits can be approved", async () => {
  const w = storedWorld();
  const agent = await w.connect();
  expect((await agent.call("approve_command", { commandId: "028a58bd76" })).code).toBe("DENIED");
  expect((await agent.call("approve_command", { commandId: "c209dd9b76" })).bodies.content).toBe("milk\n");
  expect((await w.cli(["pending"])).stdout).toContain("touch waiting.txt");
  expect((await w.cli(["approve", "d69ed689fe", "--yes"])).code).toBe(0);
  expect((await agent.call("approve_command", { commandId: "d69ed689fe" })).fields.changed).toBe("A waiting.txt");
  expect(existsSync(join(w.workspace, "denied.txt"))).toBe(false);
});
