import * as z from "zod";
import { withdraw } from "../gate/approvals/answer.ts";
import { LIFETIME_MS, openApprovals, statusOf } from "../gate/approvals/store.ts";
import { RESUME_ID, setStop, stopLatch } from "../gate/stop.ts";
import { defineTool, type Plan, type Tool } from "./define.ts";
import type { Reply } from "./reply.ts";

const commandId = z.string().max(100);

const getPendingCommands: Tool = defineTool({
  name: "get_pending_commands",
  group: "policy",
  description: "List requests that await the user or approve_command, to find a commandId. Read-only.",
  hints: { readOnly: true, destructive: false, openWorld: false },
  input: z.strictObject({}),
  plan: () => ({
    effects: [],
    run(): Reply {
      const lines = openApprovals().map((approval) => {
        const minutes = Math.ceil((approval.createdAt + LIFETIME_MS - Date.now()) / 60_000);
        return `${approval.id} ${statusOf(approval)} (expires in ${minutes} min): ${approval.summary}`;
      });
      return { fields: { pending: lines.length }, bodies: [{ name: "requests", text: lines.join("\n") }] };
    },
  }),
});

/** Always listed: any tool's action can be pending, whichever groups are on. */
const approveCommand: Tool = defineTool({
  name: "approve_command",
  group: "always",
  description:
    "After APPROVAL_PENDING: ask the user again and, once they agree, run the action and get its result. It cannot approve.",
  hints: { readOnly: false, destructive: true, openWorld: true },
  input: z.strictObject({ commandId }),
  plan({ commandId }): Plan {
    if (commandId !== RESUME_ID) return { effects: [], run: (call) => call.collect(commandId) };
    const latch = stopLatch();
    return {
      effects: latch ? [{ kind: "policy", change: { action: "resume", latch } }] : [],
      run: () => ({ fields: { status: latch ? "resumed" : "not stopped" } }),
    };
  },
});

const denyCommand: Tool = defineTool({
  name: "deny_command",
  group: "policy",
  description: "Withdraw a pending request that is no longer needed. It will never run.",
  hints: { readOnly: false, destructive: false, openWorld: false },
  input: z.strictObject({ commandId, reason: z.string().max(1000).optional() }),
  plan: ({ commandId, reason }) => ({
    effects: [],
    async run(): Promise<Reply> {
      await withdraw(commandId, reason);
      return { fields: { denied: commandId } };
    },
  }),
});

const automationStop: Tool = defineTool({
  name: "automation_stop",
  group: "always",
  description: "In an emergency: end running calls, input and scripts, and refuse all actions until the user resumes.",
  hints: { readOnly: false, destructive: true, openWorld: false },
  input: z.strictObject({}),
  plan: () => ({
    effects: [],
    run(): Reply {
      setStop("the agent");
      return {
        fields: {
          status: "stopped",
          next: "Background jobs go on; kill_background ends one. Only the user can resume.",
        },
      };
    },
  }),
});

export const approvalTools: Tool[] = [getPendingCommands, approveCommand, denyCommand, automationStop];
