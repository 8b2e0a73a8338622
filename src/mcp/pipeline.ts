import { heldConnections } from "../gate/approvals/connection.ts";
import { answerTo, storeResult } from "../gate/approvals/store.ts";
import { sandboxFault } from "../sandbox/launch.ts";
import { type AuditRecord, audit } from "../state/audit.ts";
import { loadConfig } from "../state/config.ts";
import type { Config } from "../state/config-schema.ts";
import { HandrailError, toHandrailError } from "../state/errors.ts";
import { loggable } from "../state/secrets.ts";
import type { Reply } from "../tools/reply.ts";
import type { Consent } from "./consent.ts";
import { type Caller, Control } from "./control.ts";
import { loggedArgs } from "./describe.ts";
import { AlreadyRan, auditStatus, failure, type Outcome, success } from "./outcome.ts";
import { withSetAside } from "./oversight.ts";
import { perform } from "./perform.ts";
import { prepareCall } from "./prepare.ts";
import { gatherFacts, openSession, type ServerSession } from "./scope.ts";
import type { Settings } from "./settings.ts";

const AUDITED_FIELDS = ["exit_code", "signal", "timed_out", "job_id", "change_id"];
/** These first show a connection that a job made while no call was open. Other calls do so only if they last. */
const WATCHES_JOBS = ["read_background", "list_background", "send_input"];

type Entry = Omit<AuditRecord, "timestamp">;

export interface Pipeline {
  /** Never throws, and writes exactly one audit record. */
  call(name: string, input: unknown, caller: Caller): Promise<Outcome>;
  /** Does ahead of time what the first call would wait for. It writes nothing, and a fault is left for that call. */
  warmUp(): Promise<void>;
  /** Records the calls that are still running, as the server exits. Their jobs go on. */
  abandon(): void;
}

export function openPipeline(settings: Settings): Pipeline {
  let session: ServerSession | undefined;
  /** Lends the first call its view. The starting folder is chosen anew, as the config may have changed since. */
  let warmed: ServerSession | undefined;
  const running = new Set<Entry>();

  async function call(name: string, input: unknown, caller: Caller): Promise<Outcome> {
    const started = performance.now();
    const entry = openEntry(name, caller.name);
    running.add(entry);
    let config: Config | undefined;
    let consent: Consent | undefined;
    let outcome: Outcome;
    try {
      session ??= { ...warmed, ...openSession(settings) };
      entry.session = session.id;
      config = loadConfig();
      const request = prepareCall(session, config, name, input, session.defaultCwd);
      entry.action = loggedArgs(request);
      const control = new Control(caller, session.id, config.call_timeout_seconds * 1000);
      consent = { sessionId: session.id, control, claimed: [], last: undefined };
      if (WATCHES_JOBS.includes(name)) await control.showWaitingConnection();
      const reply = await control.bound(perform({ session, consent }, request, true));
      entry.result = auditedFields(reply);
      outcome = success(withSetAside(reply.fields?.job_id ? withHeldConnections(reply, session.id) : reply, session));
    } catch (error) {
      // Until the arguments are known to be the tool's own, any of them might hold a file's contents.
      if (!consent)
        entry.action = { arguments: input instanceof Object ? Object.keys(input).join(" ").slice(0, 200) : "" };
      outcome = error instanceof AlreadyRan ? error.outcome : failure(error);
      Object.assign(entry, error instanceof AlreadyRan ? { result: { already_ran: true } } : failed(error));
    }
    consent?.control.finish();
    if (consent?.last) Object.assign(entry, conclude(consent, outcome));
    running.delete(entry);
    entry.duration_ms = Math.round(performance.now() - started);
    const fault = audit(entry, config);
    return fault
      ? { ...outcome, text: `${outcome.text}\n--- audit\nThis call is not in the log yet. ${fault}` }
      : outcome;
  }

  function abandon(): void {
    const error = new HandrailError("CANCELLED", "The client went away before the call ended.");
    for (const entry of running) audit({ ...entry, ...failed(error) });
    running.clear();
  }

  async function warmUp(): Promise<void> {
    try {
      warmed ??= openSession(settings);
      await Promise.all([gatherFacts(session ?? warmed, false), sandboxFault()]);
    } catch {
      // The first call meets it again, and says so.
    }
  }

  return { call, warmUp, abandon };
}

function openEntry(tool: string, client: string): Entry {
  return {
    tool: tool.slice(0, 60),
    status: "ok",
    client,
    action: {},
    decided_by: "policy",
    session: undefined,
    result: undefined,
    duration_ms: undefined,
  };
}

function failed(error: unknown): Pick<Entry, "status" | "error"> {
  const { code, message } = toHandrailError(error);
  if (code === "INTERNAL") console.error(error);
  return { status: auditStatus(error), error: `${code}: ${loggable(message, 300)}` };
}

function auditedFields({ fields = {} }: Reply): Entry["result"] {
  let kept: Entry["result"];
  for (const name of AUDITED_FIELDS) {
    const value = fields[name];
    if (value === undefined || value === false) continue;
    kept ??= {};
    kept[name] = value;
  }
  return kept;
}

function withHeldConnections(reply: Reply, sessionId: string): Reply {
  const held = heldConnections(sessionId).map(({ id, summary }) => `${summary} (commandId ${id})`);
  return { ...reply, fields: { ...reply.fields, waiting_for_approval: held.join(", ") } };
}

/** Stores the outcome for later collectors, and says who decided. */
function conclude({ claimed, last }: Consent, outcome: Outcome): Partial<Entry> {
  try {
    for (const { id } of claimed) storeResult(id, outcome);
    return { approval: last?.id, decided_by: (last && answerTo(last.id)?.by) ?? "nobody yet" };
  } catch {
    // With no stored result a later collector gets none, and nothing runs twice.
    return { approval: last?.id, decided_by: claimed.length > 0 ? "human" : "nobody yet" };
  }
}
