import * as z from "zod";
import { configSchema } from "../../../src/state/config-schema.ts";
import { allTools } from "../../../src/tools/index.ts";
import type { Args, Reply } from "../trial.ts";
import type { Schema } from "../values.ts";
import { configure, type Limit, MB, type Table } from "./limit.ts";

type Bound = [name: string, most: number, make: (size: number) => unknown];

/** What tools.md lists. A call within a bound may still fail for another cause, such as the missing display. */
export const toolArguments: Table = (_world, call) =>
  allTools
    .filter(({ platform }) => !platform)
    .flatMap(({ name, input }) =>
      limitsOf(name, input, "INVALID_ARGUMENT", async (args) => {
        const reply = await call(name, args);
        if (reply.code === "APPROVAL_PENDING") await call("deny_command", { commandId: reply.fields.commandId });
        return /too (big|small)/i.test(reply.text) ? reply : { ...reply, code: undefined };
      }),
    );

/** What config.md lists. */
export const configKeys: Table = (world, call) => {
  function withBytes(size: number): Promise<Reply> {
    world.write(world.configFile, "{}".padEnd(size));
    return call("get_whitelist");
  }
  function withKeys(keys: Args): Promise<Reply> {
    configure(world, keys);
    return call("get_whitelist");
  }
  return [
    ["The config's bytes", 2 * MB, "CONFIG_INVALID", withBytes],
    ...limitsOf("config", configSchema, "CONFIG_INVALID", withKeys),
  ];
};

function limitsOf(owner: string, schema: z.ZodType, code: string, attempt: (args: Args) => Promise<Reply>): Limit[] {
  const bounds = boundsOf(z.toJSONSchema(schema, { io: "input" }) as Schema, owner);
  return bounds.map(([name, most, make]) => [name, most, code, (size) => attempt(make(size) as Args)]);
}

/** Each bound within `schema`, with a value of the whole in which that part has a given size. */
function boundsOf(schema: Schema, name: string): Bound[] {
  const { minimum, maximum, maxLength, maxItems, items, properties = {} } = schema;
  const own: Bound[] = [
    [name, maximum ?? Infinity, (size) => size],
    [`${name}, negated`, -(minimum ?? -Infinity), (size) => -size],
    [name, maxLength ?? Infinity, (size) => "a".repeat(size)],
    [name, maxItems ?? Infinity, (size) => Array(size).fill(sampleOf(items ?? {}))],
  ];
  const inside = (part: Schema, key: string, wrap: (value: unknown) => unknown): Bound[] =>
    boundsOf(part, `${name}${key}`).map(([path, most, make]) => [path, most, (size) => wrap(make(size))]);
  return [
    ...own.filter(([, most]) => most < Number.MAX_SAFE_INTEGER),
    ...(items ? inside(items, "[]", (value) => [value]) : []),
    ...Object.entries(properties).flatMap(([key, part]) =>
      inside(part, `.${key}`, (value) => ({ ...Object(sampleOf(schema)), [key]: value })),
    ),
  ];
}

function sampleOf({ type, enum: choices, items = {}, properties = {}, required = [] }: Schema): unknown {
  if (type === "object") return Object.fromEntries(required.map((key) => [key, sampleOf(properties[key] ?? {})]));
  if (type === "array") return [sampleOf(items)];
  return choices?.[0] ?? (type === "string" ? "a" : 1);
}
