/*
 * A server that makes the system calls that Handrail's guards need, and judges nothing. It shows how much of a call's
 * time no change to the guards' logic could save.
 * Given a socket's path, it is the helper process that clicks, as the broker does.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { openSync, readFileSync, statSync, utimesSync, writeSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { Connection } from "../src/desktop/x11/connection.ts";
import { sendPointerEvent } from "../src/desktop/x11/pointer.ts";

const home: string = process.env.HOME ?? "";
const log: number = openSync(join(home, "bare.log"), "a");
let helper: Socket | undefined;

/** Stands for a look at each file that another process may have changed. The log is the only one that exists. */
function lookAt(...names: string[]): void {
  for (const name of names) statSync(`${home}/bare.${name}`, { throwIfNoEntry: false });
}

async function startHelper(): Promise<Socket> {
  const path = join(home, "bare.sock");
  const args = [...process.execArgv, import.meta.filename, path];
  await once(spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] }).stdout, "data");
  return connect(path);
}

/** The client has one message under way at a time, but for the notification that follows its handshake. */
async function answer(line: string): Promise<void> {
  const { id, params } = JSON.parse(line);
  if (id === undefined) return;
  lookAt("config", "grants", "approvals");
  const text = params.name === "read_file" ? readFileSync(params.arguments.path, "utf8") : "ok";
  if (params.name === "mouse_click") {
    helper ??= await startHelper();
    helper.write(JSON.stringify(params.arguments));
    await once(helper, "data");
  }
  lookAt("log");
  writeSync(log, `${JSON.stringify({ timestamp: new Date(), ...params })}\n`);
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } })}\n`);
}

async function serveClicks(path: string): Promise<void> {
  const connection = await Connection.open({
    DISPLAY: process.env.DISPLAY ?? "",
    XAUTHORITY: process.env.XAUTHORITY ?? "",
  });
  const xtest = await connection.extension("xtest");
  async function click(socket: Socket, { x, y }: { x: number; y: number }): Promise<void> {
    // Whose window is there, may the agent act, and has it driven a browser?
    await connection.ask((done) => connection.x.TranslateCoordinates(connection.root, connection.root, x, y, done));
    lookAt("config", "latch", "approvals");
    utimesSync(`${home}/bare.log`, Date.now() / 1000, Date.now() / 1000);
    sendPointerEvent(connection, xtest, { type: "move", x, y });
    for (const down of [true, false])
      sendPointerEvent(connection, xtest, { type: "button", button: "left", down, clicks: 1 });
    await connection.flush();
    socket.write("\n");
  }
  const server = createServer((socket) => {
    socket.on("data", (data) => click(socket, JSON.parse(String(data)))).on("close", () => process.exit());
  });
  server.listen(path, () => console.log("listening"));
}

const [socketPath] = process.argv.slice(2);
if (socketPath) await serveClicks(socketPath);
else {
  process.stdin.on("data", (chunk) => String(chunk).trimEnd().split("\n").forEach(answer));
  process.stdin.on("end", () => process.exit());
}
