import { describe, expect, test } from "vitest";
import { inBothPlaces } from "../shell/support.ts";
import { describeUnless } from "../support/needs.ts";
import { freePort } from "../support/ports.ts";
import { users, worldOf } from "../support/users.ts";
import { BASH, needs, openIn, READY, terminals } from "./support.ts";

const numbers = (last: number) => Array.from({ length: last }, (_, index) => index + 1);

describeUnless(needs("python3", "vim", "less", "top", "curl"), "real programs in a terminal", () => {
  inBothPlaces((mode) => {
    test("python's REPL: answers, history, Ctrl-C and the end", async () => {
      const { open } = await terminals(mode);
      const python = await open("python3 -q", ">>>");
      const answer = await python.enter("6 * 7", ">>> $");
      expect(answer.bodies.screen).toBe(">>> 6 * 7\n42\n>>>");
      expect(answer.fields).toMatchObject({ status: "running", cursor_at: "line 3, column 5" });
      expect(answer.fields).not.toHaveProperty("echo_off");
      expect((await python.send({ keys: ["up", "backspace", "8", "enter"], wait_for: "^\\d+$" })).fields.matched).toBe(
        "48",
      );

      await python.enter("import time; print('asleep'); time.sleep(99)", "^asleep");
      expect((await python.send({ keys: ["ctrl+c"], wait_for: "Interrupt\n>>> " })).fields.matched).toBe(
        "KeyboardInterrupt",
      );
      await python.enter("print('awake')", "^awake\n>>> ");
      await python.send({ keys: ["ctrl+d"] });
      const ended = await python.end();
      expect(ended.fields).toMatchObject({ status: "exited", exit_code: "0" });
      expect(ended.bodies.screen).toContain("42");
      expect((await python.send({ text: "1\n" })).text).toMatch(/^CONFLICT: Job \w+ has ended/);
    });

    test("a shell has job control, and Ctrl-C ends only its command", async () => {
      const { open, agent } = await terminals(mode);
      const shell = await open(BASH, READY);
      expect(shell.first.bodies.screen).toBe("ready$");
      const sleeper = "python3 -c 'import time; print(\"asleep\"); time.sleep(99)'";
      await shell.enter(sleeper, "^asleep");
      expect((await shell.send({ keys: ["ctrl+z"], wait_for: READY })).bodies.screen).toContain("Stopped");
      await shell.enter("kill -9 %1; wait", READY);
      await shell.enter(sleeper, "^asleep");
      await shell.send({ keys: ["ctrl+c"], wait_for: READY });
      expect((await shell.enter("echo $? $(stty size) $TERM", "^\\d")).fields.matched).toBe(
        "130 30 120 xterm-256color",
      );
      expect((await agent.call("kill_background", { job_id: shell.job_id })).fields).toMatchObject({
        status: "killed",
      });
    });
  });

  test("input(), with wide characters", async () => {
    const { open } = await terminals();
    const asking = await open(`python3 -c 'name = input("名前: "); print("hello", name, len(name)); input()'`, "名前");
    expect(asking.first.fields.cursor_at).toBe("line 1, column 7");
    const typed = await asking.send({ text: "日本🙂é語", keys: ["backspace"] });
    expect(typed.bodies.screen).toContain("名前: 日本🙂é");
    expect((await asking.send({ keys: ["enter"], wait_for: "hello.*\n" })).fields.matched).toBe("hello 日本🙂é 4");
  });

  test("vim edits and saves, and that can be undone", async () => {
    const { open, w, agent } = await terminals(
      "restricted",
      { files: { "a.txt": "one\ntwo\n" } },
      { human: () => "once" },
    );
    const vim = await open("vim -u NONE -i NONE -N -c 'set autoindent' a.txt", "two");
    const edited = await vim.send({ keys: ["down", "A", "!", "escape", "O", "世", "escape"] });
    expect(edited.bodies.screen).toMatch(/^one\n世\ntwo!\n~/);
    expect(edited.fields).not.toHaveProperty("echo_off");
    await vim.send({ text: "Go" });
    await vim.send({ text: "  a\n  b", paste: true, keys: ["escape"] });
    await vim.send({ text: ":wq\n" });
    const ended = await vim.end();
    expect(w.read("a.txt")).toBe("one\n世\ntwo!\n  a\n  b\n");
    expect(ended.fields).toMatchObject({ exit_code: "0", changed: "M a.txt" });
    await agent.call("undo_changes", { change_id: Number(ended.fields.change_id) });
    expect(w.read("a.txt")).toBe("one\ntwo\n");
  });

  test("less pages and searches", async () => {
    const { open } = await terminals("restricted", {
      files: {
        "a.txt": numbers(500)
          .map((n) => `row ${n}\n`)
          .join(""),
      },
    });
    const less = await open("less a.txt", "row 29");
    expect((await less.send({ keys: ["down"], wait_for: "row \\d\\d" })).fields.matched).toBe("row 30");
    expect((await less.send({ keys: ["pagedown"], wait_for: "row 59" })).bodies.screen).toMatch(/^row 31\n/);
    expect((await less.enter("/row 400", "row 428")).bodies.screen).toMatch(/^row 400\n/);
    await less.send({ text: "q" });
    expect((await less.end()).fields.exit_code).toBe("0");
  });

  test("top draws, and quits", async () => {
    const { open } = await terminals();
    const top = await open("top", "PID +(USER|COMMAND)");
    expect(top.first.bodies.screen).toMatch(/load av/i);
    expect(top.first.text).not.toContain("\x1b");
    await top.send({ text: "q" });
    expect((await top.end()).fields.exit_code).toBe("0");
  });

  test("a dev server in a terminal is fetched by a second command", async () => {
    const { open, run } = await terminals("restricted", { files: { "a.txt": "served" } }, { human: () => "once" });
    const port = await freePort();
    const server = await open(`python3 -m http.server -b 127.0.0.1 ${port}`);
    expect((await server.read({ wait_port: port })).fields.port).toBe(`${port} is open`);
    expect((await run(`curl -s http://127.0.0.1:${port}/a.txt`)).bodies.stdout).toBe("served");
    expect((await server.read({ wait_for: "GET /a.txt" })).bodies.screen).toContain("GET /a.txt");
    await server.send({ keys: ["ctrl+c"] });
    expect((await server.end()).fields.exit_code).toBe("0");
  });

  test("seq 1 20000 ends whole, 200 times", { timeout: 300_000 }, async () => {
    const { open, w } = await terminals();
    const whole = numbers(20_000)
      .map((n) => `${n}\r\n`)
      .join("");
    const fifty = async () => {
      for (let run = 0; run < 50; run++) {
        const seq = await open("seq 1 20000");
        const { fields, bodies } = await seq.end();
        expect(fields.exit_code).toBe("0");
        expect(`${bodies.scrollback}${bodies.screen}`).toBe(numbers(20_000).slice(-129).join("\n"));
        expect(w.read(seq.first.fields.log_path) === whole).toBe(true);
      }
    };
    await Promise.all([fifty(), fifty(), fifty(), fifty()]);
  });

  describe.each(users)("as $name", (user) => {
    test("a terminal is confined, and /dev/tty and /dev/stderr open", async () => {
      const w = worldOf(user);
      w.write("../private.txt", "unseen");
      const shell = await openIn(await w.connect(), BASH, READY);
      const line =
        "echo a >/dev/tty; echo b >/dev/stderr; python3 -c 'import os; print(os.getuid(), os.listdir(\"..\"))'";
      const { screen } = (await shell.enter(line, "\\]$")).bodies;
      expect(screen).toContain(`\na\nb\n${user.uid ?? process.getuid?.()} [`);
      expect(screen).not.toContain("private");
      await shell.send({ text: "exit 3\n" });
      expect((await shell.end()).fields.exit_code).toBe("3");
    });
  });
});
