import type { Args, Reply } from "../trial.ts";
import { configure, MB, oneByOne, type Table } from "./limit.ts";

export const commands: Table = (world, call) => {
  const run = (command: string, more: Args = {}): Promise<Reply> => call("run_command", { command, ...more });
  const line = (size: number): string => "true ".padEnd(size, "a");
  return [
    ["A line's characters", 1_000_000, "INVALID_ARGUMENT", (size) => run(line(size))],
    ["Characters that count twice", 499_997, "TOO_LARGE", (size) => run(`eval ${line(size)}`)],
    ["A line's words", 20_000, "TOO_LARGE", (size) => run(`true${" a".repeat(size - 1)}`)],
    [
      "A program's words",
      20_000,
      "TOO_LARGE",
      (size) => call("execute_command", { command: "true", args: Array(size - 1).fill("a") }),
    ],
    ["Nested wrappers", 32, "TOO_LARGE", (size) => run(`${"env ".repeat(size)}true`)],
    ["A line with env", 128 * 1024 - 1, /Argument list too long/, (size) => run(line(size), { env: { A: "a" } })],
    ["A timeout", 7 * 86_400, "INVALID_ARGUMENT", (timeout) => run("true", { timeout })],
    ["Parts of a line", 5, /parts cut/, (size) => run(`seq -s $'\\r' ${size}`)],
    [
      "jobs.max_log_mb",
      MB - 1,
      /^stopped: /m,
      (size) => {
        configure(world, { jobs: { max_log_mb: 1 } });
        return run(`yes | head -c ${size}`);
      },
    ],
  ];
};

export const jobs: Table = ({ write }, call) => {
  async function readJob(output: string, wait_for?: string): Promise<Reply> {
    const { job_id } = (await call("run_background", { command: `cat ${write("output", output)}` })).fields;
    await call("read_background", { job_id, wait: 40 });
    return call("read_background", { job_id, wait_for });
  }
  // The log is searched 16 KB at a time, so the match's last character comes in a later read.
  const straddle = (size: number): Promise<Reply> =>
    readJob(`${"a".padEnd(size - 1, "\n").padStart(16 * 1024, "\n")}b`, "a\\n+b");
  return [
    ["Listed jobs", 30, /^older_not_shown: 1$/m, oneByOne(() => readJob("").then(() => call("list_background")))],
    ["A pattern to wait for", 1000, "INVALID_ARGUMENT", (size) => readJob("", "a".repeat(size))],
    ["The lines of a match", 2048, /^not_matched: /m, straddle],
  ];
};

export const terminals: Table = (_world, call) => {
  async function type(command: string, input: Args): Promise<Reply> {
    const { job_id } = (await call("run_background", { command, terminal: true })).fields;
    return call("send_input", { job_id, ...input }).finally(() => call("kill_background", { job_id }));
  }
  const read = "cat > /dev/null";
  return [
    ["Typed text", 100_000, "INVALID_ARGUMENT", (size) => type(read, { text: "".padEnd(size, "a line of text\n") })],
    ["Keys", 500, "INVALID_ARGUMENT", (size) => type(read, { keys: Array(size).fill("a") })],
    ["A typed line", 4095, "TOO_LARGE", (size) => type(read, { text: `${"a".repeat(size)}\n` })],
  ];
};

export const manyTerminals: Table = (_world, call) => {
  const start = (): Promise<Reply> => call("run_background", { command: "echo up; cat", terminal: true });
  let open = 0;
  /** The last few start at once, and are ended again. */
  async function withOpen(size: number): Promise<Reply> {
    for (; open < 62; open++) await start();
    const [first, ...others] = await Promise.all([start(), ...Array.from({ length: size - 63 }, start)]);
    for (const { fields } of [first, ...others]) await call("kill_background", { job_id: fields.job_id });
    return others.find(({ code }) => code) ?? first;
  }
  return [["Open terminals", 64, "LIMIT_REACHED", withOpen]];
};

export const approvals: Table = (_world, call) => {
  const waiting: unknown[] = [];
  let asked = 0;
  async function ask(): Promise<Reply> {
    const reply = await call("run_command", { command: `echo ${asked++}`, sandbox: false });
    if (reply.code !== "APPROVAL_PENDING") return reply;
    waiting.push(reply.fields.commandId);
    return { ...reply, code: undefined };
  }
  async function withdrawAndAsk(): Promise<Reply> {
    for (const commandId of waiting.splice(0)) await call("deny_command", { commandId });
    return ask();
  }
  return [
    ["Waiting requests", 20, "LIMIT_REACHED", oneByOne(ask)],
    ["Withdrawn requests after those 20", 80, "LIMIT_REACHED", oneByOne(withdrawAndAsk)],
  ];
};
