import fc from "fast-check";

/** The part of JSON Schema that the tools and the config use. */
export interface Schema {
  type?: string | string[];
  enum?: unknown[];
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  maxItems?: number;
  const?: unknown;
  anyOf?: Schema[];
  oneOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
  additionalProperties?: Schema | boolean;
}

/** The strings for the keys that must not be given any text, by name. */
export type Vocabulary = Record<string, fc.Arbitrary<string>>;

const AWKWARD = [
  "",
  " ",
  "\0",
  "a\0b",
  "\n",
  "\r\n",
  "\ud800",
  "\u202e",
  "\ufeff",
  "__proto__",
  "constructor",
  "-",
  "--",
];
const PATTERNS = [
  "(",
  "[",
  "\\",
  "*",
  "**",
  "{a,b}",
  "{",
  "!",
  "^",
  "^(",
  "(?i)a",
  "(a+)+$",
  "a{9999}",
  "\\p{L}",
  ".*",
];
const NUMBERS = [0, -1, 0.5, 1e-9, 1000, 65_535, 65_536, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 2 ** 53, -(2 ** 53 - 1), 1e308];

export const anyText: fc.Arbitrary<string> = fc.oneof(
  { arbitrary: fc.constantFrom("a", "line", "1", "2"), weight: 3 },
  { arbitrary: fc.constantFrom(...AWKWARD, ...PATTERNS), weight: 3 },
  fc.string({ unit: "binary" }),
  fc.string(),
  fc.constantFrom(255, 256, 1001, 4097, 140_000).map((length) => "x".repeat(length)),
);

/** It holds no text, so that it is harmless in any place. */
const wrongType: fc.Arbitrary<unknown> = fc.constantFrom(null, true, 7, -1.5, [], [[]], [null], {}, { a: {} });

/** Values that mostly fit `schema`, with awkward contents. Now and then a part has another type or an unknown key. */
export function valuesOf(schema: Schema, vocabulary: Vocabulary, name = ""): fc.Arbitrary<unknown> {
  return fc.oneof({ arbitrary: fitting(schema, vocabulary, name), weight: 30 }, wrongType);
}

function fitting(schema: Schema, vocabulary: Vocabulary, name: string): fc.Arbitrary<unknown> {
  const { type, items = {}, properties, required = [], additionalProperties: others } = schema;
  const choices = schema.anyOf ?? schema.oneOf ?? (Array.isArray(type) && type.map((one) => ({ type: one })));
  if (choices) return fc.oneof(...choices.map((choice) => fitting(choice, vocabulary, name)));
  if (schema.enum || "const" in schema) return fc.constantFrom(...(schema.enum ?? [schema.const]));
  if (type === "string") return vocabulary[name] ?? anyText;
  if (type === "boolean") return fc.boolean();
  if (type === "number" || type === "integer")
    return fc.oneof({ arbitrary: fc.integer({ min: 1, max: 9 }), weight: 3 }, fc.constantFrom(...NUMBERS));
  if (type === "array") return fc.array(valuesOf(items, vocabulary, name), { maxLength: 3 });
  if (!properties && typeof others === "object")
    return fc.dictionary(fc.constantFrom("A", "a b", "", "A=B", "__proto__"), valuesOf(others, vocabulary));
  const fields = Object.entries(properties ?? {}).map(([key, field]) => [key, valuesOf(field, vocabulary, key)]);
  const record = fc.record<Record<string, unknown>>(Object.fromEntries(fields), { requiredKeys: required });
  return fc.oneof(
    { arbitrary: record, weight: 30 },
    record.map((value) => ({ ...value, unknown_key: 1 })),
  );
}

/** Paths that stay within a scratch home, from its workspace. */
export const scratchPaths: fc.Arbitrary<string> = fc.oneof(
  { arbitrary: fc.constantFrom(".", "text", "text", "folder", "folder/inner", "new", "new/deep/file"), weight: 4 },
  fc.constantFrom("", "~", "~/", "~/.ssh/key", "..", "text/", "text/x", "binary", "loop", "dangling", "fifo", "a.png"),
  anyText.map((text) => `./${text.replaceAll("/", "")}`),
);
