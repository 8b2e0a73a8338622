import assert from "node:assert/strict";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Bench, Host } from "../bench.ts";
import { type Figure, type Row, SMALL_CALL_RUNS } from "../row.ts";
import type { Arguments, Reply } from "../server.ts";
import { assertSays, THINKING_MS, type Trial, timedCall } from "../timing.ts";

const FILESYSTEM = "server-filesystem";
const COMMANDER = "desktop-commander";
const SAMPLES = 100;
const FILE = "source.js";

const pathIn = ({ world }: Host, name: string = FILE): string => join(world.workspace, name);

function reading(host: Host, text: string): Trial {
  const tool = host.name === FILESYSTEM ? "read_text_file" : "read_file";
  return () => timedCall(host, tool, { path: pathIn(host) }, [text.trimEnd()]);
}

/** `start` gives each server's trial on the same 500 lines. */
async function raceToRead(
  bench: Bench,
  samples: number,
  start: (name: Host["name"], world: Host["world"], text: string) => Trial | Promise<Trial>,
  own: Host["name"] = "handrail",
): Promise<Pick<Figure, "value" | "beside">> {
  const text = bench.inputs.text("read", 500);
  const options = { files: { [FILE]: text } };
  const { handrail, peer } = await bench.medians(samples, {
    handrail: await start(own, bench.world(options), text),
    peer: await start(FILESYSTEM, bench.world(options), text),
  });
  return { value: handrail, beside: { name: FILESYSTEM, value: peer } };
}

export const readRow: Row = {
  name: "read",
  runs: SMALL_CALL_RUNS,
  async run(bench): Promise<Figure[]> {
    const race = (own: Host["name"]): ReturnType<typeof raceToRead> =>
      raceToRead(bench, SAMPLES, async (name, world, text) => reading(await bench.start(name, world), text), own);
    return [
      { work: "Read 500 lines", ...(await race("handrail")), target: { faster: 2 } },
      { work: "The same by a bare server, in Handrail's place", ...(await race("bare")) },
    ];
  },
};

export const modernRow: Row = {
  name: "modern",
  runs: SMALL_CALL_RUNS,
  async run(bench): Promise<Figure[]> {
    const times = await raceToRead(bench, SAMPLES, async (name, world, text) =>
      reading(await bench.start(name, world, { modern: name === "handrail" }), text),
    );
    return [{ work: "Read 500 lines on protocol 2026-07-28 (the peer on 2025-06-18)", ...times }];
  },
};

export const firstReadRow: Row = {
  name: "first-read",
  async run(bench): Promise<Figure[]> {
    const race = (waitMs: number): ReturnType<typeof raceToRead> =>
      raceToRead(bench, 15, (name, world, text) => async (round) => {
        const host = await bench.start(name, world);
        await host.listTools();
        await sleep(waitMs);
        return reading(host, text)(round).finally(host.close);
      });
    return [
      { work: "A new server's first read, at once", ...(await race(0)) },
      { work: `The same, ${THINKING_MS} ms after \`tools/list\``, ...(await race(THINKING_MS)) },
    ];
  },
};

export const listRow: Row = {
  name: "list",
  runs: SMALL_CALL_RUNS,
  async run(bench): Promise<Figure[]> {
    const files = bench.inputs.folder("many", 500);
    const names = Object.keys(files).map((path) => basename(path));
    const listing =
      (host: Host, tool: string): Trial =>
      () =>
        timedCall(host, tool, { path: pathIn(host, "many") }, names);
    const { handrail, peer } = await bench.medians(SAMPLES, {
      handrail: listing(await bench.host("handrail", { files }), "list_directory"),
      peer: listing(await bench.host(FILESYSTEM, { files }), "list_directory_with_sizes"),
    });
    const beside = { name: FILESYSTEM, value: peer };
    return [{ work: "List 500 entries, with sizes", value: handrail, beside, target: { faster: 2 } }];
  },
};

interface Change {
  tool: string;
  args: Arguments;
  /** Default: the one that was there before. */
  file?: string;
  /** What the file must hold afterwards. */
  result: string;
}

async function raceToChange(
  bench: Bench,
  work: string,
  before: string,
  changeFor: (host: Host, round: number) => Change,
): Promise<Figure[]> {
  const changing = async (name: Host["name"]): Promise<Trial> => {
    const host = await bench.host(name, { files: { [FILE]: before } });
    return (round) => {
      const { tool, args, file = FILE, result } = changeFor(host, round);
      return timedCall(host, tool, args, (reply: Reply) => {
        assertSays(
          reply,
          ...(name === "handrail" ? ["change_id: ", `changed: ${file === FILE ? "M" : "A"} ${file}`] : []),
        );
        assert.equal(host.world.read(file), result);
      });
    };
  };
  const { value, commander, filesystem } = await bench.medians(SAMPLES, {
    value: await changing("handrail"),
    commander: await changing(COMMANDER),
    filesystem: await changing(FILESYSTEM),
  });
  return [
    { work, value, beside: { name: COMMANDER, value: commander }, target: { faster: 4 } },
    { work, value, beside: { name: FILESYSTEM, value: filesystem }, target: { faster: 1 } },
  ];
}

function raceToWrite(
  bench: Bench,
  work: string,
  lines: number,
  fileFor = (_round: number): string => FILE,
): Promise<Figure[]> {
  return raceToChange(bench, work, bench.inputs.text("before", lines), (host, round) => {
    const [file, content] = [fileFor(round), bench.inputs.text(`write ${round}`, lines)];
    const mode = host.name === COMMANDER && { mode: "rewrite" };
    return { tool: "write_file", args: { path: pathIn(host, file), content, ...mode }, file, result: content };
  });
}

function raceToEdit(bench: Bench, work: string, count: number): Promise<Figure[]> {
  const { inputs } = bench;
  const [lines, place] = [inputs.lines("edit", count), inputs.below("edited line", count)];
  const textAt = (round: number): string => lines.with(place, `const ${inputs.word(round)} = 1;\n`).join("");
  return raceToChange(bench, work, textAt(-1), (host, round) => {
    const edit = editCall(host, inputs.word(round - 1), inputs.word(round));
    return { ...edit, result: textAt(round) };
  });
}

export const writeRow: Row = {
  name: "write",
  runs: SMALL_CALL_RUNS,
  // desktop-commander asks for at most 50 lines a write.
  run: (bench) => raceToWrite(bench, "Write 40 lines over a file", 40),
};

export const editRow: Row = {
  name: "edit",
  runs: SMALL_CALL_RUNS,
  run: (bench) => raceToEdit(bench, "Edit one line of 500", 500),
};

export const otherChangesRow: Row = {
  name: "other-changes",
  async run(bench): Promise<Figure[]> {
    const figures = [
      ...(await raceToWrite(bench, "Write 40 lines to a new file", 40, (round) => `new-${round}.js`)),
      ...(await raceToWrite(bench, "Write 2,000 lines over a file", 2000)),
      ...(await raceToEdit(bench, "Edit one line of 20,000", 20_000)),
    ];
    return figures.map((figure) => ({ ...figure, target: undefined }));
  },
};

function editCall(host: Host, from: string, to: string): Omit<Change, "result"> {
  const path = pathIn(host);
  if (host.name === COMMANDER)
    return { tool: "edit_block", args: { file_path: path, old_string: from, new_string: to } };
  const edit = host.name === FILESYSTEM ? { oldText: from, newText: to } : { old_text: from, new_text: to };
  return { tool: "edit_file", args: { path, edits: [edit] } };
}
