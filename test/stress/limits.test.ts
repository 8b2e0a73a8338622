// The limits that `npm run stress -- limits` cannot reach by a tool call, each at its last good size and at the next.
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { expect, test, vi } from "vitest";
import { runProgram } from "../../src/desktop/macos/system.ts";
import { treeText } from "../../src/desktop/tree-text.ts";
import { Obstacles, obstaclesSince } from "../../src/sandbox/network/obstacles.ts";
import { pruneJobs } from "../../src/shell/prune.ts";
import { jobFolder, jobsFolder } from "../../src/shell/record.ts";
import { Screen } from "../../src/shell/terminal/screen.ts";
import { audit, auditFiles } from "../../src/state/audit.ts";
import { configSchema } from "../../src/state/config-schema.ts";
import { macosTools } from "../../src/tools/desktop/macos.ts";
import { addChange, firstId, readChange } from "../../src/undo/change-log.ts";
import { prune } from "../../src/undo/prune.ts";
import { scene } from "../desktop/apps.ts";
import { NO_X11, useX11Session } from "../desktop/x11-session.ts";
import { describeUnless } from "../support/needs.ts";
import { rawServer } from "../support/raw.ts";
import { world } from "../support/world.ts";
import { covered } from "../undo/direct.ts";

const MB = 1024 * 1024;
const defaults = configSchema.parse({});

test("the tool list takes under 10,000 bytes, and under 20,000 with a Mac's desktop", () => {
  const all = JSON.parse(readFileSync("dist/tools.json", "utf8"));
  const bytes = (tools) => Buffer.byteLength(JSON.stringify({ tools: tools.map(({ listed }) => listed) }));
  expect(bytes(all.filter(({ group }) => group !== "desktop"))).toBeLessThan(10_000);
  expect(bytes(all)).toBeLessThan(20_000);
});

test("a message may take 32 MB", async () => {
  const server = rawServer(world());
  await server.initialize();
  for (const id of [32 * MB, 32 * MB + 1])
    server.sendLine(JSON.stringify({ jsonrpc: "2.0", id, method: "ping" }).padEnd(id));
  expect((await server.replyTo(32 * MB)).result).toEqual({});
  expect((await server.replyTo(32 * MB + 1)).error.message).toMatch(/^TOO_LARGE/);
});

test("20,000 change sets are kept", async () => {
  const set = readChange((await covered().run("touch a")).id);
  while (addChange(set) < 20_000);
  expect((await prune(defaults.undo)).sets).toBe(0);
  addChange(set);
  expect((await prune(defaults.undo)).sets).toBe(1);
  expect(firstId()).toBe(2);
});

test("1,000 ended jobs are kept, and 2,048 MB of their logs", async () => {
  const folder = (index) => jobFolder(`${index}`.padStart(9, "0"));
  const kept = () => pruneJobs(defaults.jobs).then(() => readdirSync(jobsFolder).length);
  for (let index = 0; index < 1000; index++) mkdirSync(folder(index), { recursive: true });
  expect(await kept()).toBe(1000);
  mkdirSync(folder(1000));
  expect(await kept()).toBe(1000);

  writeFileSync(`${folder(1000)}/log`, "");
  utimesSync(folder(1000), new Date(), new Date(Date.now() - 3_600_000));
  truncateSync(`${folder(1000)}/log`, 2048 * MB);
  expect(await kept()).toBe(1000);
  truncateSync(`${folder(1000)}/log`, 2048 * MB + 1);
  expect(await kept()).toBe(999);
});

test("the audit log starts a new file past 16 MB, and keeps five", async () => {
  const [current, previous] = auditFiles;
  const record = (tool) => audit({ tool, status: "ok", client: "test", action: {} }, defaults);
  const sizeOf = (file) => statSync(file).size;
  record("a");
  for (const file of auditFiles.slice(1)) writeFileSync(file, file);
  const line = sizeOf(current);
  writeFileSync(current, `${"a".repeat(16 * MB - line - 1)}\n`);
  record("b");
  expect([sizeOf(current), sizeOf(previous)]).toEqual([16 * MB, previous.length]);
  record("c");
  record("d");
  await vi.waitUntil(() => existsSync(previous) && sizeOf(previous) > 16 * MB, 30_000);
  record("e");
  expect(readdirSync(dirname(current)).filter((name) => name.startsWith("audit"))).toHaveLength(5);
  expect(readFileSync(auditFiles[4], "utf8")).toBe(auditFiles[3]);
});

test("a job's record and the audit log keep 2,000 characters of a command", async () => {
  const w = world({ config: { default_mode: "full_auto" } });
  const { call } = await w.connect();
  const line = "echo".padEnd(2000, " a");
  for (const [command, logged] of [
    [line, line],
    [`${line}b`, `${line}…`],
  ]) {
    const { log_path } = (await call("run_command", { command })).fields;
    expect(JSON.parse(w.read(`${dirname(log_path)}/job.json`)).command).toBe(line);
    expect(w.audit().at(-1).action.command).toBe(logged);
  }
});

test("a terminal's scrollback holds 5,000 rows", async () => {
  const screen = await Screen.open(() => {});
  // The screen has 30 rows, and the cursor stands on the last.
  for (let row = 1; row <= 5029; row++) screen.write(Buffer.from(`${row}\r\n`));
  expect(screen.picture(9999).scrollback[0]).toBe("1");
  screen.write(Buffer.from("\r\n"));
  expect(screen.picture(9999).scrollback[0]).toBe("2");
});

test("the last 20 failed connections are kept", () => {
  const obstacles = new Obstacles("server");
  for (let port = 1; port <= 21; port++) {
    obstacles.note(`a.invalid:${port}`, "");
    expect(obstaclesSince("server", 0)[0].target).toBe(`a.invalid:${port > 20 ? 2 : 1}`);
  }
});

test.each([
  ["name", 300],
  ["value", 2000],
])("an element's %s is cut at %d characters", (part, most) => {
  const shown = (size) =>
    treeText({ role: "button", name: "", states: [], children: [], [part]: "a".repeat(size) }, undefined, () => "e1");
  expect(shown(most + 1)).toBe(`${shown(most)} (cut at ${most} characters)`);
});

test.each([
  ["applescript_run", "script"],
  ["applescript_app_command", "command"],
])("%s takes 200,000 characters", (tool, key) => {
  const { input } = macosTools.find(({ name }) => name === tool);
  const takes = (size) => input.safeParse({ [key]: "a".repeat(size) }).success;
  expect([takes(200_000), takes(200_001)]).toEqual([true, false]);
});

test.each([0, 1])("of a script's output of 1 MB + %d bytes, 1 MB is kept", async (more) => {
  const { stdout } = await runProgram("/usr/bin/head", ["-c", `${MB + more}`, "/dev/zero"]);
  expect([stdout.text.length, stdout.dropped]).toEqual([MB, more]);
});

test.each([0, 1])("a new broker finds a log of 1 MB + %d bytes, and empties one past 1 MB", async (more) => {
  const w = world({ config: { default_mode: "full_auto" } });
  const log = w.write(`${w.state}/broker.log`, "a".repeat(MB + more));
  await (await w.connect()).call("run_background", { command: "true" });
  await vi.waitUntil(() => w.brokers().length > 0, 30_000);
  expect(statSync(log).size).toBe(more ? 0 : MB);
});

describeUnless(NO_X11, "on X11", () => {
  const x = useX11Session();

  test.each([
    [200, "a".repeat(201)],
    [6, "一二三四五六七"],
  ])("text_input types %d of these characters, and pastes more", async (most, text) => {
    const { must, openEditor } = await scene(x());
    const editor = await openEditor();
    expect((await must("text_input", { text: text.slice(0, most) })).fields.note).toBe("typed");
    expect((await must("text_input", { text })).fields.note).toBe("pasted");
    await editor.expectSaved(text.slice(0, most) + text);
  });
});
