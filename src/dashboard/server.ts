import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { toHandrailError } from "../state/errors.ts";
import { parseJson } from "../state/records.ts";
import type { Access } from "./access.ts";
import { api } from "./api/index.ts";
import type { Context, Hooks, Method } from "./api/method.ts";
import { type Asset, loadAssets } from "./assets.ts";

const MAX_BODY_BYTES = 32 * 1024;

const HEADERS: Record<string, string> = {
  "Content-Security-Policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; " +
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "X-Content-Type-Options": "nosniff",
  "Referrer-Policy": "same-origin",
  "Cache-Control": "no-store",
};

type Answer = Asset & { status: number };

const methods = new Map<string, Method<never, unknown>>(
  Object.entries(api).map(([name, method]) => [`/api/${name}`, method]),
);

/** Serves until the process ends, and gives the origin. */
export async function serveDashboard(access: Access, hooks: Hooks): Promise<string> {
  const assets = loadAssets();
  const context: Context = { ...hooks, isExposed: () => access.isExposed() };
  // The port is never fixed: a page that the agent once served at a known one could have left a service worker there.
  const server = createServer({ requestTimeout: 10_000, connectionsCheckingInterval: 5000 }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const origin = `http://${host}`;

  async function answer(request: IncomingMessage): Promise<Answer> {
    const { headers, url = "" } = request;
    if (headers.host !== host) return refusal(403, `The dashboard answers only at ${origin}.`);
    const asset = request.method === "GET" ? assets.get(url) : undefined;
    if (asset) return { status: 200, ...asset };
    if (request.method !== "POST") return refusal(404, "There is no such page.");
    if (headers.origin !== origin) return refusal(403, "Only the dashboard's own page may call it.");
    const secret = headers.authorization?.replace(/^Bearer /, "") ?? "";
    if (url === "/session") {
      const token = access.trade(secret, headers["user-agent"]);
      return token ? json(200, { token }) : refusal(401, "This address was used already, or has expired.");
    }
    if (!access.admits(secret)) return refusal(401, "This tab is not signed in.");
    const method = methods.get(url);
    if (!method) return refusal(404, "There is no such method.");
    if (!(Number(headers["content-length"]) <= MAX_BODY_BYTES))
      return refusal(413, `A request must state its length, of ${MAX_BODY_BYTES} bytes at most.`);
    return json(200, (await method.call(parseJson(await text(request)), context)) ?? null);
  }

  server.on("request", async (request, response) => {
    const { status, type, body } = await answer(request).catch((error: unknown) => {
      const { code, message } = toHandrailError(error);
      return json(code === "INTERNAL" ? 500 : 400, { code, message });
    });
    // Closing leaves the body of a refused request unread.
    const closing = status === 200 ? {} : { Connection: "close" };
    response.writeHead(status, { ...HEADERS, ...closing, "Content-Type": `${type}; charset=utf-8` }).end(body);
  });
  return origin;
}

function json(status: number, value: unknown): Answer {
  return { status, type: "application/json", body: JSON.stringify(value) };
}

function refusal(status: number, message: string): Answer {
  return json(status, { code: "FORBIDDEN", message });
}
