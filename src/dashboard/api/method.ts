import * as z from "zod";
import { HandrailError } from "../../state/errors.ts";
import { handrailCommand } from "../../state/programs.ts";
import { explainIssues } from "../../state/schema-errors.ts";
import type { UndoOptions } from "../../undo/undo.ts";
import { MAX_ROWS } from "../limits.ts";

/** What the dashboard needs from parts that it may not import. */
export type Hooks = Required<Pick<UndoOptions, "restored">>;

export interface Context extends Hooks {
  /** True where a call may be the agent's. */
  isExposed(): boolean;
}

/** For what only the human may do. `instead` is the `handrail` command that does the same. */
export function assertHuman({ isExposed }: Context, ...instead: string[]): void {
  if (!isExposed()) return;
  throw new HandrailError(
    "FORBIDDEN",
    `The agent has driven this browser, so the dashboard cannot tell that this is you. Run ${handrailCommand(...instead)}`,
  );
}

export interface Method<Input, Output> {
  /** Never set. It carries the input's type to the page. */
  accepts?(input: Input): void;
  call(input: unknown, context: Context): Promise<Output>;
}

export const limit = z.int().min(1).max(MAX_ROWS);

export function method<Shape extends z.ZodRawShape, Output>(
  shape: Shape,
  run: (input: z.output<z.ZodObject<Shape>>, context: Context) => Output | Promise<Output>,
): Method<z.input<z.ZodObject<Shape>>, Output> {
  const schema = z.strictObject(shape);
  return {
    async call(input: unknown, context: Context): Promise<Output> {
      const parsed = schema.safeParse(input);
      if (!parsed.success) throw new HandrailError("INVALID_ARGUMENT", explainIssues(schema, input, parsed.error));
      return run(parsed.data, context);
    },
  };
}
