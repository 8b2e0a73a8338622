import { spawnSync } from "node:child_process";
import { spawn } from "@lydell/node-pty";
import xterm from "@xterm/headless";
import { expect, onTestFinished, test } from "vitest";
import { eventually } from "../shell/support.ts";
import { describeUnless } from "../support/needs.ts";
import { program, type World } from "../support/world.ts";
import { BASH, needs, READY, terminals } from "./support.ts";

/** The human runs `line` in a terminal of their own, which prints its settings before and after. */
function human(w: World, line: string) {
  const size = { cols: 90, rows: 20 };
  const terminal = spawn("/bin/sh", ["-c", `stty -g; ${line}; echo "code $?"; stty -g; echo over; read _`], {
    ...size,
    env: w.env,
  });
  onTestFinished(() => terminal.kill());
  const emulator = new xterm.Terminal({ ...size, allowProposedApi: true });
  let raw = "";
  terminal.onData((data) => {
    raw += data;
    emulator.write(data);
  });
  const lines = () =>
    Array.from({ length: emulator.rows }, (_, row) => emulator.buffer.active.getLine(row)?.translateToString(true));
  const sees = (text: string) => eventually(() => lines().join("\n")).toContain(text);
  async function isRestored() {
    await sees("over");
    const settings = raw.match(/\w+(:[\w=]+){10,}/g);
    expect(settings).toEqual([settings?.[0], settings?.[0]]);
    expect(emulator.buffer.active.type).toBe("normal");
    expect(emulator.modes).toMatchObject({ bracketedPasteMode: false, wraparoundMode: true });
  }
  return { terminal, emulator, sees, isRestored, raw: () => raw };
}

const attach = (id: string) => `${process.execPath} ${program} attach ${id}`;

describeUnless(needs("python3"), "handrail attach", () => {
  test("a password reaches the program, and neither the agent nor any file", async () => {
    const { open, w } = await terminals();
    const job = await open(`python3 -c 'import getpass; print("length", len(getpass.getpass()))'`, "Password:");
    const line = job.first.fields.echo_off.split("running: ")[1];
    expect(line).toBe(attach(job.job_id));

    const user = human(w, line);
    await user.sees("Password:");
    user.terminal.write("hünter");
    await eventually(async () => (await job.send({ keys: ["ctrl+r"] })).code ?? (await job.read()).text).toBe(
      "CONFLICT",
    );
    user.terminal.write("\x15hünter2-secret\r");
    await user.isRestored();
    await user.sees("length 14");
    await user.sees("exit code 0");

    const ended = await job.end();
    expect(ended.bodies.screen).toMatch(/^Password:\nlength 14$/);
    expect(w.audit()).toContainEqual(expect.objectContaining({ tool: "attach", action: { job_id: job.job_id } }));
    // The job's files are still being tidied, and grep gives 2 where one goes from under it.
    await eventually(() => spawnSync("grep", ["-rq", "nter2", w.root]).status).toBe(1);
  });

  test("the human watches, types, resizes and leaves, also after a stop", async () => {
    const { open, w, agent } = await terminals();
    const shell = await open(BASH, READY);
    const user = human(w, attach(shell.job_id));
    await user.sees("Ctrl-] leaves");
    const drawn = await shell.enter("printf '\\e]52;c;aGk=\\a\\e[31m赤\\e[m\\n'; stty size", "^\\d");
    expect(drawn.fields).toMatchObject({ matched: "19 90", user_attached: "true" });
    await user.sees("\n赤\n19 90");
    expect(user.emulator.buffer.active.getLine(1)?.getCell(0)?.getFgColor()).toBe(1);
    expect(user.raw()).not.toContain("\x1b]");

    user.emulator.resize(100, 25);
    user.terminal.resize(100, 25);
    await eventually(async () => (await shell.enter("stty size", "^\\d")).fields.matched).toBe("24 100");
    await agent.call("automation_stop");
    user.terminal.write("echo $((6 * 7))\r");
    await user.sees("\n42\n");
    user.terminal.write("\x1d");
    await user.isRestored();
    await user.sees("Detached");
    await eventually(async () => (await shell.read()).fields.user_attached).toBeUndefined();
    expect((await shell.read()).fields.status).toBe("running");
  });

  test("a lost broker leaves the human's terminal as it was", async () => {
    const { open, w } = await terminals();
    const cat = await open("cat");
    expect((await w.cli(["attach", cat.job_id])).stderr).toContain("Run it in a terminal");
    const user = human(w, attach(cat.job_id));
    await user.sees("Ctrl-] leaves");
    for (const pid of w.brokers()) process.kill(pid, "SIGKILL");
    await user.isRestored();
    await user.sees("code 1");
  });
});
