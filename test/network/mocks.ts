import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer as createHttpServer, type RequestListener } from "node:http";
import { connect, createServer, type Server, type Socket } from "node:net";
import { onTestFinished } from "vitest";
import { freePort } from "../support/ports.ts";

/** Listens on loopback until the test ends. */
export async function serve(server: Server, host = "127.0.0.1", chosen?: number) {
  const port = chosen ?? (await freePort());
  const sockets = new Set<Socket>();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  await once(server.listen(port, host), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return port;
}

export function httpMock(answer: string | RequestListener) {
  return serve(createHttpServer(typeof answer === "string" ? (_request, response) => response.end(answer) : answer));
}

export function echoMock() {
  return serve(createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)));
}

/** Stands for the user's own proxy. It answers for every host itself, so no name is looked up. */
export async function upstreamMock() {
  const seen: { line: string; login: string | undefined }[] = [];
  const site = createHttpServer((request, response) => response.end(`tunnelled to ${request.headers.host}`));
  const proxy = createHttpServer((request, response) => {
    seen.push({ line: `${request.method} ${request.url}`, login: request.headers["proxy-authorization"] });
    response.end(`forwarded to ${request.headers.host}`);
  }).on("connect", (request, socket) => {
    seen.push({ line: `CONNECT ${request.url}`, login: request.headers["proxy-authorization"] });
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    site.emit("connection", socket);
  });
  return { port: await serve(proxy), seen };
}

/** Sends bytes, and gives all that came back once the other side has closed. */
export function exchange(port: number, bytes: string | Uint8Array, { end = false } = {}) {
  return new Promise<string>((resolve) => {
    let received = "";
    const socket = connect(port, "127.0.0.1").setEncoding("latin1");
    socket.on("data", (text) => (received += text)).on("error", () => {});
    socket.on("close", () => resolve(received))[end ? "end" : "write"](bytes);
  });
}

export async function fetchText(port: number) {
  const answer = await exchange(port, "GET / HTTP/1.0\r\n\r\n");
  return answer.split("\r\n\r\n")[1];
}

export function run([program, ...args]: string[], env: Record<string, string> = {}) {
  return new Promise<string>((resolve) =>
    execFile(program, args, { env: { PATH: "/usr/bin:/bin", ...env } }, (_error, out, errors) => resolve(out + errors)),
  );
}

/** A one-line web server for `node -e`. */
export function webServer(port: number, host = "127.0.0.1") {
  return `require("http").createServer((q, r) => r.end("dev server")).listen(${port}, "${host}")`;
}
