import * as z from "zod";

const parsers = new Map<z.ZodType, z.ZodType>();

/** The same schema as one generated function, for what each call checks. It is made at first use. */
export function compiled<Schema extends z.ZodType>(schema: Schema): Schema {
  if (!parsers.has(schema)) parsers.set(schema, z.compile(schema));
  return parsers.get(schema) as Schema;
}
