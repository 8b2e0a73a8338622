import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../../src/shell/record.ts";
import type { Bench, Host } from "../bench.ts";
import { type Figure, type Row, SMALL_CALL_RUNS } from "../row.ts";
import type { Reply } from "../server.ts";
import { assertSays, THINKING_MS, type Trial, timedCall } from "../timing.ts";

const PEER = "desktop-commander";
const SAMPLES = 100;
const FLOOD_LINES = 5_000_000;

interface Command {
  line: string;
  prints: string;
  /** Throws unless Handrail ran it under the guards that the row is about. */
  guarded(reply: Reply): void;
}

type Commands = (round: number) => Command;

function recordOf({ fields }: Reply): Job {
  return JSON.parse(readFileSync(join(dirname(fields.log_path ?? ""), "job.json"), "utf8"));
}

function assertReadOnly(reply: Reply): void {
  const { sandboxed, readOnly } = recordOf(reply);
  assert(sandboxed && readOnly, "The command did not run in the read-only sandbox");
}

function assertSnapshotted(reply: Reply): void {
  const { sandboxed, readOnly, oversight } = recordOf(reply);
  assert(sandboxed && !readOnly && oversight.change, "The command did not run in the sandbox with a snapshot");
}

const safe =
  ({ inputs }: Bench): Commands =>
  (round) => ({ line: `echo ${inputs.word(round)}`, prints: inputs.word(round), guarded: assertReadOnly });

const unlisted =
  ({ inputs }: Bench): Commands =>
  (round) => {
    const number = 1e9 + inputs.below(round, 1e9);
    return { line: `expr ${number} + 1`, prints: String(number + 1), guarded: assertSnapshotted };
  };

const changing =
  ({ inputs }: Bench): Commands =>
  (round) => ({
    line: `echo ${inputs.word(round)} | tee note.txt`,
    prints: inputs.word(round),
    guarded(reply: Reply): void {
      assertSnapshotted(reply);
      assert.match(reply.fields.changed ?? "", /^[AM] note\.txt$/);
    },
  });

const long =
  ({ inputs }: Bench): Commands =>
  (round) => ({
    line: `tail -n 1 <<'END'\n${inputs.text(round, 500)}${inputs.word(round)}\nEND`,
    prints: inputs.word(round),
    guarded: assertReadOnly,
  });

function running(host: Host, commands: Commands, gapMs?: number): Trial {
  return (round) => {
    const { line: command, prints, guarded } = commands(round);
    if (host.name === PEER) {
      const attempt = (): Promise<number> =>
        timedCall(host, "start_process", { command, timeout_ms: 60_000 }, [prints], gapMs);
      // Now and then it answers at the command's exit, before the output has reached it. That call does not count.
      return attempt().catch(attempt).catch(attempt);
    }
    const check = (reply: Reply): void => {
      assertSays(reply, "exit_code: 0", prints);
      guarded(reply);
    };
    return timedCall(host, "run_command", { command }, check, gapMs);
  };
}

interface Race extends Pick<Figure, "work" | "target"> {
  commands: Commands;
  /** In both servers' homes. */
  profile?: string;
  gapMs?: number;
}

async function race(bench: Bench, { commands, profile, gapMs, ...figure }: Race): Promise<Figure> {
  const files = { ...bench.inputs.tree(100), ...(profile && { "../.bash_profile": profile }) };
  const [ours, theirs] = [await bench.host("handrail", { files }), await bench.host(PEER, { files })];
  const { handrail, peer } = await bench.medians(SAMPLES, {
    handrail: running(ours, commands, gapMs),
    peer: running(theirs, commands, gapMs),
  });
  await bench.cleanUp();
  return { ...figure, value: handrail, beside: { name: PEER, value: peer } };
}

export const safeRow: Row = {
  name: "safe",
  runs: SMALL_CALL_RUNS,
  run: async (bench) => [
    await race(bench, { work: "A small `safe` command", commands: safe(bench), target: { faster: 2 } }),
  ],
};

export const unlistedRow: Row = {
  name: "unlisted",
  runs: SMALL_CALL_RUNS,
  run: async (bench) => [
    await race(bench, {
      work: "A small unlisted command, in 100 files",
      commands: unlisted(bench),
      target: { faster: 1.5 },
    }),
  ],
};

export const otherCommandsRow: Row = {
  name: "other-commands",
  runs: 3,
  run: async (bench) => [
    await race(bench, { work: "A pipeline that changes a file, in 100 files", commands: changing(bench) }),
    await race(bench, { work: "A `safe` command with a heredoc of 500 lines", commands: long(bench) }),
  ],
};

export const profileRow: Row = {
  name: "profile",
  async run(bench): Promise<Figure[]> {
    const word = bench.inputs.word("profile");
    return [
      await race(bench, {
        work: "A `safe` command, with an 80 ms login profile",
        profile: `sleep 0.08\nexport FROM_PROFILE=${word}\n`,
        commands: () => ({ line: "printenv FROM_PROFILE", prints: word, guarded: assertReadOnly }),
        target: { faster: 25 },
      }),
    ];
  },
};

export const burstRow: Row = {
  name: "burst",
  run: async (bench) => [
    await race(bench, { work: "`safe` commands with no gap", commands: safe(bench), gapMs: 0 }),
    await race(bench, { work: "Unlisted commands with no gap", commands: unlisted(bench), gapMs: 0 }),
  ],
};

export const floodRow: Row = {
  name: "flood",
  runs: 3,
  async run(bench): Promise<Figure[]> {
    const [ours, theirs] = [await bench.host("handrail"), await bench.host(PEER)];
    const commands: Commands = () => ({
      line: `seq 1 ${FLOOD_LINES}`,
      prints: `${FLOOD_LINES - 1}\n${FLOOD_LINES}`,
      guarded: assertReadOnly,
    });
    // Memory is read after the first flood: the peer keeps each one's output, so later ones would add up.
    const peaks = new Map<Host, number>();
    const flooding =
      (host: Host): Trial =>
      async (round) => {
        const time = await running(host, commands)(round);
        if (round === 0) peaks.set(host, host.peakMegabytes());
        return time;
      };
    const { handrail, peer } = await bench.medians(5, { handrail: flooding(ours), peer: flooding(theirs) });
    return [
      { work: "38 MB of output", value: handrail, beside: { name: PEER, value: peer }, target: { faster: 10 } },
      {
        work: "Peak memory for it",
        unit: "MB",
        value: ours.peakMegabytes(),
        beside: { name: PEER, value: peaks.get(theirs) ?? Number.NaN },
        target: { under: 100 },
      },
    ];
  },
};

export const firstCommandRow: Row = {
  name: "first-command",
  async run(bench): Promise<Figure[]> {
    const first = (name: Host["name"], commands: Commands, waitMs: number): Trial => {
      const world = bench.world({ files: bench.inputs.tree(100) });
      return async (round) => {
        const host = await bench.start(name, world);
        await host.listTools();
        await sleep(waitMs);
        return running(host, commands)(round).finally(host.close);
      };
    };
    const figure = async (work: string, commands: Commands, waitMs: number): Promise<Figure> => {
      const trials = { handrail: first("handrail", commands, waitMs), peer: first(PEER, commands, waitMs) };
      const { handrail, peer } = await bench.medians(5, trials);
      return { work, value: handrail, beside: { name: PEER, value: peer } };
    };
    return [
      await figure("A new server's first `safe` command, at once", safe(bench), 0),
      await figure(`The same, ${THINKING_MS} ms after \`tools/list\``, safe(bench), THINKING_MS),
      await figure(`Its first unlisted command, after ${THINKING_MS} ms`, unlisted(bench), THINKING_MS),
    ];
  },
};
