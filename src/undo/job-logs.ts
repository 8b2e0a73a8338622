import { closeSync, openSync } from "node:fs";
import { basename } from "node:path";
import { ignoring } from "../state/errors.ts";
import { isInside } from "../view/paths.ts";
import type { Step } from "./change-log.ts";
import { hashOpen, objectPath } from "./objects.ts";
import { marksOf, markTime, openMarks, type Token } from "./windows.ts";

const LOG_NAME = /\.log$|\/nohup\.out$/;

/**
 * Leaves a log that only grew to an older job that still runs, whose own set will then hold it. Otherwise each later
 * command would seem to have written it. `jobOutputs` gives the files that running jobs redirect into.
 */
export async function withoutJobLogs(steps: Step[], token: Token, jobOutputs?: () => string[]): Promise<Step[]> {
  const grown = steps.filter((step) => grew(step) && !token.summary.includes(basename(step.path)));
  const roots = grown.length > 0 ? rootsOfOlderJobs(token) : [];
  if (roots.length === 0) return steps;
  const outputs = new Set(jobOutputs?.());
  const isLog = ({ path }: Step): boolean => LOG_NAME.test(path) || outputs.has(path);
  const left = new Set<Step>();
  for (const step of grown) {
    if (isLog(step) && roots.some((root) => isInside(step.path, root)) && (await keptItsStart(step))) left.add(step);
  }
  return steps.filter((step) => !left.has(step));
}

function grew({ before, after, order }: Step): boolean {
  if (order !== undefined || before?.kind !== "file" || after?.kind !== "file") return false;
  return before.ino === after.ino && after.size > before.size;
}

/** A file that was overwritten with more than it held has grown too. Of one without a copy, only the size is known. */
async function keptItsStart({ before, after }: Step): Promise<boolean> {
  if (!before?.hash) return true;
  const { hash } = after ?? {};
  const fd = hash ? ignoring(["ENOENT"], () => openSync(objectPath(hash), "r")) : undefined;
  if (fd === undefined) return false;
  return (await hashOpen(fd, before.size).finally(() => closeSync(fd))).hash === before.hash;
}

function rootsOfOlderJobs(token: Token): string[] {
  return marksOf(token).flatMap(({ index }, at) => {
    const others = openMarks(index).filter(({ window }) => window !== token.window);
    const older = others.some((mark) => (markTime(mark) ?? token.started) < token.started);
    return (older && token.roots[at]?.root) || [];
  });
}
