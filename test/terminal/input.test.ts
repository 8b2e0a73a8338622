import fc from "fast-check";
import { expect, test } from "vitest";
import { encodeInput } from "../../src/shell/terminal/keys.ts";
import { OpenLine } from "../../src/shell/terminal/line.ts";
import { describeUnless } from "../support/needs.ts";
import { BASH, needs, READY, terminals } from "./support.ts";

const plain = { applicationCursor: false, bracketedPaste: false };

/** Prints each line of bytes that it gets, after `setup`. A `.` ends a line. */
const recorder = (setup: string) => `import sys, tty
tty.setraw(0)
print(${JSON.stringify(setup)} + "listening", end="\\r\\n", flush=True)
got = b""
while True:
    got += sys.stdin.buffer.read(1)
    if got.endswith(b"."):
        print("bytes", got[:-1].hex() if len(got) < 50 else len(got) - 1, "end", end="\\r\\n", flush=True)
        got = b""
`;

describeUnless(needs("python3"), "what send_input types", () => {
  async function record(setup: string) {
    const { open } = await terminals("restricted", { files: { "r.py": recorder(setup) } });
    const program = await open("python3 r.py", "listening");
    return async ({ keys = [], ...input }: { text?: string; keys?: string[]; paste?: boolean }) =>
      (await program.send({ ...input, keys: [...keys, "."], wait_for: "^bytes.*end" })).fields.matched.split(" ")[1];
  }
  const hex = (text: string) => Buffer.from(text).toString("hex");

  test("exactly the text and the keys", async () => {
    const got = await record("");
    expect(await got({ text: "a\\n é\t$x\n" })).toBe(hex("a\\n é\t$x\r"));
    expect(await got({ keys: ["up", "G", "ctrl+a", "alt+b", "shift+tab", "f5", "ctrl+left"] })).toBe(
      hex("\x1b[AG\x01\x1bb\x1b[Z\x1b[15~\x1b[1;5D"),
    );
    expect(await got({ text: "a\nb", paste: true })).toBe(hex("a\rb"));
    expect(await got({ text: "x".repeat(100_000) })).toBe("100000");
  });

  test("in the modes that the program has set, and with answers to its queries", async () => {
    const got = await record("\x1b[?1h\x1b[?2004h\x1b[6n");
    expect(await got({ keys: ["up"] })).toBe(hex("\x1b[1;1R\x1bOA"));
    expect(await got({ text: "a\nb", paste: true })).toBe(hex("\x1b[200~a\rb\x1b[201~"));
    expect(await got({ text: "a\nb" })).toBe(hex("a\rb"));
  });

  test("bad input types nothing", async () => {
    const { open, agent, start } = await terminals();
    const cat = await open("cat");
    expect((await cat.send({ text: "a", keys: ["entr"] })).text).toMatch(/^INVALID_ARGUMENT: "entr" is not a key/);
    expect((await cat.send({ text: "a", keys: ["cmd+c"] })).code).toBe("INVALID_ARGUMENT");
    expect((await cat.send({ text: "a", wait_for: "(" })).code).toBe("INVALID_ARGUMENT");
    expect((await cat.send({ text: "a".repeat(100_001) })).code).toBe("INVALID_ARGUMENT");
    expect((await cat.send({ text: `${"a".repeat(4096)}\n` })).code).toBe("TOO_LARGE");
    expect((await cat.enter("b", "b")).bodies.screen).toBe("b\nb");
    expect((await agent.call("send_input", { job_id: await start("true"), text: "a" })).text).toContain(
      "has no terminal",
    );
  });

  test("a program that does not read holds up neither the call nor Ctrl-C elsewhere", async () => {
    const { open } = await terminals("restricted", { config: { call_timeout_seconds: 6 } });
    const [deaf, cat] = [await open("stty raw; echo deaf; sleep 99", "deaf"), await open("cat")];
    const stuck = deaf.send({ text: "x".repeat(100_000) });
    await cat.enter("alive", "alive");
    expect((await stuck).fields.not_typed).toMatch(/^the last [\d,]+ bytes/);
  });
});

describeUnless(needs("python3"), "what wait_for matches", () => {
  test("neither old text nor the echo", async () => {
    const { open } = await terminals();
    const python = await open("python3 -q", ">>>");
    await python.enter("import time; print('old' + 'news')", "oldnews\n>>> ");
    for (const input of [{ text: "x = 'oldnews'\n" }, { text: "if x:\n  y = 'oldnews'\n\n" }, { text: "'oldnews'" }]) {
      const reply = await python.send({ ...input, wait_for: "oldnews", wait: 0.3 });
      expect(reply.fields, reply.text).toHaveProperty("not_matched");
    }
    // With the prompt that follows, or the next wait might take that one for its own.
    expect((await python.send({ keys: ["enter"], wait_for: "oldnews'\n>>> " })).fields.matched).toBe("'oldnews'");
    const last = await python.enter("time.sleep(0.1)\ntime.sleep(0.1); 1 + 1", "^>>> $");
    expect(last.bodies.screen).toMatch(/\n2\n>>>$/);
    const long = await python.enter(`len('${"7".repeat(300)}')`, "\\d+");
    expect(long.fields.matched).toBe("300");
  });

  test("nor the two echoes of what was typed ahead, but an answer that repeats it", async () => {
    const { open } = await terminals();
    const python = await open("read; python3 -q");
    expect((await python.enter("\nprint('a', 'word')", "word")).fields.matched).toBe("a word");
    await python.enter("print('Hello,', input('Name: '))", "^Name: ");
    expect((await python.enter("Bob", "Bob")).fields.matched).toBe("Hello, Bob");
  });

  test("text that is drawn again on a cleared screen, or scrolls past", async () => {
    const { open } = await terminals();
    const shell = await open(BASH, READY);
    for (const _ of [1, 2]) await shell.enter("clear; echo same", `^same\n${READY}`);
    expect((await shell.enter("seq 30000", "^1234\n1235$")).fields.matched).toBe("1234");
    await shell.read({ wait_for: `^30000\n${READY}` });
    const more = await shell.enter("seq 50", READY);
    expect(`${more.bodies.scrollback}${more.bodies.screen}`).toMatch(/^ready\$ seq 50\n1\n2\n(\d+\n){48}ready\$$/);
    expect((await shell.read({ tail: 3 })).bodies.scrollback).toBe("19\n20\n21\n");
    expect((await shell.read({ tail: 0 })).bodies.output).toContain("seq 30000\n1\n2\n");
  });

  test("without it, a program that computes has not settled", async () => {
    const { open } = await terminals();
    const python = await open("python3 -q", ">>>");
    const reply = await python.send({ text: "sum(range(10**7))\n", wait: 30 });
    expect(reply.bodies.screen).toMatch(/\n49999995000000\n>>>$/);
    expect((await python.send({ text: "while 1: pass\n\n", wait: 0.3 })).fields).toHaveProperty("unsettled");
  });
});

describeUnless(needs("zsh", "fish"), "line editors that redraw what is typed", () => {
  test.each([
    ["zsh -f", "[%#] ", "echo word$((6 * 7))"],
    ["fish --no-config", "[>#] ", "echo word(math 6 x 7)"],
    [process.execPath, "^> ", "console.log('word' + 6 * 7)"],
  ])("%s", async (command, prompt, line) => {
    const { open } = await terminals("restricted", {}, { human: () => "once" });
    const editor = await open(command, prompt);
    for (const _ of [1, 2]) {
      expect((await editor.enter(line, "word")).fields.matched).toBe("word42");
      const typed = await editor.send({ text: line, wait_for: "word", wait: 0.3 });
      expect(typed.fields, typed.text).toHaveProperty("not_matched");
      expect((await editor.send({ keys: ["enter"], wait_for: "word" })).fields.matched).toBe("word42");
    }
  });
});

test("the open line is the same however the typing is cut up", () => {
  const pieces = fc.array(fc.string({ unit: fc.constantFrom("a", " ", "\r", "\x03", "\x7f", "é") }));
  const property = fc.property(pieces, (texts) => {
    const line = new OpenLine();
    for (const text of texts) line.add(text, "bash");
    expect(line.candidates("bash")).toEqual([texts.join("").replaceAll("\x03", "\r").split("\r").at(-1)]);
  });
  fc.assert(property, { seed: 6 });
});

test.each([
  ["Enter", "\r"],
  ["esc", "\x1b"],
  ["ctrl+[", "\x1b"],
  ["ctrl+space", "\0"],
  ["shift+g", "G"],
  ["+", "+"],
  ["del", "\x1b[3~"],
  ["f1", "\x1bOP"],
  ["alt+enter", "\x1b\r"],
])("the key %s", (key, sent) => expect(encodeInput({ keys: [key] }, plain)).toEqual([sent]));
