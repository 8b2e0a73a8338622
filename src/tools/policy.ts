import * as z from "zod";
import { rulesInForce, validateRule } from "../gate/commands/rules.ts";
import { grantsNamed } from "../gate/grants.ts";
import { type PolicyChange, sameCommand } from "../gate/policy-change.ts";
import { loadConfig } from "../state/config.ts";
import { HandrailError } from "../state/errors.ts";
import { describeGrant, levelSchema, modeSchema, type Rule, ruleSchema } from "../state/policy.ts";
import { oneLine } from "../state/text.ts";
import { defineTool, type Plan, type Scope, type Tool } from "./define.ts";
import type { Reply } from "./reply.ts";

const changesPolicy = { readOnly: false, destructive: false, openWorld: false };
const command = ruleSchema.shape.command.meta({ description: undefined });

const getWhitelist: Tool = defineTool({
  name: "get_whitelist",
  group: "policy",
  description: "Show the mode, command rules and grants, to see what runs unasked. Read-only.",
  hints: { readOnly: true, destructive: false, openWorld: false },
  input: z.strictObject({}),
  plan: (_args, scope) => ({ effects: [], run: () => describePolicy(scope) }),
});

const addToWhitelist: Tool = defineTool({
  name: "add_to_whitelist",
  group: "policy",
  description:
    "Save a rule to allow, ask about or forbid a program or prefix (git push). Asks the user, except to forbid.",
  hints: changesPolicy,
  input: z.strictObject({
    command,
    securityLevel: levelSchema,
    description: z.string().max(1000).optional(),
    allowedArgs: z.array(z.string().max(1000)).max(100).optional().describe("by position; ^ starts a regex"),
  }),
  plan: ({ command, securityLevel, description, allowedArgs }) =>
    setRule({ command, level: securityLevel, args: allowedArgs, description }),
});

const updateSecurityLevel: Tool = defineTool({
  name: "update_security_level",
  group: "policy",
  description: "Save a new level for a rule that is too strict or loose. Asks the user, except to forbid.",
  hints: changesPolicy,
  input: z.strictObject({ command, securityLevel: levelSchema }),
  plan({ command, securityLevel }, { config }): Plan {
    const own = config.rules.findLast((rule) => sameCommand(rule.command, command));
    return setRule({ command, ...own, level: securityLevel });
  },
});

const removeFromWhitelist: Tool = defineTool({
  name: "remove_from_whitelist",
  group: "policy",
  description: "Delete an unwanted rule (asks the user), or give up a grant by its path, host or app (at once).",
  hints: changesPolicy,
  input: z.strictObject({ command }),
  plan({ command }, { config, mode }): Plan {
    if (config.rules.some((rule) => sameCommand(rule.command, command))) {
      return change([{ action: "remove_rule", command }], { removed: command });
    }
    const grants = grantsNamed(command, config);
    if (grants.length > 0) {
      return change(
        grants.map((grant) => ({ action: "revoke", grant })),
        { revoked: grants.map(describeGrant).join("; ") },
      );
    }
    // A built-in rule cannot be deleted, but taking a program off the safe list means that it asks.
    const builtIn = rulesInForce(mode, config).find((rule) => sameCommand(rule.command, command));
    if (builtIn?.level === "safe") return setRule({ command, level: "requires_approval" });
    throw new HandrailError(
      builtIn ? "INVALID_ARGUMENT" : "NOT_FOUND",
      builtIn
        ? `The rule for ${command} is built in. Replace it with update_security_level.`
        : `No rule or grant is named ${JSON.stringify(command)}. See get_whitelist.`,
    );
  },
});

const setSafetyMode: Tool = defineTool({
  name: "set_safety_mode",
  group: "policy",
  description:
    "Set how much runs unasked; persist saves it. Stricter applies at once, looser asks the user. full_auto has no sandbox.",
  hints: changesPolicy,
  input: z.strictObject({ mode: modeSchema, persist: z.boolean().default(false) }),
  plan: ({ mode, persist }) => ({
    effects: [{ kind: "policy", change: { action: "set_mode", mode, persist } }],
    run({ session }): Reply {
      session.chosenMode = { mode, over: loadConfig().default_mode };
      return { fields: { mode, saved: persist } };
    },
  }),
});

export const policyTools: Tool[] = [
  getWhitelist,
  addToWhitelist,
  updateSecurityLevel,
  removeFromWhitelist,
  setSafetyMode,
];

function setRule({ args, ...rest }: Rule): Plan {
  const rule: Rule = rest.level === "forbidden" || !args ? rest : { ...rest, args };
  validateRule(rule);
  return change([{ action: "set_rule", rule }], { command: rule.command, level: rule.level });
}

/** The pipeline applies a change once the gate has passed it, so there is nothing left to run. */
function change(changes: PolicyChange[], fields: Reply["fields"]): Plan {
  return { effects: changes.map((change) => ({ kind: "policy", change })), run: () => ({ fields }) };
}

function describePolicy({ mode, config, grants, view }: Scope): Reply {
  const rules = rulesInForce(mode, config);
  const builtIn = levelSchema.options.flatMap((level) => {
    const commands = rules.filter((rule) => rule.builtIn && rule.level === level).map((rule) => rule.command);
    return commands.length > 0 ? [`${level}: ${commands.join(", ")}`] : [];
  });
  const own = config.rules.map(({ command, level, args, description }) =>
    [`${level}: ${command}`, args && JSON.stringify(args), description && `(${description})`].filter(Boolean).join(" "),
  );
  return {
    fields: { mode, unlisted_commands: mode === "whitelist" ? "ask" : "run", workspaces: view.workspaces.join(", ") },
    bodies: [
      { name: "user_rules", text: own.map(oneLine).join("\n") },
      { name: "grants", text: grants.map((grant) => oneLine(describeGrant(grant))).join("\n") },
      { name: "built_in_rules", text: builtIn.join("\n") },
    ],
  };
}
