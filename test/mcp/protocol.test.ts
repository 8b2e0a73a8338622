import { execFile } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test, vi } from "vitest";
import { rawServer } from "../support/raw.ts";
import { program, world } from "../support/world.ts";
import { listAndWarmUp } from "./support.ts";

test.each(["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])("serves protocol %s", async (version) => {
  const server = rawServer(world({ files: { "a.txt": "hello\n" } }));
  const { result } = await server.initialize(version);
  expect(result.protocolVersion).toBe(version);
  expect(result.instructions).toContain("rest of the home folder is absent");
  expect(Buffer.byteLength(result.instructions)).toBeLessThan(2048);
  const read = await server.request("tools/call", { name: "read_file", arguments: { path: "a.txt" } });
  expect(read.result).toEqual({ content: [{ type: "text", text: expect.stringContaining("hello") }] });
});

test("serves protocol 2026-07-28", async () => {
  const w = world({ files: { "a.txt": "hello\n" } });
  const agent = await w.connect({ modern: true });
  expect(agent.client.getNegotiatedProtocolVersion()).toBe("2026-07-28");
  expect((await agent.call("read_file", { path: "a.txt" })).text).toContain("hello");
  expect(w.audit()).toMatchObject([{ client: "test-client", tool: "read_file" }]);
});

test("on 2026-07-28 later calls get the first one's answers, and their envelope is still checked", async () => {
  const w = world({ files: { "a.txt": "hello\n" } });
  const server = rawServer(w);
  const call = (path: string, { version = "2026-07-28", name = "raw", capabilities = {} } = {}) =>
    server.request("tools/call", {
      name: "read_file",
      arguments: { path },
      _meta: {
        "io.modelcontextprotocol/protocolVersion": version,
        "io.modelcontextprotocol/clientInfo": { name, version: "1" },
        "io.modelcontextprotocol/clientCapabilities": capabilities,
      },
    });
  const first = await call("a.txt");
  expect(first.result).toMatchObject({ resultType: "complete", content: [{ text: expect.stringContaining("hello") }] });
  expect((await call("a.txt")).result).toEqual(first.result);
  expect((await call("missing")).result).toMatchObject({ resultType: "complete", isError: true });
  expect((await call("a.txt", { capabilities: "none" })).error.code).toBe(-32602);
  expect((await server.request("tools/call", { name: "read_file", arguments: { path: "a.txt" } })).error).toBeDefined();
  await call("a.txt", { name: "other" });
  expect(w.audit().map(({ client }) => client)).toEqual(["raw", "raw", "raw", "other"]);
});

test("on 2026-07-28 a later call is prompted for and cancelled as a first one is", async () => {
  const w = world({ files: { "../notes/a.txt": "private\n", "b.txt": "" } });
  const agent = await w.connect({ modern: true, human: () => "once" });
  await agent.call("read_file", { path: "b.txt" });
  expect((await agent.call("read_file", { path: "../notes/a.txt" })).text).toContain("private");
  expect(agent.prompts).toHaveLength(1);
  const cancel = new AbortController();
  const slow = agent.call("run_command", { command: "touch started; sleep 60" }, { signal: cancel.signal });
  await vi.waitUntil(() => existsSync(`${w.workspace}/started`), 30_000);
  cancel.abort();
  await expect(slow).rejects.toThrow();
  await vi.waitUntil(() => w.audit().at(-1).status === "cancelled", 30_000);
});

test("starting and listing leave nothing on disk", async () => {
  const w = world();
  await listAndWarmUp(w, await w.connect());
  expect(readdirSync(w.home, { recursive: true }).sort()).toEqual([".bashrc", "project"]);
});

test("the list is annotated, and follows --tools", async () => {
  const w = world();
  const list = async (groups: string) =>
    (await (await w.connect({ args: ["--tools", groups] })).client.listTools()).tools;
  const everything = await list("shell,files,policy,desktop");
  for (const { annotations } of everything)
    expect(annotations).toMatchObject({ readOnlyHint: expect.any(Boolean), openWorldHint: expect.any(Boolean) });

  const names = (await list("files")).map((tool) => tool.name);
  expect(names).toEqual(expect.arrayContaining(["read_file", "automation_stop", "approve_command"]));
  expect(names).not.toContain("run_command");
  const agent = await w.connect({ args: ["--tools", "files"] });
  expect((await agent.call("run_command", { command: "true" })).text).toMatch(/^INVALID_ARGUMENT: .* not offered/);
});

test("bad arguments name the key and what was expected", async () => {
  const agent = await world().connect();
  expect((await agent.call("read_file", { path: 7 })).text).toMatch(
    /^INVALID_ARGUMENT: .*"path": expected string, received number/,
  );
  expect((await agent.call("read_file", {})).text).toContain('"path" is missing');
  expect((await agent.call("run_command", { command: "true", sandbx: false })).text).toContain(
    'did you mean "sandbox"?',
  );
  expect((await agent.call("no_such_tool")).code).toBe("INVALID_ARGUMENT");
});

test("malformed and oversized messages are answered, and the server lives on", async () => {
  const server = rawServer(world());
  await server.initialize();
  server.sendLine("{not json");
  expect((await server.replyTo(null)).error.code).toBe(-32700);
  server.sendLine('{"id":"odd","method":5}');
  expect((await server.replyTo("odd")).error.code).toBe(-32600);

  const params = { name: "write_file", arguments: { id: 1, path: "big", content: "x".repeat(33 * 1024 * 1024) } };
  server.sendLine(JSON.stringify({ jsonrpc: "2.0", id: "first", method: "tools/call", params }));
  server.sendLine(JSON.stringify({ method: "tools/call", params, jsonrpc: "2.0", id: "last" }));
  for (const id of ["first", "last"]) expect((await server.replyTo(id)).error.message).toContain("32 MB");
  expect((await server.request("tools/list")).result.tools.length).toBeGreaterThan(0);
});

test("a long call sends progress", async () => {
  const w = world();
  const agent = await w.connect();
  const seen: number[] = [];
  const onprogress = ({ progress }) => seen.push(progress) && w.write("go", "");
  await agent.call("run_command", { command: "until [ -e go ]; do sleep 0.05; done" }, { onprogress });
  expect(seen[0]).toBe(1);
});

test("the server exits when its client closes the input", async () => {
  const server = rawServer(world());
  await server.initialize();
  await server.request("tools/call", { name: "run_command", arguments: { command: "true" } });
  server.child.stdin.end();
  expect(await once(server.child, "exit")).toEqual([0, null]);
});

test("the MCP inspector's CLI lists and calls the tools", async () => {
  const w = world({ files: { "a.txt": "hello\n" } });
  const inspect = async (...args: string[]) => {
    const command = [`${process.cwd()}/node_modules/.bin/mcp-inspector`, "--cli", process.execPath, program, ...args];
    return JSON.parse((await promisify(execFile)(process.execPath, command, { env: w.env, cwd: w.workspace })).stdout);
  };
  expect((await inspect("--method", "tools/list")).tools.map((tool) => tool.name)).toContain("run_command");
  const called = await inspect("--method", "tools/call", "--tool-name", "read_file", "--tool-arg", "path=a.txt");
  expect(called.content[0].text).toContain("hello");
});
