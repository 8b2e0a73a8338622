import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, relative } from "node:path";
import { expect, test, vi } from "vitest";
import { auditFiles } from "../../src/state/audit.ts";
import { homeFolder } from "../../src/state/folders.ts";
import { loggable } from "../../src/state/secrets.ts";
import { type World, world } from "../support/world.ts";

const auditFile = (w: World, index = 0) => `${w.home}/${relative(homeFolder, auditFiles[index])}`;

test("every call is recorded once, privately, with who decided", async () => {
  const w = world({ config: { rules: [{ command: "touch", level: "forbidden" }] } });
  const agent = await w.connect({ human: () => "deny" });
  await agent.call("run_command", { command: "exit 3" });
  await agent.call("run_command", { command: "touch x" });
  await agent.call("read_file", { path: "missing" });
  await agent.call("run_command", { command: "true", sandbox: false });
  expect(w.audit()).toMatchObject([
    {
      tool: "run_command",
      status: "ok",
      client: "test-client",
      decided_by: "policy",
      action: { command: "exit 3" },
      result: { exit_code: 3 },
    },
    { status: "refused", error: expect.stringMatching(/^FORBIDDEN/) },
    { tool: "read_file", status: "failed" },
    { tool: "deny", decided_by: "human (client)" },
    { tool: "run_command", status: "denied", decided_by: "human (client)" },
  ]);
  expect(statSync(auditFile(w)).mode & 0o777).toBe(0o600);
  expect(statSync(dirname(auditFile(w))).mode & 0o777).toBe(0o700);
  expect((await w.cli(["log", "refused"])).stdout).toMatch(/^\S+ \S+ +refused +run_command +touch x .*FORBIDDEN\)\n$/);
});

test("no secret, file content or typed text reaches the log", async () => {
  const w = world({ env: { X_TOKEN: "hush-from-environment" } });
  const agent = await w.connect();
  await agent.call("write_file", { path: "a", content: "hush-content\n" });
  await agent.call("write_file", { path: "a", contents: "hush-mistyped" });
  await agent.call("edit_file", { path: "a", edits: [{ old_text: "hush-contend", new_text: "hush-new" }] });
  await agent.call("run_command", { command: "cat > b <<'END'\nhush-heredoc\nEND\necho hush-from-environment" });
  await agent.call("run_command", { command: "cat", stdin: "hush-typed", env: { PLAIN: "hush-variable" } });
  await agent.call("execute_command", { command: "echo", args: ["--password", "hush-word"] });
  expect(w.audit()).toHaveLength(6);
  expect(w.read(auditFile(w))).not.toContain("hush");
});

test("no program hides in what the log leaves out", async () => {
  const w = world();
  const agent = await w.connect();
  for (const command of ['echo "<<X"\ntouch a', "echo cookie: ; touch a", `${" ".repeat(3000)}touch a`]) {
    await agent.call("run_command", { command });
  }
  await agent.call("run_command", { command: "bash", stdin: "touch a" });
  await agent.call("execute_command", { command: "touch", args: ["a b"] });
  await agent.call("run_command", { command: "echo $((1<<2))\ntouch a" });
  const lines = (await w.cli(["log"])).stdout.trim().split("\n");
  expect(lines).toEqual(Array(6).fill(expect.stringContaining("touch")));
  expect(lines[4]).toContain("touch 'a b'");
  expect(lines[5]).toContain("touch a");
});

test.each([
  "curl -H 'Authorization: Bearer hush' x",
  "git clone https://me:hush@example.test/x",
  'API_KEY="hush hush" make',
  "curl -u me:hush x",
  "mysql -u root -phush",
  "deploy --auth-token=hush",
  "echo ghp_hushhushhushhushhush",
  `echo '{"password": "hush"}'`,
])("masks %s", (line) => {
  expect(loggable(line)).not.toContain("hush");
  expect(loggable(line)).toContain("***");
});

test("the log rotates, and `handrail log` reads across the files", async () => {
  const w = world();
  const old = `${JSON.stringify({ timestamp: "2026-01-01T00:00:00.000Z", tool: "old_tool", status: "ok", action: { path: "p".repeat(1000) } })}\n`;
  w.write(auditFile(w), `${old.repeat(17_000)}{"torn`);
  const agent = await w.connect();
  await agent.call("get_whitelist");
  await vi.waitUntil(() => existsSync(auditFile(w, 1)), 30_000);
  await agent.call("get_pending_commands");
  const { stdout } = await w.cli(["log", "-n", "3", "--json"]);
  expect(
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).tool),
  ).toEqual(["old_tool", "get_whitelist", "get_pending_commands"]);
});

test("nothing acts while the log cannot be written", async () => {
  const w = world();
  mkdirSync(auditFile(w), { recursive: true });
  const reply = await (await w.connect()).call("write_file", { path: "a", content: "a" });
  expect(reply.text).toMatch(/^STATE_UNUSABLE: The audit log cannot be written/);
  expect(existsSync(`${w.workspace}/a`)).toBe(false);
});

test("audit_enabled: false writes no log", async () => {
  const w = world({ config: { audit_enabled: false } });
  expect((await (await w.connect()).call("write_file", { path: "a", content: "a" })).code).toBeUndefined();
  expect(existsSync(auditFile(w))).toBe(false);
});
