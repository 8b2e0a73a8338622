import { lstatSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
import { world } from "../support/world.ts";

test.each([
  ['{"mode": "whitelist"}', '"mode" is not a known key; did you mean "default_mode"?'],
  ['{"host": []}', '"host" is not a known key. Expected one of'],
  ['{"default_mod": "whitelist"}', '"default_mod" is not a known key; did you mean "default_mode"?'],
  ['{"default_mode": "strict"}', '"default_mode": expected one of "whitelist"|"restricted"|"full_auto"'],
  ['{"audit_enabled": "false"}', '"audit_enabled": expected boolean, received string'],
  ['{"rules": [{"command": "rm", "levl": "forbidden"}]}', '"rules[0].levl" is not a known key; did you mean "level"?'],
  ['{"workspaces": ["code"]}', '"workspaces[0]": expected a path that starts with / or ~/'],
  ['{"default_mode": "whitelist",\n"default_mode": "full_auto"}', 'line 2: "default_mode" is given twice'],
  ['{\n"default_mode": “whitelist”}', "line 2: invalid symbol"],
  ["[]", "expected object, received array"],
  [Buffer.from('\ufeff{"default_mode": "whitelist"}', "utf16le"), "UTF-16"],
])("a faulty config stops the server and names the cause: %s", async (text, message) => {
  const w = world();
  w.write(w.configFile, text);
  const { code, stderr } = await w.cli([]);
  expect(code).toBe(1);
  expect(stderr).toContain(`CONFIG_INVALID: ${w.configFile}`);
  expect(stderr).toContain(message);
});

test("a config with a BOM, CRLF, comments, trailing commas and ~ loads", async () => {
  const w = world();
  w.write(
    w.configFile,
    '\ufeff// mine\r\n{\r\n\t"default_mode": "whitelist", /* careful */\r\n\t"workspaces": ["~/project/",],\r\n}\r\n',
  );
  const agent = await w.connect({ args: [], cwd: "/" });
  expect((await agent.call("get_whitelist")).fields).toMatchObject({ mode: "whitelist", workspaces: w.workspace });
});

test("macos-mcp-operator's config loads, and its approval switch loosens nothing", async () => {
  const broker = {
    bundle_id: "a.b",
    app_path: "~/Applications/x.app",
    socket_path: "~/.local/share/x/broker.sock",
    launch_agent_label: "a.b",
  };
  const config = {
    default_mode: "restricted",
    app_whitelist: ["com.apple.Notes"],
    sensitive_bundle_ids: ["x"],
    dangerous_key_chords: [["cmd", "q"]],
    audit_enabled: true,
    kill_switch_hotkey: "ctrl+opt+cmd+.",
    approval_enabled: false,
    execution_backend: "broker",
    broker,
  };
  const agent = await world({ config }).connect();
  expect((await agent.call("get_whitelist")).bodies.grants).toContain("com.apple.Notes");
  expect((await agent.call("run_command", { command: "true", sandbox: false })).code).toBe("APPROVAL_PENDING");
});

test("a config that breaks while the server runs fails every call until it is mended", async () => {
  const w = world({ config: {} });
  const agent = await w.connect();
  w.write(w.configFile, '{"default_mode": "whitelis"}');
  expect((await agent.call("write_file", { path: "a", content: "a" })).code).toBe("CONFIG_INVALID");
  w.write(w.configFile, '{"default_mode": "whitelist"}');
  expect((await agent.call("get_whitelist")).fields.mode).toBe("whitelist");
});

test("saving a rule keeps the user's comments, and a link to their dotfiles", async () => {
  const w = world();
  const dotfile = w.write(
    `${w.home}/dotfiles/handrail.json`,
    '{\n  // why\n  "rules": [\n    // never\n    { "command": "dd", "level": "forbidden" },\n  ],\n}\n',
  );
  mkdirSync(dirname(w.configFile), { recursive: true });
  symlinkSync(dotfile, w.configFile);
  const agent = await w.connect();
  await agent.call("add_to_whitelist", { command: "touch", securityLevel: "forbidden" });
  expect(lstatSync(w.configFile).isSymbolicLink()).toBe(true);
  expect(w.read(dotfile)).toMatch(/\/\/ why[\s\S]*\/\/ never[\s\S]*"dd"[\s\S]*"touch"/);
});

test("state of a later format is left alone, and nothing runs", async () => {
  const w = world();
  w.write(`${w.state}/format`, "99\n");
  const reply = await (await w.connect()).call("write_file", { path: "a", content: "a" });
  expect(reply.text).toMatch(/^STATE_UNUSABLE: .*format as "99"/);
  expect(() => w.read("a")).toThrow();
});
