import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";
import { isAlive } from "../../src/state/process.ts";

import { missingSandbox, skipIf } from "./needs.ts";

const STARTS_A_COMMAND = ["run_command", "execute_command", "run_background"];

export const program = resolve("dist/handrail.cjs");

export type World = ReturnType<typeof createWorld>;
export type Agent = Awaited<ReturnType<World["connect"]>>;

export interface ConnectOptions {
  /** Flags for the server. Default: the workspace. */
  args?: string[];
  env?: Record<string, string>;
  cwd?: string;
  /** Plays the human at the client's elicitation form. Without it the client has no elicitation. */
  human?: (message: string) => "once" | "always" | "deny" | "cancel" | Promise<"once" | "always" | "deny" | "cancel">;
  /** Speak the 2026-07-28 protocol. */
  modern?: boolean;
  /** Another build's `handrail.cjs`. */
  program?: string;
}

/** A scratch computer for one test. It is cleaned up when the test ends. */
export function world(options: Parameters<typeof createWorld>[0] = {}) {
  const made = createWorld(options);
  onTestFinished(() => made.destroy());
  return made;
}

/** A scratch home that holds a workspace. The caller must `destroy` it. */
export function createWorld(
  options: { config?: object; files?: Record<string, string | Buffer>; env?: Record<string, string> } = {},
) {
  const root = realpathSync(mkdtempSync("/var/tmp/hr-"));
  const home = join(root, "home");
  const workspace = join(home, "project");
  const state = join(home, ".local/state/handrail");
  const configFile = join(home, ".config/handrail/config.json");
  const env = {
    HOME: home,
    PATH: `${dirname(process.execPath)}:/usr/local/bin:/usr/bin:/bin`,
    SHELL: "/bin/bash",
    LANG: "C.UTF-8",
    // Keeps the servers from finding the desktop of whoever runs the tests.
    HANDRAIL_FIND_DISPLAY: "0",
    ...options.env,
  };
  const clients: Client[] = [];

  /** Relative paths start in the workspace. */
  function write(path: string, content: string | Buffer, mode?: number) {
    const file = resolve(workspace, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, { mode });
    return file;
  }

  mkdirSync(workspace, { recursive: true });
  if (options.config) write(configFile, JSON.stringify(options.config));
  for (const [path, content] of Object.entries(options.files ?? {})) write(path, content);

  async function connect({ args = ["--workspace", workspace], human, modern, ...more }: ConnectOptions = {}) {
    const prompts: string[] = [];
    const client = new Client(
      { name: "test-client", version: "1.0.0" },
      {
        capabilities: human ? { elicitation: { form: {} } } : {},
        ...(modern ? { versionNegotiation: { mode: { pin: "2026-07-28" } } } : {}),
      },
    );
    if (human) {
      client.setRequestHandler("elicitation/create", async (request) => {
        prompts.push(request.params.message);
        const answer = await human(request.params.message);
        return answer === "cancel" ? { action: "cancel" } : { action: "accept", content: { answer } };
      });
    }
    const transport = new StdioClientTransport({
      command: process.execPath,
      args: [more.program ?? program, ...args],
      env: { ...env, ...more.env },
      cwd: more.cwd ?? workspace,
    });
    await client.connect(transport);
    clients.push(client);
    return {
      client,
      pid: transport.pid as number,
      /** Every prompt that the human was shown. */
      prompts,
      call(name: string, input: Record<string, unknown> = {}, request?: Parameters<Client["callTool"]>[1]) {
        const confined = !JSON.stringify([args, options.config]).includes("full_auto");
        if (confined && STARTS_A_COMMAND.includes(name)) skipIf(missingSandbox());
        return client.callTool({ name, arguments: input }, request).then(parseReply);
      },
      close: () => client.close(),
    };
  }

  /** Runs the `handrail` program as the human would. */
  function cli(args: string[], more: { env?: Record<string, string>; cwd?: string; input?: string } = {}) {
    return new Promise<{ code: number | null; stdout: string; stderr: string }>((done) => {
      const settings = { env: { ...env, ...more.env }, cwd: more.cwd ?? workspace, maxBuffer: 1 << 28 };
      const child = execFile(process.execPath, [program, ...args], settings, (_error, stdout, stderr) =>
        done({ code: child.exitCode, stdout, stderr }),
      );
      child.stdin?.end(more.input);
    });
  }

  /** The pids of this world's running brokers. */
  function brokers() {
    try {
      return readdirSync(join(state, "brokers"))
        .filter(isAlive)
        .map((identity) => Number.parseInt(identity, 10));
    } catch {
      return [];
    }
  }

  async function destroy() {
    await Promise.all(clients.map((client) => client.close()));
    for (const pid of brokers()) process.kill(pid, "SIGTERM");
    for (let tries = 0; tries < 200 && brokers().length > 0; tries++) await new Promise((done) => setTimeout(done, 10));
    rmSync(root, { recursive: true, force: true, maxRetries: 10 });
  }

  return {
    ...{ root, home, workspace, state, configFile, env, write, connect, cli, brokers, destroy },
    read: (path: string) => readFileSync(resolve(workspace, path), "utf8"),
    audit: () =>
      readFileSync(
        join(process.platform === "darwin" ? join(home, "Library/Logs/handrail") : state, "audit.jsonl"),
        "utf8",
      )
        .split("\n")
        .filter(Boolean)
        .map((line) => JSON.parse(line)),
  };
}

/** Splits a reply into its `name: value` fields and its `--- name` bodies. `code` is set for a failure. */
export function parseReply(result: Awaited<ReturnType<Client["callTool"]>>) {
  const text = result.content.find((part) => part.type === "text")?.text ?? "";
  const [head = "", ...sections] = text.split(/^--- ([a-z_]+)\n/m);
  const fields: Record<string, string> = {};
  for (const [, name = "", value = ""] of head.matchAll(/^(\w+): (.*)$/gm)) fields[name] = value;
  const bodies: Record<string, string> = {};
  for (let index = 0; index < sections.length; index += 2) bodies[sections[index] ?? ""] = sections[index + 1] ?? "";
  return {
    text,
    fields,
    bodies,
    code: result.isError ? text.split(":")[0] : undefined,
    image: result.content.find((part) => part.type === "image"),
  };
}
