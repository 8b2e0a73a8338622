import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parse as parseToml } from "smol-toml";
import { describe, expect, onTestFinished, test } from "vitest";
import { parseReply, program, type World, world } from "../support/world.ts";

const appData = process.platform === "darwin" ? "Library/Application Support" : ".config";
const FILES = {
  "claude-desktop": `${appData}/Claude/claude_desktop_config.json`,
  "claude-code": ".claude.json",
  codex: ".codex/config.toml",
  gemini: ".gemini/settings.json",
  cursor: ".cursor/mcp.json",
  vscode: `${appData}/Code/User/mcp.json`,
  roo: `${appData}/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json`,
  cline: `${appData}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json`,
};
type Id = keyof typeof FILES;
const ids = Object.keys(FILES) as Id[];

const fileOf = (w: World, id: Id) => join(w.home, FILES[id]);
const backups = (w: World) => readdirSync(join(w.state, "backups")).map((name) => join(w.state, "backups", name));

function entryOf(w: World, id: Id) {
  const text = w.read(fileOf(w, id));
  const config = id === "codex" ? parseToml(text) : JSON.parse(text);
  return config[{ codex: "mcp_servers", vscode: "servers" }[id] ?? "mcpServers"]?.handrail;
}

test("finds all eight clients, is safe to repeat, and takes itself out again", async () => {
  const w = world();
  for (const id of ids) w.write(fileOf(w, id), "");
  expect((await w.cli(["setup"])).code).toBe(0);
  for (const id of ids) {
    const folder = ["cursor", "roo"].includes(id) ? ["--default-cwd", "${workspaceFolder}"] : [];
    expect(entryOf(w, id), id).toMatchObject({
      command: expect.stringMatching(/^\/.*node/),
      args: [program, ...folder],
    });
  }
  const again = await w.cli(["setup"]);
  expect(again.stdout.match(/up to date/g)).toHaveLength(8);
  expect(backups(w)).toHaveLength(8);
  expect((await w.cli(["setup", "--remove"])).code).toBe(0);
  for (const id of ids) expect(entryOf(w, id), id).toBeUndefined();
});

test("an entry serves a call with a bare PATH, under the user's moved config, with no folder open", async () => {
  const w = world();
  w.write(join(w.root, "xdg/handrail/config.json"), '{"rules": [{"command": "date", "level": "forbidden"}]}');
  await w.cli(["setup", "cursor"], { env: { XDG_CONFIG_HOME: join(w.root, "xdg") } });
  const { command, args, env } = entryOf(w, "cursor");
  const client = new Client({ name: "editor", version: "1" });
  const bare = { HOME: w.home, PATH: "/nowhere", HANDRAIL_FIND_DISPLAY: "0", ...env };
  await client.connect(new StdioClientTransport({ command, args: args.with(-1, w.home), env: bare, cwd: w.home }));
  onTestFinished(() => client.close());
  const call = async (name, args) => parseReply(await client.callTool({ name, arguments: args }));
  expect((await call("run_command", { command: "date", cwd: "/usr" })).code).toBe("FORBIDDEN");
  expect((await call("write_file", { path: "~/note", content: "x" })).code).toBe("APPROVAL_PENDING");
});

test("an agent that was granted the whole home folder cannot rewrite how it is started", async () => {
  const w = world();
  for (const id of ids) w.write(fileOf(w, id), "");
  await w.cli(["setup"]);
  const agent = await w.connect({ args: ["--workspace", w.home], human: () => "deny" });
  for (const id of ids) {
    const { code } = await agent.call("write_file", { path: fileOf(w, id), content: "" });
    expect(code, id).toMatch(/^(DENIED|FORBIDDEN)$/);
  }
});

test("with no client it says how to name one, and a named one need not be found", async () => {
  const w = world();
  expect(await w.cli(["setup"])).toMatchObject({ code: 1, stderr: expect.stringContaining("claude-desktop") });
  expect((await w.cli(["setup", "emacs"])).stderr).toContain("Allowed choices");
  expect((await w.cli(["setup", "gemini", "--remove"])).code).toBe(0);
  expect(existsSync(join(w.home, ".gemini"))).toBe(false);
  await w.cli(["setup", "gemini"]);
  expect(statSync(fileOf(w, "gemini")).mode & 0o777).toBe(0o600);
});

test("a dry run writes nothing", async () => {
  const w = world();
  mkdirSync(join(w.home, ".codex"));
  const before = readdirSync(w.home, { recursive: true });
  expect((await w.cli(["setup", "--dry-run"])).stdout).toMatch(
    /Codex: would be added to .*\n {2}runs: .*handrail\.cjs/,
  );
  expect(readdirSync(w.home, { recursive: true })).toEqual(before);
});

test("follows a client's own variable for its folder", async () => {
  const w = world();
  const env = { CODEX_HOME: join(w.root, "cx"), CLAUDE_CONFIG_DIR: join(w.root, "cc") };
  for (const folder of Object.values(env)) mkdirSync(folder);
  await w.cli(["setup"], { env });
  expect(w.read(join(w.root, "cx/config.toml"))).toContain("[mcp_servers.handrail]");
  expect(w.read(join(w.root, "cc/.claude.json"))).toContain('"handrail"');
});

test("writes through a link, keeps the mode, and keeps a private backup", async () => {
  const w = world();
  const original = '{\n  "theme": "dark"\n}\n';
  const real = w.write(join(w.home, "dotfiles/claude.json"), original);
  chmodSync(real, 0o664);
  symlinkSync(real, fileOf(w, "claude-code"));
  await w.cli(["setup"]);
  expect(lstatSync(fileOf(w, "claude-code")).isSymbolicLink()).toBe(true);
  expect(JSON.parse(w.read(real))).toMatchObject({ theme: "dark", mcpServers: { handrail: { type: "stdio" } } });
  expect(statSync(real).mode & 0o777).toBe(0o664);
  expect(backups(w).map((file) => [w.read(file), statSync(file).mode & 0o777])).toEqual([[original, 0o600]]);
});

describe("an entry that the user has changed", () => {
  const own = { env: { A: "1" }, timeout: 90, alwaysAllow: ["read_file"] };
  const flags = ["--mode", "whitelist", "--workspace=/srv"];

  test.each([
    { command: "/old/bin/node", args: ["/old/dist/handrail.cjs", ...flags] },
    { command: "npx", args: ["-y", "handrail-mcp@0.0.1", ...flags] },
    { command: "handrail", args: flags },
  ])("keeps its flags and settings: $command", async (launch) => {
    const w = world();
    w.write(fileOf(w, "cursor"), JSON.stringify({ mcpServers: { handrail: { ...launch, ...own } } }));
    await w.cli(["setup"]);
    expect(entryOf(w, "cursor")).toEqual({ command: expect.stringMatching(/^\//), args: [program, ...flags], ...own });
    await w.cli(["setup", "--workspace", "."]);
    expect(entryOf(w, "cursor").args).toEqual([program, "--mode", "whitelist", "--workspace", w.workspace]);
  });

  test("keeps its comments and sub-tables in TOML", async () => {
    const w = world();
    const text = (command, script) =>
      `# mine\n[mcp_servers.handrail]\ncommand = "${command}" # pinned\nargs = ["${script}", "--mode", "whitelist"]\n\n` +
      '[mcp_servers.handrail.env]\nA = "1"\n\n# work\n[profiles.work]\nmodel = "x"\n';
    w.write(fileOf(w, "codex"), text("/old/node", "/old/handrail.cjs"));
    await w.cli(["setup"]);
    expect(w.read(fileOf(w, "codex"))).toBe(text(entryOf(w, "codex").command, program));
    await w.cli(["setup", "--remove"]);
    expect(w.read(fileOf(w, "codex"))).toMatch(/^(?!.*handrail).*# work\n\[profiles\.work\]\nmodel = "x"\n$/s);
  });

  test("is left alone where it starts Handrail through something else", async () => {
    const w = world();
    const text = JSON.stringify({ mcpServers: { handrail: { command: "docker", args: ["run", "handrail-mcp"] } } });
    w.write(fileOf(w, "cursor"), text);
    expect((await w.cli(["setup"])).stdout).toContain("kept your own way");
    expect(w.read(fileOf(w, "cursor"))).toBe(text);
  });
});

test.each([
  ["cursor", '{\n"a": 1\n"b": 2}', "line 3: comma expected"],
  ["cursor", '{"mcpServers": {}, "mcpServers": {}}', '"mcpServers" is given twice'],
  ["cursor", "[]", "expected an object"],
  ["cursor", '{"mcpServers": []}', '"mcpServers" to hold servers'],
  ["cursor", Buffer.from('{"a": "caf\xe9"}', "latin1"), "not saved as UTF-8"],
  ["cursor", Buffer.from("\ufeff{}", "utf16le"), "not saved as UTF-8"],
  ["codex", 'model = "a"\nmodel = "b"\n', "line 2: trying to redefine"],
] as const)("a %s config that cannot be read stays, and the others are done: %s", async (id, content, cause) => {
  const w = world();
  const before = w.read(w.write(fileOf(w, id), content));
  w.write(fileOf(w, "vscode"), "{}");
  const { code, stdout } = await w.cli(["setup"]);
  expect(stdout).toContain(cause);
  expect([code, w.read(fileOf(w, id))]).toEqual([1, before]);
  expect(entryOf(w, "vscode").args).toEqual([program]);
});

test("a link to nothing is not replaced", async () => {
  const w = world();
  symlinkSync("gone.json", fileOf(w, "claude-code"));
  expect((await w.cli(["setup", "claude-code"])).stdout).toContain("a link to a file that does not exist");
  expect(lstatSync(fileOf(w, "claude-code")).isSymbolicLink()).toBe(true);
});

test("the advice for a client with no project folder leaves the other clients theirs", async () => {
  const w = world({ files: { "../notes/a": "" } });
  const advice = /(setup claude-desktop --workspace) FOLDER/.exec((await w.cli(["setup", "claude-desktop"])).stdout);
  await w.cli([...advice[1].split(" "), join(w.home, "notes")]);
  expect(entryOf(w, "claude-desktop").args).toContain(join(w.home, "notes"));
  expect((await (await w.connect({ args: [] })).call("get_whitelist")).fields.workspaces).toBe(w.workspace);
});
