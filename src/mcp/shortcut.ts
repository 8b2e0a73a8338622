import type { ProgressToken, RequestId } from "@modelcontextprotocol/server";

/** A `tools/call` request, however it arrived. */
export interface ToolRequest {
  name: string;
  input: unknown;
  progressToken: ProgressToken | undefined;
  /** From 2026-07-28 each request says who the client is and what it can do. */
  envelope: Record<string, unknown> | undefined;
  /** From 2026-07-28 the client repeats a call to give the human's answer. */
  retry?: { nonce: string; answer: unknown };
  onCancel(cancel: () => void): void;
}

/** What one protocol version does with a call. */
export interface Route {
  /** Whether the SDK has nothing to check in these parameters. */
  admits(params: Record<string, unknown>, meta: Record<string, unknown> | undefined): boolean;
  answer(request: ToolRequest): Promise<object>;
}

interface OpenCall {
  cancelled: boolean;
  cancel: (() => void) | undefined;
}

/**
 * Takes well-formed tool calls past the SDK, whose checks of each message against every schema cost more than
 * reading a file. The tool's own schema still checks the arguments. The function that it gives says whether it took
 * the message; whatever it leaves, the SDK answers or rejects.
 */
export function shortcut(route: Route, send: (message: unknown) => void): (message: unknown) => boolean {
  const open = new Map<unknown, OpenCall>();

  async function serve(id: RequestId, name: string, input: unknown, meta?: Record<string, unknown>): Promise<void> {
    const state: OpenCall = { cancelled: false, cancel: undefined };
    open.set(id, state);
    const result = await route.answer({
      name,
      input,
      progressToken: isId(meta?.progressToken) ? meta.progressToken : undefined,
      envelope: meta,
      onCancel(cancel): void {
        state.cancel = cancel;
        if (state.cancelled) cancel();
      },
    });
    if (!state.cancelled) send({ jsonrpc: "2.0", id, result });
    if (open.get(id) === state) open.delete(id);
  }

  return (message) => {
    if (!isObject(message) || message.jsonrpc !== "2.0" || !isObject(message.params)) return false;
    const { id, method, params } = message;
    const cancelled = method === "notifications/cancelled" ? open.get(params.requestId) : undefined;
    if (cancelled) {
      cancelled.cancelled = true;
      cancelled.cancel?.();
      return true;
    }
    const meta = isObject(params._meta) ? params._meta : undefined;
    if (method !== "tools/call" || !isId(id) || typeof params.name !== "string") return false;
    if (!route.admits(params, meta)) return false;
    void serve(id, params.name, params.arguments, meta);
    return true;
  };
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function isId(value: unknown): value is string | number {
  return typeof value === "string" || Number.isInteger(value);
}
