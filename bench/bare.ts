/*
 * A server with no gate, no audit log and no checks, which shows how much of a call's time nothing could save.
 * Given a socket's path, it is the helper process that clicks, as the broker does.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { Connection } from "../src/desktop/x11/connection.ts";
import { sendPointerEvent } from "../src/desktop/x11/pointer.ts";

let helper: Socket | undefined;

async function startHelper(): Promise<Socket> {
  const path = join(process.env.HOME ?? "", "bare.sock");
  const args = [...process.execArgv, import.meta.filename, path];
  await once(spawn(process.execPath, args, { stdio: ["ignore", "pipe", "inherit"] }).stdout, "data");
  return connect(path);
}

/** The client has one message under way at a time, but for the notification that follows its handshake. */
async function answer(line: string): Promise<void> {
  const { id, params } = JSON.parse(line);
  if (id === undefined) return;
  const text = params.name === "read_file" ? readFileSync(params.arguments.path, "utf8") : "ok";
  if (params.name === "mouse_click") {
    helper ??= await startHelper();
    helper.write(JSON.stringify(params.arguments));
    await once(helper, "data");
  }
  process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", id, result: { content: [{ type: "text", text }] } })}\n`);
}

async function serveClicks(path: string): Promise<void> {
  const connection = await Connection.open({
    DISPLAY: process.env.DISPLAY ?? "",
    XAUTHORITY: process.env.XAUTHORITY ?? "",
  });
  const xtest = await connection.extension("xtest");
  async function click(socket: Socket, { x, y }: { x: number; y: number }): Promise<void> {
    // Stands for the one question that Handrail must put to the X server: whose window is there?
    await connection.sync();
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
