import { basename } from "node:path";
import { isInside } from "../view/paths.ts";
import type { Step } from "./change-log.ts";
import { marksOf, markTime, openMarks, type Token } from "./windows.ts";

const LOG_NAME = /\.log$|\/nohup\.out$/;

/**
 * Leaves a log that only grew to an older job that still runs, whose own set will then hold it. Otherwise each later
 * command would seem to have written it. `jobOutputs` gives the files that running jobs redirect into.
 */
export function withoutJobLogs(steps: Step[], token: Token, jobOutputs?: () => string[]): Step[] {
  const grown = steps.filter((step) => onlyGrew(step) && !token.summary.includes(basename(step.path)));
  const roots = grown.length > 0 ? rootsOfOlderJobs(token) : [];
  if (roots.length === 0) return steps;
  const outputs = new Set(jobOutputs?.());
  const isLog = ({ path }: Step): boolean => LOG_NAME.test(path) || outputs.has(path);
  const left = new Set(grown.filter((step) => isLog(step) && roots.some((root) => isInside(step.path, root))));
  return steps.filter((step) => !left.has(step));
}

function onlyGrew({ before, after, order }: Step): boolean {
  if (order !== undefined || before?.kind !== "file" || after?.kind !== "file") return false;
  return before.ino === after.ino && after.size > before.size;
}

function rootsOfOlderJobs(token: Token): string[] {
  return marksOf(token).flatMap(({ index }, at) => {
    const others = openMarks(index).filter(({ window }) => window !== token.window);
    const older = others.some((mark) => (markTime(mark) ?? token.started) < token.started);
    return (older && token.roots[at]?.root) || [];
  });
}
