import { compiled } from "../state/compiled.ts";
import type { Config } from "../state/config-schema.ts";
import { HandrailError } from "../state/errors.ts";
import { explainIssues, likelyMeant } from "../state/schema-errors.ts";
import type { Tool } from "../tools/define.ts";
import { allTools } from "../tools/index.ts";
import type { ToolCall } from "./describe.ts";
import { isOffered } from "./listing.ts";
import type { ServerSession } from "./scope.ts";

const tools = new Map(allTools.map((tool) => [tool.name, tool]));

/** Finds the tool and checks its arguments. */
export function prepareCall(
  { settings }: ServerSession,
  config: Config,
  name: string,
  input: unknown,
  cwd: string,
): ToolCall {
  const tool = tools.get(name);
  if (!tool || !isOffered(tool, settings, config)) {
    const why = tool ? "is not offered by this server (see --tools)" : "is not a tool";
    const near = tool ? undefined : likelyMeant(name, [...tools.keys()]);
    const next = near ? `Did you mean ${near}?` : "List the tools.";
    throw new HandrailError("INVALID_ARGUMENT", `${JSON.stringify(name.slice(0, 60))} ${why}. ${next}`);
  }
  return { tool, args: parseArgs(tool, input ?? {}), cwd };
}

function parseArgs(tool: Tool, input: unknown): Record<string, unknown> {
  const parsed = compiled(tool.input).safeParse(input);
  if (parsed.success) return parsed.data;
  throw new HandrailError("INVALID_ARGUMENT", `${tool.name}: ${explainIssues(tool.input, input, parsed.error)}`);
}
