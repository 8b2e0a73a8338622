import { once } from "node:events";
import { statSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import * as z from "zod";
import { freshController } from "../state/abort.ts";
import { compiled } from "../state/compiled.ts";
import { HandrailError, toHandrailError } from "../state/errors.ts";
import { withLock } from "../state/lock.ts";
import { removeFile } from "../state/remove.ts";
import type { Handler, Service } from "./method.ts";
import { registerBroker } from "./registry.ts";
import { connectTo, onMessages, type Response, requestSchema, socketPath } from "./wire.ts";

const IDLE_MS = 30_000;

export interface Broker {
  /** Aborts the open requests, and tells every service. */
  stop(reason: HandrailError): void;
  retire(): void;
  /** Resolves once it has retired and its services are closed. */
  done: Promise<void>;
}

/** Undefined where this build already has a broker. */
export function openBroker(makeServices: () => Service[], idleMs = IDLE_MS): Promise<Broker | undefined> {
  const path = socketPath();
  return withLock(path, async () => {
    const rival = await connectTo(path);
    rival?.destroy();
    if (rival) return undefined;
    removeFile(path);
    return listen(path, makeServices(), idleMs);
  });
}

async function listen(path: string, services: Service[], idleMs: number): Promise<Broker> {
  const handlers = new Map(services.flatMap((service) => service.handlers).map((handler) => [handler.name, handler]));
  const clients = new Map<Socket, Map<number, AbortController>>();
  const requests = (): AbortController[] => [...clients.values()].flatMap((open) => [...open.values()]);
  const retiring = new AbortController();
  let lastActive = Date.now();

  const server = createServer((socket) => {
    const open = new Map<number, AbortController>();
    clients.set(socket, open);
    socket
      .on("error", () => {})
      .on("close", () => {
        clients.delete(socket);
        for (const request of open.values()) request.abort(new HandrailError("CANCELLED", "The caller went away."));
      });
    onMessages(socket, async (message) => {
      const request = compiled(requestSchema).safeParse(message).data;
      if (retiring.signal.aborted) return;
      if (!request) return void socket.destroy();
      if ("cancel" in request) return open.get(request.id)?.abort(new HandrailError("CANCELLED", "It was cancelled."));
      const controller = freshController();
      open.set(request.id, controller);
      await answer(socket, request, handlers.get(request.method), controller);
      open.delete(request.id);
      lastActive = Date.now();
    });
  });
  const marker = registerBroker();
  await once(server.listen(path), "listening");

  const timer = setInterval(
    () => {
      if (requests().length > 0 || services.some((service) => service.busy())) lastActive = Date.now();
      const reachable = statSync(path, { throwIfNoEntry: false }) !== undefined;
      if (!reachable || Date.now() - lastActive > idleMs) retiring.abort();
    },
    Math.min(idleMs, 1000),
  );

  const done = once(retiring.signal, "abort").then(async () => {
    clearInterval(timer);
    server.close();
    for (const [socket, open] of clients) {
      if (open.size > 0) socket.destroy();
      else socket.end(`${JSON.stringify({ bye: true })}\n`);
    }
    await Promise.allSettled(services.map(async (service) => service.close?.()));
    removeFile(marker);
  });

  return {
    stop(reason: HandrailError): void {
      for (const request of requests()) request.abort(reason);
      for (const service of services) service.stop?.();
    },
    retire: () => retiring.abort(),
    done,
  };
}

async function answer(
  socket: Socket,
  { id, method, params }: { id: number; method: string; params?: unknown },
  handler: Handler | undefined,
  controller: AbortController,
): Promise<void> {
  const { signal } = controller;
  const send = (response: Response): Promise<void> =>
    new Promise((resolve) => socket.write(`${JSON.stringify(response)}\n`, () => resolve()));
  try {
    if (!handler)
      throw new HandrailError("INVALID_ARGUMENT", `The helper process has no method ${method.slice(0, 100)}.`);
    const result = await handler.serve(params, {
      signal,
      abort: (reason) => controller.abort(reason),
      emit: (event) => send({ id, event: event ?? null }),
    });
    await send({ id, result });
  } catch (error) {
    const invalid = error instanceof z.ZodError && new HandrailError("INVALID_ARGUMENT", z.prettifyError(error));
    const { code, message, detail } =
      invalid || toHandrailError(signal.aborted && !(error instanceof HandrailError) ? signal.reason : error);
    if (code === "INTERNAL") console.error(new Date().toISOString(), method, error);
    await send({ id, error: { code, message, detail } });
  }
}
