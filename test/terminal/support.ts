import { expect } from "vitest";
import { noSandbox, setUp } from "../shell/support.ts";
import { missing } from "../support/needs.ts";

export const needs = (...programs: string[]) => noSandbox ?? missing(...programs);

/** A server with its default sandbox, unless `mode` says otherwise. */
export async function terminals(...[mode = "restricted", ...rest]: Partial<Parameters<typeof setUp>>) {
  const made = await setUp(mode, ...rest);
  return { ...made, open: (command: string, ready?: string, more = {}) => openIn(made.agent, command, ready, more) };
}

type Agent = Awaited<ReturnType<typeof setUp>>["agent"];

/** Starts a terminal, and waits until it shows `ready`. */
export async function openIn(agent: Agent, command: string, ready?: string, more = {}) {
  const started = await agent.call("run_background", { command, terminal: true, ...more });
  expect(started.fields, started.text).toHaveProperty("job_id");
  const { job_id } = started.fields;
  const read = (args = {}) => agent.call("read_background", { job_id, ...args });
  const first = ready === undefined ? started : await read({ wait_for: ready });
  if (ready !== undefined) expect(first.fields, first.text).toHaveProperty("matched");
  const send = (args: object) => agent.call("send_input", { job_id, ...args });
  /** Types a line, and waits for the answer. */
  const enter = async (line: string, wait_for: string) => {
    const reply = await send({ text: `${line}\n`, wait_for });
    expect(reply.fields, reply.text).toHaveProperty("matched");
    return reply;
  };
  /** Drops the line at a bash prompt. Bash can lose a Ctrl-C that comes before it has begun to wait for keys. */
  const dropLine = async () => {
    await send({});
    const reply = await send({ keys: ["ctrl+c"], wait_for: READY });
    expect(reply.fields, reply.text).toHaveProperty("matched");
  };
  return { job_id, first, read, send, enter, dropLine, end: () => read({ wait: 40 }) };
}

export const BASH = "PS1='ready$ ' bash --norc";
export const READY = "ready\\$ ?$";
