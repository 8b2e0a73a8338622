import type { Bench } from "../bench.ts";
import type { Figure, Row } from "../row.ts";
import { commandCases, purgeCase, wholePastCases } from "../survey/commands.ts";
import { type Case, makeSite, type Shape, type Site } from "../survey/site.ts";
import { toolCases } from "../survey/tools.ts";
import { viewCases } from "../survey/views.ts";

const USUAL: Shape = { scale: 1, jobs: 50, records: 100, changes: 60 };
const TENFOLD: Shape = { ...USUAL, scale: 10 };
const AGED: Shape = { scale: 1, jobs: 10_000, records: 100_000, changes: 1000 };

interface Group {
  name: string;
  samples: number;
  cases: Record<string, Case>;
  /** What to put before a case's name. */
  prefix?: string;
}

const groups: Group[] = [
  { name: "tools", samples: 25, cases: toolCases },
  { name: "cli", samples: 5, cases: commandCases, prefix: "handrail " },
  { name: "dashboard", samples: 15, cases: viewCases },
];

/** Each case on `site`, beside the same on `usual`. */
async function compare(
  bench: Bench,
  { samples, cases, prefix = "" }: Group,
  { site, usual, besideName }: { site: Site; usual: Site; besideName: string },
): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const [work, run] of Object.entries(cases)) {
    const { value, other } = await bench.medians(samples, {
      value: (round: number): Promise<number> => run(site, round),
      other: (round: number): Promise<number> => run(usual, round),
    });
    figures.push({ work: prefix + work, value, beside: { name: besideName, value: other } });
  }
  return figures;
}

function sizeRow(group: Group): Row {
  return {
    name: group.name,
    async run(bench): Promise<Figure[]> {
      const [site, usual] = [await makeSite(bench, TENFOLD), await makeSite(bench, USUAL)];
      const figures = await compare(bench, group, { site, usual, besideName: "the usual size" });
      return figures.map((figure) => ({ ...figure, work: `${figure.work}, tenfold` }));
    },
  };
}

function ageRow(group: Group): Row {
  return {
    name: `aged-${group.name}`,
    async run(bench): Promise<Figure[]> {
      const sites = await agedAndFresh(bench);
      return (await compare(bench, group, sites)).map((figure) => ({ ...figure, target: { within: 1.25 } }));
    },
  };
}

const wholePastRow: Row = {
  name: "whole-past",
  async run(bench): Promise<Figure[]> {
    const sites = await agedAndFresh(bench);
    const group = { name: "cli", samples: 5, cases: wholePastCases, prefix: "handrail " };
    return [
      ...(await compare(bench, group, sites)),
      {
        work: "handrail purge, one run",
        value: await purgeCase(sites.site, 0),
        beside: { name: sites.besideName, value: await purgeCase(sites.usual, 0) },
      },
    ];
  },
};

async function agedAndFresh(bench: Bench): Promise<Parameters<typeof compare>[2]> {
  return { site: await makeSite(bench, AGED), usual: await makeSite(bench, USUAL), besideName: "a fresh state folder" };
}

export const surveyRows: Row[] = [...groups.map(sizeRow), ...groups.map(ageRow), wholePastRow];
