import { availableParallelism, cpus, loadavg, release, totalmem, type } from "node:os";
import { version } from "../src/state/install.ts";
import type { Settings } from "./bench.ts";
import { isOffline } from "./offline.ts";
import { peerVersions } from "./peers.ts";
import type { Figure } from "./row.ts";
import { GAP_MS } from "./timing.ts";

const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** The conditions of the run, then the head of its table, in Markdown. */
export function heading({ seed, samples }: Settings): string {
  const hardware = `${cpus()[0]?.model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GiB`;
  const network = isOffline() ? "No network but loopback" : "The network was NOT cut off";
  return [
    `${hardware}; ${type()} ${release()}; Node ${process.versions.node}; load ${loadavg()[0]?.toFixed(1)} at the start.`,
    `Handrail ${version} beside ${peerVersions.join(", ")}.`,
    `Medians${samples ? ` of ${samples}` : ""}, ${GAP_MS} ms between calls, seed ${seed}. ${network}.`,
    "",
    cells("Row", "Work", "Handrail", "Beside", "Its figure", "Ratio", "Target", "Result"),
    "|---|---|--:|---|--:|--:|---|---|",
  ].join("\n");
}

/** Of several runs, it shows the one with the middle ratio, and the range of all. */
export function figureLine(row: string, runs: Figure[]): string {
  const ratioOf = ({ value, beside }: Figure): number => (beside?.value ?? 1) / value;
  const ranked = runs.toSorted((a, b) => ratioOf(a) - ratioOf(b));
  const figure = ranked[(ranked.length - 1) >> 1];
  if (!figure) return failureLine(row);
  const { work, value, unit = "ms", beside } = figure;
  const amount = (number: number): string => `${digits.format(number)} ${unit}`;
  const ratios = ranked.map((run) => digits.format(ratioOf(run)));
  const range = runs.length > 1 ? ` (${ratios[0]}–${ratios.at(-1)})` : "";
  const compared = beside
    ? [beside.name, amount(beside.value), `${digits.format(ratioOf(figure))}x${range}`]
    : ["", "", ""];
  const goal = goalOf(figure);
  const verdict = goal ? [goal.words, value <= goal.most ? "met" : "**missed**"] : ["", ""];
  return cells(row, work, amount(value), ...compared, ...verdict);
}

export function failureLine(row: string): string {
  return cells(row, "", "", "", "", "", "", "**failed**");
}

function goalOf({ target, beside, unit = "ms" }: Figure): { words: string; most: number } | undefined {
  if (!target) return undefined;
  if ("under" in target) return { words: `under ${target.under} ${unit}`, most: target.under };
  const other = beside?.value ?? Number.NaN;
  if ("within" in target) return { words: `within ${target.within}x`, most: other * target.within };
  return { words: target.faster === 1 ? "no slower" : `${target.faster}x`, most: other / target.faster };
}

function cells(...texts: string[]): string {
  return `| ${texts.join(" | ")} |`;
}
