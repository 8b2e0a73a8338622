import { closest, distance } from "fastest-levenshtein";
import * as z from "zod";

/** Says, for each mistake in `input`, which key it is at and what was expected there. */
export function explainIssues(schema: z.ZodType, input: unknown, error: z.ZodError): string {
  const sentences = error.issues.slice(0, 5).map((issue) => {
    const keyAt = (...path: PropertyKey[]): string => JSON.stringify(z.core.toDotPath(path).slice(0, 100));
    if (issue.code === "unrecognized_keys") {
      const known = keysAt(schema, issue.path);
      const key = issue.keys[0] ?? "";
      const near = likelyMeant(key, known);
      const hint = near ? `; did you mean "${near}"?` : ".";
      const expected = known.length > 0 && hint === "." ? ` Expected one of: ${known.join(", ")}.` : "";
      return `${keyAt(...issue.path, key)} is not a known key${hint}${expected}`;
    }
    const expected = issue.message.replace(/^Invalid (input|option): /, "").replace(/, received undefined$/, "");
    if (issue.path.length === 0) return `${expected}.`;
    const found = issue.path.reduce<unknown>((value, key) => Reflect.get(Object(value), key), input);
    return `${keyAt(...issue.path)}${found === undefined ? " is missing" : ""}: ${expected}.`;
  });
  return sentences.join(" ");
}

/** The one known name that ends in this word, or else one that a slip of the hand explains. */
export function likelyMeant(name: string, known: string[]): string | undefined {
  if (name.length >= 100 || known.length === 0) return undefined;
  const longer = known.filter((each) => each.endsWith(`_${name}`));
  if (longer.length === 1) return longer[0];
  const near = closest(name, known);
  return distance(name, near) <= Math.min(3, name.length / 2) ? near : undefined;
}

function keysAt(schema: z.core.$ZodType | undefined, path: PropertyKey[]): string[] {
  if (schema instanceof z.ZodArray) return keysAt(schema.element, path.slice(1));
  if (schema instanceof z.ZodUnion) return [...new Set(schema.options.flatMap((option) => keysAt(option, path)))];
  if (schema instanceof z.ZodObject) {
    return path.length === 0 ? Object.keys(schema.shape) : keysAt(schema.shape[String(path[0])], path.slice(1));
  }
  const wraps = schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional;
  return wraps ? keysAt(schema.unwrap(), path) : [];
}
