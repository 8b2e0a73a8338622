import { randomBytes } from "node:crypto";
import {
  CLIENT_CAPABILITIES_META_KEY,
  CLIENT_INFO_META_KEY,
  type ElicitRequestFormParams,
  type InputRequiredResult,
  inputRequired,
  type ProgressToken,
  type Server,
} from "@modelcontextprotocol/server";
import * as z from "zod";
import { choiceLabels, choicesFor, promptText } from "../gate/approvals/prompt.ts";
import { type Approval, type Choice, choiceSchema, LIFETIME_MS } from "../gate/approvals/store.ts";
import type { Form } from "../gate/approvals/wait.ts";
import { HandrailError } from "../state/errors.ts";
import type { Caller } from "./control.ts";
import { failure, type Outcome } from "./outcome.ts";
import type { Pipeline } from "./pipeline.ts";
import type { ToolRequest } from "./shortcut.ts";

type Step = Outcome | InputRequiredResult;

const acceptedSchema = z.object({ action: z.literal("accept"), content: z.object({ answer: choiceSchema }) });

/** Before 2026-07-28 the server sends the form as a request of its own, while the call stays open. */
export function pushCaller(server: Server, request: ToolRequest): Caller {
  const ask: Form["ask"] = async (approval, signal) => {
    const form = { method: "elicitation/create", params: formFor(approval) } as const;
    return choiceIn(await server.request(form, { signal, timeout: LIFETIME_MS }));
  };
  return {
    name: clientName(server.getClientVersion()),
    form: () => (hasForms(server.getClientCapabilities()) ? { channel: "client", ask } : undefined),
    onCancel: request.onCancel,
    progress: reporter(server, () => request.progressToken),
    parked: () => false,
  };
}

/** Calls whose form is with the human, by the single-use nonce that the client's retry must carry. */
const parkedCalls = new Map<string, { call: string; resume(retry: ToolRequest): Promise<Step> }>();

const callOf = ({ name, input }: ToolRequest): string => JSON.stringify([name, input]);

/** From 2026-07-28 the form is the call's result, and the client repeats the call with the answer. Our call goes on across both. */
export function serveWithRetries(server: Server, first: ToolRequest, pipeline: Pipeline): Promise<Step> | Step {
  if (first.retry) {
    const parked = parkedCalls.get(first.retry.nonce);
    parkedCalls.delete(first.retry.nonce);
    if (parked?.call === callOf(first)) return parked.resume(first);
    return failure(
      new HandrailError(
        "INVALID_ARGUMENT",
        "This answer belongs to no open prompt, and was ignored. Make the call again.",
      ),
    );
  }

  let open: { request: ToolRequest; reply(step: Step): void } | undefined;
  let cancel: (() => void) | undefined;
  let cancelled = false;
  const attach = (request: ToolRequest): Promise<Step> =>
    new Promise((reply) => {
      open = { request, reply };
      request.onCancel(() => {
        cancelled ||= open?.request === request;
        if (cancelled) cancel?.();
      });
    });

  const ask: Form["ask"] = (approval) =>
    new Promise((answer) => {
      const asking = open;
      if (!asking) return answer(undefined);
      const requestState = randomBytes(16).toString("hex");
      const expiry = setTimeout(() => {
        parkedCalls.delete(requestState);
        answer(undefined);
      }, LIFETIME_MS).unref();
      parkedCalls.set(requestState, {
        call: callOf(first),
        resume(retry): Promise<Step> {
          clearTimeout(expiry);
          const next = Promise.race([attach(retry), outcome]);
          answer(choiceIn(retry.retry?.answer));
          return next;
        },
      });
      open = undefined;
      asking.reply(
        inputRequired({ inputRequests: { approval: inputRequired.elicit(formFor(approval)) }, requestState }),
      );
    });

  const step = attach(first);
  const outcome = pipeline.call(first.name, first.input, {
    name: clientName(first.envelope?.[CLIENT_INFO_META_KEY]),
    form: () => (hasForms(first.envelope?.[CLIENT_CAPABILITIES_META_KEY]) ? { channel: "client", ask } : undefined),
    onCancel(listener): void {
      cancel = listener;
      if (cancelled) cancel();
    },
    progress: reporter(server, () => open?.request.progressToken),
    parked: () => open === undefined,
  });
  void outcome.then((ended) => open?.reply(ended));
  return step;
}

function formFor(approval: Approval): ElicitRequestFormParams {
  const choices = choicesFor(approval);
  const answer = {
    type: "string",
    title: "Your answer",
    enum: choices,
    enumNames: choices.map((choice) => choiceLabels[choice]),
  } as const;
  // Some clients accept a form by themselves unless it has a required field.
  return {
    mode: "form",
    message: promptText(approval),
    requestedSchema: { type: "object", properties: { answer }, required: ["answer"] },
  };
}

/** A cancelled form, or one accepted without a valid answer, means that nobody answered. */
function choiceIn(response: unknown): Choice | undefined {
  if (Reflect.get(Object(response), "action") === "decline") return "deny";
  return acceptedSchema.safeParse(response).data?.content.answer;
}

function hasForms(capabilities: unknown): boolean {
  const elicitation: unknown = Reflect.get(Object(capabilities), "elicitation");
  return elicitation instanceof Object && ("form" in elicitation || !("url" in elicitation));
}

function clientName(info: unknown): string {
  return String(Reflect.get(Object(info), "name") ?? "An MCP client").slice(0, 60);
}

function reporter(server: Server, token: () => ProgressToken | undefined): Caller["progress"] {
  let progress = 0;
  return (message) => {
    const progressToken = token();
    if (progressToken === undefined) return;
    const params = { progressToken, progress: ++progress, message };
    server.notification({ method: "notifications/progress", params }).catch(() => {});
  };
}
