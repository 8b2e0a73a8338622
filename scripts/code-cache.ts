import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const CLIENT = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "build", version: "0" } };

/** None of these starts the broker. One that fails here only leaves its code out of the cache. */
const CALLS: Record<string, object> = {
  read_file: { path: "old.txt" },
  list_directory: { path: "." },
  write_file: { path: "new.txt", content: "new\n" },
  edit_file: { path: "old.txt", edits: [{ old_text: "old", new_text: "edited" }] },
  run_command: { command: "ls -l . && echo 'a' \"b\" | cat" },
};

const SAVE_AT_EXIT = `const { script } = require("./dist/handrail.cjs");
  process.on("exit", () => fs.writeFileSync("dist/main.entry.cache", script.createCachedData()));`;

/** V8 caches the functions that have run, so the program is taken through a client's start and usual first calls. */
export function writeCodeCache(): void {
  const home = realpathSync(mkdtempSync(join(tmpdir(), "handrail-build-")));
  const workspace = join(home, "project");
  mkdirSync(workspace);
  writeFileSync(join(workspace, "old.txt"), "old\n");
  const messages = [
    { id: "start", method: "initialize", params: CLIENT },
    { method: "notifications/initialized" },
    { id: "list", method: "tools/list" },
    ...Object.entries(CALLS).map(([name, input]) => ({
      id: name,
      method: "tools/call",
      params: { name, arguments: input },
    })),
  ];
  writeFileSync("dist/main.entry.cache", "");
  execFileSync(process.execPath, ["-e", SAVE_AT_EXIT, "handrail", "--workspace", workspace], {
    input: messages.map((message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`).join(""),
    env: { HOME: home, HANDRAIL_FIND_DISPLAY: "0" },
  });
  rmSync(home, { recursive: true, force: true, maxRetries: 10 });
}
