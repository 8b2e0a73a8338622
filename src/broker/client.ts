import type { Socket } from "node:net";
import { HandrailError } from "../state/errors.ts";
import type { Method } from "./method.ts";
import { connectOrStart } from "./start.ts";
import { connectTo, onMessages, type Response, socketPath } from "./wire.ts";

interface CallOptions<Event> {
  signal?: AbortSignal;
  onEvent?(event: Event): void;
}

/** `unsent` means that the broker certainly did not start the request. */
type Ending = Exclude<Response, { event: unknown } | { bye: true }> | "unsent" | "lost";

interface Connection {
  socket: Socket;
  open: Map<number, { end(ending: Ending): void; onEvent(event: unknown): void }>;
}

let current: Promise<Connection> | undefined;
let lastId = 0;

/** Starts the broker where none runs. A request that may have been started is never sent again. Errors keep their code. */
export async function callBroker<Params, Result, Event>(
  method: Method<Params, Result, Event>,
  params: Params,
  options: CallOptions<Event> = {},
): Promise<Result> {
  for (let attempt = 0; attempt < 3; attempt++) {
    options.signal?.throwIfAborted();
    current ??= connect();
    const ending = await send(await current, method.name, params, options);
    if (ending === "unsent") continue;
    if (ending === "lost") break;
    if ("result" in ending) return ending.result as Result;
    options.signal?.throwIfAborted();
    throw new HandrailError(ending.error.code, ending.error.message, ending.error.detail);
  }
  throw new HandrailError(
    "BROKER_UNAVAILABLE",
    "Handrail's helper process ended during this request, so it may or may not have happened. " +
      "Check its effect before you repeat it; the next call starts a new helper.",
  );
}

/** Never starts one. */
export async function brokerRunning(): Promise<boolean> {
  const socket = await connectTo(socketPath());
  socket?.destroy();
  return socket !== undefined;
}

async function connect(): Promise<Connection> {
  const socket = await connectOrStart().catch((error: unknown) => {
    current = undefined;
    throw error;
  });
  const open: Connection["open"] = new Map();
  let dropped = false;
  const drop = (ending: Ending): void => {
    if (!dropped) current = undefined;
    dropped = true;
    socket.destroy();
    for (const request of open.values()) request.end(ending);
  };
  onMessages(socket, (message) => {
    const response = message as Response;
    if ("bye" in response) drop("unsent");
    else if ("event" in response) open.get(response.id)?.onEvent(response.event);
    else open.get(response.id)?.end("error" in response ? response : { id: response.id, result: response.result });
  });
  socket
    .on("error", () => drop("lost"))
    .on("close", () => drop("lost"))
    .unref();
  return { socket, open };
}

function send<Event>(
  { socket, open }: Connection,
  method: string,
  params: unknown,
  options: CallOptions<Event>,
): Promise<Ending> {
  options.signal?.throwIfAborted();
  const id = ++lastId;
  return new Promise((resolve, reject) => {
    const release = (): void => {
      open.delete(id);
      options.signal?.removeEventListener("abort", cancel);
      if (open.size === 0) socket.unref();
    };
    const cancel = (): void => {
      socket.write(`${JSON.stringify({ id, cancel: true })}\n`);
      release();
      reject(options.signal?.reason);
    };
    const end = (ending: Ending): void => {
      release();
      resolve(ending);
    };
    open.set(id, { end, onEvent: (event) => options.onEvent?.(event as Event) });
    socket.write(`${JSON.stringify({ id, method, params })}\n`, (error) => error && end("unsent"));
    socket.ref();
    options.signal?.addEventListener("abort", cancel);
  });
}
