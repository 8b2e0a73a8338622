import { vi } from "vitest";
import { callBroker } from "../../src/broker/client.ts";
import type { Handler } from "../../src/broker/method.ts";
import { judgeDesktop } from "../../src/gate/desktop.ts";
import { configSchema } from "../../src/state/config-schema.ts";
import type { Tool } from "../../src/tools/define.ts";
import { renderReply } from "../../src/tools/reply.ts";

/**
 * The double must be in the process of the test that sets it up, so this joins the tools, the gate's judgement and the
 * broker's handlers by hand. The test file must mock the broker's client.
 */
export function joinByHand(tools: Tool[], handlers: Handler[]) {
  const overTheWire = (value) => (value === undefined ? value : JSON.parse(JSON.stringify(value)));
  vi.mocked(callBroker).mockImplementation(async (method, params, { signal } = {}) => {
    const own = new AbortController();
    const request = { signal: AbortSignal.any([own.signal, signal ?? own.signal]), abort: (why) => own.abort(why) };
    return overTheWire(await handlers.find(({ name }) => name === method.name).serve(overTheWire(params), request));
  });
  const scope = (mode, signal) => ({
    mode,
    signal,
    config: configSchema.parse({}),
    grants: [],
    session: { id: "test" },
  });
  const plan = (name, args, facts) => {
    const tool = tools.find((each) => each.name === name);
    return tool.plan(tool.input.parse(args), facts);
  };
  return {
    /** What the human would be asked. */
    async asks(name, args, mode = "restricted") {
      const facts = scope(mode, new AbortController().signal);
      const { effects } = await plan(name, args, facts);
      return effects.flatMap((effect) => judgeDesktop(effect, facts).asks).map((ask) => ask.reason);
    },
    /** Runs a tool as if the human had agreed. */
    async call(name, args = {}, { ms = 30_000, signal = new AbortController().signal } = {}) {
      const facts = scope("restricted", signal);
      const reply = await (await plan(name, args, facts)).run({ ...facts, msLeft: () => ms, progress() {} });
      return { ...reply, text: renderReply(reply) };
    },
  };
}
