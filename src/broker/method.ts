import type * as z from "zod";
import { compiled } from "../state/compiled.ts";

/** A request that the broker serves. `Result` and `Event` travel as JSON. */
export interface Method<Params, Result, Event = never> {
  name: string;
  params: z.ZodType<Params>;
  /** Never set: it only carries the types. */
  types?: { result: Result; event: Event };
}

export interface Request<Event = never> {
  /** Aborts when the caller cancels or goes away, or the human stops everything. */
  signal: AbortSignal;
  abort(reason: Error): void;
  /** Sends the caller an event ahead of the result. Resolves once the socket can take more. */
  emit(event: Event): Promise<void>;
}

export interface Handler {
  name: string;
  serve(params: unknown, request: Request<unknown>): Promise<unknown>;
}

/** One long-lived part of the broker. Making it must be cheap: native code loads on first use. */
export interface Service {
  handlers: Handler[];
  /** The broker exits once no service has been busy, and no request open, for a while. */
  busy(): boolean;
  /** The stop latch was set. */
  stop?(): void;
  /** The broker is about to exit. */
  close?(): void | Promise<void>;
}

export function handle<Params, Result, Event>(
  method: Method<Params, Result, Event>,
  serve: (params: Params, request: Request<Event>) => Result | Promise<Result>,
): Handler {
  return { name: method.name, serve: async (params, request) => serve(compiled(method.params).parse(params), request) };
}
