import * as z from "zod";
import { answerAsHuman } from "../../gate/approvals/answer.ts";
import { choiceLabels, choicesFor, consequences } from "../../gate/approvals/prompt.ts";
import { choiceSchema, LIFETIME_MS, readApproval } from "../../gate/approvals/store.ts";
import { MAX_TYPED_CHARACTERS } from "../limits.ts";
import { assertHuman, method } from "./method.ts";

const id = z.string();

export const approvalMethods = {
  approval: method({ id }, ({ id }) => {
    const approval = readApproval(id);
    return {
      client: approval.client,
      reasons: approval.asks.map(({ reason }) => reason),
      detail: approval.detail,
      consequences: consequences(approval),
      choices: choicesFor(approval).map((choice) => ({ choice, label: choiceLabels[choice] })),
      expiresAt: approval.createdAt + LIFETIME_MS,
    };
  }),

  answer: method(
    { id, choice: choiceSchema, reason: z.string().max(MAX_TYPED_CHARACTERS).optional() },
    ({ id, choice, reason }, context) => {
      if (choice !== "deny") assertHuman(context, "approve", id);
      return answerAsHuman(id, choice, "dashboard", reason);
    },
  ),
};
