import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { describeUnless } from "../support/needs.ts";
import { BASH, needs, READY, terminals } from "./support.ts";

const noTouch = { config: { rules: [{ command: "touch", level: "forbidden" }] }, files: { "a.txt": "text\n" } };

describeUnless(needs("python3", "less"), "typing is no way around the rules", () => {
  test("an interactive shell asks in whitelist mode", async () => {
    const { agent } = await terminals("whitelist", {}, { human: () => "deny" });
    expect((await agent.call("run_background", { command: "bash", terminal: true })).code).toBe("DENIED");
    expect(agent.prompts).toEqual([expect.stringContaining("without another prompt")]);
    expect((await agent.call("list_background")).fields.count).toBe("0");
  });

  test("a forbidden command is refused, whole or in pieces", async () => {
    const { open, w, agent } = await terminals("restricted", noTouch, { human: () => "deny" });
    const shell = await open(BASH, READY);
    const refused = async (input: object) => {
      expect((await shell.send(input)).code).toBe("FORBIDDEN");
      await shell.dropLine();
    };
    await refused({ text: "touch x\n" });
    await refused({ text: "ouch x", keys: ["Home", "t", "ctrl+m"] });
    await refused({ text: "ls\ntouch x", paste: true, keys: ["return"] });
    for (const text of ["to", "uch", " x"]) await shell.send({ text });
    await refused({ keys: ["enter"] });

    await shell.enter("less a.txt", "END");
    await shell.send({ keys: ["down", "q"], wait_for: READY });
    await refused({ text: "touch x\n" });
    await shell.enter("less a.txt", "END");
    await shell.send({ keys: ["down", "q"], wait_for: READY });
    await shell.enter("python3 -q", ">>> ");
    await shell.enter("touch = 41 + 1; touch", "^42\n>>> ");
    await shell.enter("exit()", READY);
    expect(agent.prompts).toEqual([]);

    expect((await shell.send({ keys: ["up", "enter"] })).code).toBe("DENIED");
    expect(existsSync(`${w.workspace}/x`)).toBe(false);
  });

  test("a shell that a REPL starts is a shell", async () => {
    const { open } = await terminals("restricted", noTouch);
    const python = await open("python3 -q", ">>>");
    await python.enter(`import os; os.system("${BASH}")`, `^${READY}`);
    expect((await python.send({ text: "touch x\n" })).code).toBe("FORBIDDEN");
  });

  test("nor when the pieces race, from one server or two", async () => {
    const { open, w, agent } = await terminals("restricted", noTouch);
    const shell = await open(BASH, READY);
    const agents = [agent, await w.connect()];
    for (let round = 0; round < 8; round++) {
      const pieces = ["tou", "ch x\n"].map((text, index) =>
        agents[index * (round % 2)].call("send_input", { job_id: shell.job_id, text }),
      );
      for (const { code } of await Promise.all(pieces)) expect([undefined, "FORBIDDEN"]).toContain(code);
      await shell.dropLine();
    }
    const lines = Array.from({ length: 10 }, (_, n) => `echo ${n} >> all\n`);
    await Promise.all(lines.map((text) => shell.send({ text })));
    await shell.enter("wc -l < all", "^ *10$");
    expect(existsSync(`${w.workspace}/x`)).toBe(false);
  });

  test("each input to an unsandboxed terminal asks, and none is logged", async () => {
    const answers = ["once", "once", "deny", "once"] as const;
    const { open, agent, w } = await terminals("restricted", {}, { human: () => answers[agent.prompts.length - 1] });
    const cat = await open("cat", undefined, { sandbox: false });
    await cat.enter("first-words", "first");
    expect((await cat.send({ text: "second-words\n" })).code).toBe("DENIED");
    expect((await cat.enter("third-words", "third")).bodies.screen).not.toContain("second");
    expect(agent.prompts.slice(1)).toEqual(["first", "second", "third"].map((word) => expect.stringContaining(word)));
    expect(w.audit().filter(({ tool }) => tool === "send_input")).toHaveLength(3);
    expect(JSON.stringify(w.audit())).not.toContain("-words");
  });

  test("a stop refuses input, and leaves reading and killing", async () => {
    const { open, agent } = await terminals();
    const cat = await open("cat");
    const waiting = cat.send({ text: "a", wait_for: "never" });
    await cat.read({ wait_for: "a" });
    await agent.call("automation_stop");
    expect((await waiting).code).toBe("STOPPED");
    expect((await cat.send({ text: "b" })).code).toBe("STOPPED");
    expect((await cat.read()).bodies.screen).toBe("a");
    expect((await agent.call("kill_background", { job_id: cat.job_id })).fields.status).toBe("killed");
  });
});
