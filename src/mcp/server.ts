import {
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type InputRequiredResult,
  PROTOCOL_VERSION_META_KEY,
  SERVER_INFO_META_KEY,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { loadConfig } from "../state/config.ts";
import { version } from "../state/install.ts";
import { instructions } from "./instructions.ts";
import { listTools } from "./listing.ts";
import type { Outcome } from "./outcome.ts";
import type { Pipeline } from "./pipeline.ts";
import type { Settings } from "./settings.ts";
import { type Route, shortcut, type ToolRequest } from "./shortcut.ts";
import { stdioTransport, writeMessage } from "./transport.ts";

/** How long calls get to finish once the client has gone. */
const EXIT_GRACE_MS = 1000;

/** A client that only probes the server has gone by then, and a model has not yet answered. */
const WARM_UP_AFTER_MS = 100;

const IDENTITY = { name: "handrail", title: "Handrail", version };

type Answer = CallToolResult | InputRequiredResult;
type Calls = typeof import("./elicit.ts") & { pipeline: Pipeline };

/** Serves MCP on stdio until the client goes away. */
export function serve(settings: Settings): void {
  loadConfig();
  let calls: Calls | undefined;
  let takes: ((message: unknown) => boolean) | undefined;
  let inFlight = 0;

  /** The tools' code is not loaded at start, so that the client has its list sooner. */
  async function loadCalls(): Promise<Calls> {
    const [elicit, { openPipeline }] = await Promise.all([import("./elicit.ts"), import("./pipeline.ts")]);
    calls ??= { ...elicit, pipeline: openPipeline(settings) };
    return calls;
  }

  function makeServer(modern: boolean): Server {
    const server = new Server(IDENTITY, { capabilities: { tools: {} }, instructions: instructions(settings) });

    async function answer(request: ToolRequest): Promise<Answer> {
      inFlight++;
      try {
        const { pipeline, pushCaller, serveWithRetries } = calls ?? (await loadCalls());
        if (!modern) return toResult(await pipeline.call(request.name, request.input, pushCaller(server, request)));
        const step = await serveWithRetries(server, request, pipeline);
        return "resultType" in step ? step : toResult(step);
      } finally {
        inFlight--;
      }
    }

    server.setRequestHandler("tools/list", () => {
      setTimeout(() => loadCalls().then(({ pipeline }) => pipeline.warmUp()), WARM_UP_AFTER_MS).unref();
      return { tools: listTools(settings) };
    });
    server.setRequestHandler("tools/call", ({ params }, context) => {
      const request = requestFrom(params.name, params.arguments, context);
      if (modern) takes ??= shortcut(modernRoute(request.envelope, answer), writeMessage);
      return answer(request);
    });
    server.oninitialized = (): void => {
      if (!modern) takes ??= shortcut({ admits: () => true, answer }, writeMessage);
    };
    return server;
  }

  function exit(): void {
    const giveUp = Date.now() + EXIT_GRACE_MS;
    setInterval(() => {
      if ((inFlight > 0 || process.stdout.writableLength > 0) && Date.now() < giveUp) return;
      calls?.pipeline.abandon();
      process.exit(0);
    }, 5);
  }

  for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.once(signal, exit);
  process.on("unhandledRejection", (error) => console.error("handrail:", error));
  const transport = stdioTransport((message) => takes?.(message) ?? false, exit);
  serveStdio(({ era }) => makeServer(era === "modern"), { transport });
}

function requestFrom(name: string, input: unknown, { mcpReq }: ServerContext): ToolRequest {
  const nonce = mcpReq.requestState<string>();
  return {
    name,
    input,
    progressToken: mcpReq._meta?.progressToken,
    envelope: mcpReq.envelope,
    retry: nonce === undefined ? undefined : { nonce, answer: mcpReq.inputResponses?.approval },
    onCancel: (cancel) => (mcpReq.signal.aborted ? cancel() : mcpReq.signal.addEventListener("abort", cancel)),
  };
}

/** From 2026-07-28 each request has its own version and capabilities. The SDK has checked those in `accepted`. */
function modernRoute(accepted: ToolRequest["envelope"], answer: (request: ToolRequest) => Promise<Answer>): Route {
  const claims = (meta: Record<string, unknown> = {}): string =>
    JSON.stringify([meta[PROTOCOL_VERSION_META_KEY], meta[CLIENT_INFO_META_KEY], meta[CLIENT_CAPABILITIES_META_KEY]]);
  const checked = claims(accepted);
  const _meta = { [SERVER_INFO_META_KEY]: IDENTITY };
  return {
    admits: (params, meta) => params.requestState === undefined && claims(meta) === checked,
    answer: async (request) => ({ resultType: "complete", _meta, ...(await answer(request)) }),
  };
}

function toResult({ text, isError, image }: Outcome): CallToolResult {
  const content: CallToolResult["content"] = [{ type: "text", text }];
  if (image) content.push({ type: "image", ...image });
  return isError ? { content, isError } : { content };
}
