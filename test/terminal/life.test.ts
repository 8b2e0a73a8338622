import { existsSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { checks } from "../../src/shell/terminal/doctor.ts";
import { fromPs } from "../../src/shell/terminal/foreground.ts";
import { eventually, inBothPlaces, processesWith, uniqueSleep } from "../shell/support.ts";
import { describeUnless } from "../support/needs.ts";
import { world } from "../support/world.ts";
import { BASH, needs, READY, terminals } from "./support.ts";

describeUnless(needs("python3", "git"), "a terminal's life", () => {
  test("it outlives its server", async () => {
    const { open, agent, w } = await terminals();
    const { job_id, enter } = await open("python3 -q", ">>>");
    await enter("kept = 41", ">>> ");
    process.kill(agent.pid, "SIGKILL");
    const next = await w.connect();
    expect((await next.call("list_background")).bodies.jobs).toContain(`${job_id}  running`);
    const text = "open('b', 'w').write(str(kept + 1)); exit()\n";
    await next.call("send_input", { job_id, text });
    expect((await next.call("read_background", { job_id, wait: 40 })).fields).toMatchObject({ changed: "A b" });
    expect(w.read("b")).toBe("42");
  });

  inBothPlaces((mode) => {
    test("a killed broker ends it, and its changes are still recorded", async () => {
      const { open, w } = await terminals(mode);
      const [plain, stubborn] = [uniqueSleep(), uniqueSleep()];
      const first = await open(`echo x > a; echo up; ${plain}`, "up");
      const second = await open(`trap '' HUP; echo up; ${stubborn}`, "up");
      const [broker] = w.brokers();
      process.kill(broker, "SIGKILL");
      // A broker's terminals close while it is still on its way out.
      await eventually(() => w.brokers()).not.toContain(broker);
      for (const { fields, bodies } of [await first.end(), await second.end()]) {
        expect(fields).toMatchObject({ status: "killed", hung_up: expect.any(String) });
        expect(bodies.output).toContain("up");
      }
      expect((await first.read()).fields.changed).toBe("A a");
      await eventually(() => [...processesWith(plain), ...processesWith(stubborn)]).toEqual([]);
    });

    test("what the command leaves running keeps the job open, until it is killed", async () => {
      const { open, agent } = await terminals(mode);
      const sleep = uniqueSleep();
      const job = await open(`trap '' HUP; (echo late; exec ${sleep}) &`, "late");
      await eventually(async () => (await job.read()).fields).toMatchObject({ status: "running", exit_code: "0" });
      await agent.call("kill_background", { job_id: job.job_id });
      expect(processesWith(sleep)).toEqual([]);
      expect((await job.read()).bodies.screen).toBe("late");
    });
  });

  test("it holds no descriptor of another terminal", async () => {
    const { open } = await terminals();
    await open("cat");
    const count = "import os; print([fd for fd in range(3, 256) if os.path.exists(f'/dev/fd/{fd}')])";
    expect((await (await open(`python3 -c "${count}"`)).end()).bodies.screen).toBe("[]");
  });

  test("the log limit ends it", async () => {
    const { open } = await terminals("restricted", { config: { jobs: { max_log_mb: 1 } } });
    const flood = await open("yes");
    expect((await flood.end()).fields).toMatchObject({ status: "killed", stopped: expect.stringContaining("1 MB") });
    expect(statSync(flood.first.fields.log_path).size).toBe(1024 * 1024);
  });

  test("sequences with huge counts do not hold up the broker", async () => {
    const { open } = await terminals();
    const job = await open("for c in b I L M S T Z @ P X; do printf 'a\\e[2147483647%s' $c; done; echo; echo through");
    expect((await job.end()).bodies.screen).toContain("through");
  });

  test("the guard sets aside what is planted from it", async () => {
    const { open, w } = await terminals();
    const shell = await open(BASH, READY);
    await shell.enter(
      "git init -q new; python3 -c \"open('new/.git/hooks/pre-commit', 'w').write('x')\"; echo $?",
      "^0",
    );
    await shell.send({ text: "exit\n" });
    expect((await shell.end()).text).toContain("pre-commit");
    expect(existsSync(`${w.workspace}/new/.git/hooks/pre-commit`)).toBe(false);
  });

  test("ps, which macOS uses, finds its foreground", async () => {
    const { open } = await terminals("full_auto");
    const job = await open("echo $$ $(tty); cat", "/dev/");
    const [group, path] = job.first.bodies.screen.split(" ");
    await eventually(() => fromPs(Number(group), path)).toContainEqual(
      expect.objectContaining({ name: "cat", busy: false }),
    );
  });

  test("without the native package only terminals are off", async () => {
    const w = world();
    const refuse = `require("module")._extensions[".node"] = process.dlopen = () => { throw new Error("no addons here"); };
      const children = require("child_process"), { spawn } = children;
      children.spawn = (file, args, more) => spawn(file, args.includes("broker") ? ["-r", __filename, ...args] : args, more);`;
    const env = { NODE_OPTIONS: `--require ${w.write("../refuse.cjs", refuse)}` };
    const bare = await w.connect({ env });
    const { text } = await bare.call("run_background", { command: "cat", terminal: true });
    expect(text).toMatch(/^TERMINAL_UNAVAILABLE: .*did not load.*npm install --include=optional/);
    expect((await bare.call("run_command", { command: "echo a > a" })).fields.changed).toBe("A a");
    expect((await bare.call("run_background", { command: "true" })).fields).toHaveProperty("job_id");
    expect((await w.cli(["doctor"], { env })).stdout).toContain("Terminals are off");
    expect(await checks()).toMatchObject([{ status: "ok" }]);
  });
});
