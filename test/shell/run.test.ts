import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { expect, test } from "vitest";
import { within } from "../../src/shell/within.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";
import { eventually, inBothPlaces, noSandbox, processesWith, setUp, uniqueSleep } from "./support.ts";

inBothPlaces((mode) => {
  test("tells an exit code from a signal", async () => {
    const { run } = await setUp(mode);
    const three = await run("exit 3");
    expect([three.code, three.text]).toEqual([undefined, "exit_code: 3"]);
    expect((await run("exit 139")).text).toBe("exit_code: 139");
    expect((await run("ulimit -c 0; kill -SEGV $$")).text).toBe("exit_code: 139\nsignal: SIGSEGV");
    expect((await run("trap 'kill 0' EXIT; echo bye")).bodies.stdout).toBe("bye\n");
  });

  test("a lone program runs as it does under bash -c", async () => {
    const { w, run } = await setUp(mode, { files: { "crash.sh": "ulimit -c 0; kill -SEGV $$" } });
    const lines = [
      "expr 1 + 1",
      `basename 'a  b;c' "d'e"`,
      "no-such-program now",
      "type -t cd",
      "test -d .",
      "kill -l 9",
      "env printf %s: a=b , @",
    ];
    for (const line of lines) {
      const { status, stdout, stderr } = spawnSync("bash", ["-c", line], { env: w.env, encoding: "utf8" });
      const reply = await run(line);
      expect([reply.fields.exit_code, reply.bodies.stdout ?? "", reply.bodies.stderr ?? ""]).toEqual([
        String(status),
        stdout,
        stderr,
      ]);
    }
    expect((await run("time true")).bodies.stderr).toMatch(/^\nreal\t/);
    expect((await run("sh crash.sh")).text).toBe("exit_code: 139\nsignal: SIGSEGV");
  });

  test("keeps the streams apart, and all of both in the log", async () => {
    const { run } = await setUp(mode);
    const reply = await run("echo a; echo b >&2; echo c > /dev/stdout; echo d > /dev/stderr");
    expect(reply.bodies).toEqual({ stdout: "a\nc\n", stderr: "b\nd\n" });
    expect(readFileSync(reply.fields.log_path, "utf8").split("\n").sort()).toEqual(["", "a", "b", "c", "d"]);
    expect((await run(`wc -l < ${reply.fields.log_path}`)).bodies.stdout.trim()).toBe("4");
    expect((await run("true\nno-such-program")).bodies.stderr).toMatch(/line [12]: no-such-program: command not found/);
  });

  test("applies cwd, env and stdin, and stores neither of the last two", async () => {
    const { w, run } = await setUp(mode, { files: { "a b/x": "" } });
    const env = { GREETING: "it's $HOME\né", OPTIND: "a[$(touch evaluated)]" };
    const reply = await run('pwd; echo "$GREETING"; cat /dev/stdin; ls', { cwd: "a b", env, stdin: "typed\n" });
    expect(reply.bodies.stdout).toBe(`${w.workspace}/a b\nit's $HOME\né\ntyped\nx\n`);
    expect((await run('echo "[$GREETING]"')).bodies.stdout).toBe("[]\n");
    await run("true", { env: { A: "only-in-env" }, stdin: "only-in-stdin".repeat(50_000) });
    expect(() =>
      execFileSync("grep", ["-rq", "only-in-", join(w.state, "jobs"), join(w.state, "job-index")]),
    ).toThrow();
  });

  test("what a program writes to its stdin does not replace the input", async () => {
    const { run } = await setUp(mode);
    expect((await run("printf 'Name: ' >&0; cat", { stdin: "Ada Lovelace\n" })).bodies.stdout).toBe("Ada Lovelace\n");
  });

  test("a syntax error quotes the line as it was given", async () => {
    const { run } = await setUp(mode, {}, { human: () => "once" });
    for (const line of ["done now", "then ls", "for a b"]) expect((await run(line)).text).toContain(`\`${line}'`);
  });

  test("never hangs on stdin", async () => {
    const { w, run } = await setUp(mode, { files: { "a.txt": "total 3\n" } });
    expect((await run("read x")).fields.exit_code).toBe("1");
    w.write(".bin/rg", readFileSync(rgPath), 0o755);
    expect((await run(".bin/rg total")).bodies.stdout).toBe("a.txt:total 3\n");
  });

  test("returns at once from a command that leaves a process, which becomes a job", async () => {
    const { agent, run } = await setUp(mode);
    const sleep = uniqueSleep();
    const daemon = `require("child_process").spawn("sh", ["-c", "${sleep}"], { detached: true, stdio: "ignore" }).unref()`;
    for (const line of [`${sleep} & echo started`, `node -e '${daemon}'; echo started`]) {
      const reply = await run(line);
      expect(reply).toMatchObject({ fields: { exit_code: "0", status: "running" }, bodies: { stdout: "started\n" } });
      const { job_id } = reply.fields;
      expect((await agent.call("list_background")).bodies.jobs).toContain(`${job_id}  running`);
      expect(processesWith(sleep)).not.toEqual([]);
      expect((await agent.call("kill_background", { job_id })).fields.status).toBe("killed");
      expect(processesWith(sleep)).toEqual([]);
    }
  });

  test("a command whose output is slow to be stored is not taken for one that left a process", async () => {
    const { w, run } = await setUp(mode);
    const call = run("touch started; until [ -e go ]; do sleep 0.05; done; echo last");
    await eventually(() => existsSync(join(w.workspace, "started"))).toBe(true);
    const relays = () => processesWith(`tee -a ${w.state}/jobs`).filter((line) => /^ *\d+ \S+tee /.test(line));
    await eventually(relays).toHaveLength(2);
    const pids = relays().map((line) => Number.parseInt(line, 10));
    for (const pid of pids) process.kill(pid, "SIGSTOP");
    w.write("go", "");
    await within(call, 700);
    for (const pid of pids) process.kill(pid, "SIGCONT");
    const { fields, bodies } = await call;
    expect([fields.job_id, fields.changed, bodies.stdout]).toEqual([undefined, "A go, A started", "last\n"]);
  });

  test("a timeout ends the whole tree and keeps the output", async () => {
    const { run } = await setUp(mode);
    const sleep = uniqueSleep();
    const reply = await run(`echo before; ${sleep} & ${sleep}`, { timeout: 2 });
    expect(reply).toMatchObject({ fields: { timed_out: "true", signal: "SIGTERM" }, bodies: { stdout: "before\n" } });
    expect(processesWith(sleep)).toEqual([]);
  });

  test("a cancelled call ends the whole tree and keeps the output", async () => {
    const { agent, read } = await setUp(mode);
    const sleep = uniqueSleep();
    const cancel = new AbortController();
    const command = `echo before; ${sleep} & ${sleep}`;
    const call = agent.call("run_command", { command }, { signal: cancel.signal });
    await eventually(() => processesWith(sleep).length).toBe(2);
    cancel.abort();
    await expect(call).rejects.toThrow();
    const list = async () => (await agent.call("list_background")).bodies.jobs;
    await eventually(list).toContain("killed (cancel)");
    expect(processesWith(sleep)).toEqual([]);
    expect((await read((await list()).slice(0, 9))).bodies.output).toBe("before\n");
  });

  test("a shell started ahead of time serves the next command, and goes with the server", async () => {
    const { w, agent, run } = await setUp(mode);
    const waiting = () => readdirSync(join(w.state, "job-index/open"));
    const used = new Set<string>();
    const shellOf = async (line: string) => {
      const id = basename(dirname((await run(line)).fields.log_path));
      used.add(id);
      return id;
    };
    await shellOf("echo first");
    for (const line of ["echo writes | tee file", "echo reads"]) {
      await eventually(async () => waiting().includes(await shellOf(line))).toBe(true);
    }
    await eventually(() => processesWith(`${w.state}/jobs`)).not.toEqual([]);
    expect((await agent.call("list_background")).text).toBe("count: 0");
    process.kill(agent.pid, "SIGKILL");
    await eventually(() => processesWith(`${w.state}/jobs`)).toEqual([]);
    await w.connect().then((next) => next.call("list_background"));
    expect(readdirSync(join(w.state, "jobs")).sort()).toEqual([...used].sort());
  });
});

describeUnless(noSandbox, "run_command", () => {
  test("hands a slow command over as a job", async () => {
    const { w, run, read } = await setUp("restricted", { config: { call_timeout_seconds: 3 } });
    const reply = await run("echo early; until [ -e go ]; do sleep 0.05; done; echo done");
    expect(reply).toMatchObject({ fields: { status: "running" }, bodies: { stdout: "early\n" } });
    w.write("go", "");
    await eventually(() => read(reply.fields.job_id, { wait: 2 })).toMatchObject({
      fields: { status: "exited", exit_code: "0" },
      bodies: { output: "early\ndone\n" },
    });
  });

  test("reports progress while a command runs", async () => {
    const { w, agent } = await setUp("restricted");
    const command = "until [ -e go ]; do sleep 0.05; done; echo done";
    const reply = await agent.call("run_command", { command }, { onprogress: () => w.write("go", "") });
    expect(reply.bodies.stdout).toBe("done\n");
  });

  test("cuts 50 MB of output to its head and tail, in flat memory", async () => {
    const { agent, run } = await setUp("restricted");
    const memoryKb = () => Number(execFileSync("ps", ["-o", "rss=", "-p", String(agent.pid)]));
    await run("true > warm");
    const before = memoryKb();
    const reply = await run("echo first; yes 123456789 | head -c 50000000; echo 'error: last'");
    expect(reply.text.length).toBeLessThanOrEqual(30_000);
    const [, head, cut, tail] =
      /^(first\n.*)\[([\d,]+) bytes cut.*?\]\n(.*error: last\n)$/s.exec(reply.bodies.stdout) ?? [];
    expect(head.length + Number(cut.replaceAll(",", "")) + tail.length).toBe(50_000_018);
    expect(statSync(reply.fields.log_path).size).toBe(50_000_018);
    expect(memoryKb() - before).toBeLessThan(25_000);
  });

  test("gives progress bars and colours as plain text", async () => {
    const { run } = await setUp("restricted");
    const reply = await run(String.raw`printf '\r10%%\r50%%\r100%%\n\033[1;31mred\033[0m\r\n'`);
    expect(reply.bodies.stdout).toBe("100%\nred\n");
  });

  test("loses no output of 1,000 quick commands", { timeout: 300_000 }, async () => {
    const { run } = await setUp("restricted");
    const lane = async (first: number) => {
      for (let n = first; n < 1000; n += 4) {
        expect((await run(`echo out${n}; echo err${n} >&2`)).bodies).toEqual({
          stdout: `out${n}\n`,
          stderr: `err${n}\n`,
        });
      }
    };
    await Promise.all([0, 1, 2, 3].map(lane));
  });

  test("automation_stop ends a running call's tree", async () => {
    const { agent, run } = await setUp("restricted");
    const sleep = uniqueSleep();
    const call = run(`${sleep} & ${sleep}`);
    await eventually(() => processesWith(sleep).length).toBe(2);
    await agent.call("automation_stop");
    expect((await call).code).toBe("STOPPED");
    await eventually(() => processesWith(sleep)).toEqual([]);
  });

  test("names bad input", async () => {
    const { agent, run, read } = await setUp("restricted", { files: { file: "" } });
    expect((await run("ls", { cwd: "nowhere" })).text).toMatch(/^NOT_FOUND: .*nowhere/);
    expect((await run("ls", { cwd: "file" })).code).toBe("NOT_A_FOLDER");
    const bad = [{ command: " " }, { command: "a\0b" }, { timeout: 0 }, { timeout: 1e12 }, { env: { "A=B": "" } }];
    for (const args of bad) expect((await run("ls", args)).code, JSON.stringify(args)).toBe("INVALID_ARGUMENT");
    expect((await read("../x")).text).toMatch(/^INVALID_ARGUMENT: .*not a job id/);
    expect((await agent.call("kill_background", { job_id: "aaaaaaaaa" })).code).toBe("NOT_FOUND");
  });

  test("execute_command passes words as they are, and cd sets the default folder", async () => {
    const { w, agent, run } = await setUp("restricted", { files: { "sub/x": "" } });
    const execute = (command: string, ...args: string[]) => agent.call("execute_command", { command, args });
    expect((await execute("echo", "hi;", "rm", "x")).bodies.stdout).toBe("hi; rm x\n");
    expect((await execute("echo", "$(id)", "*", "", "~/project")).bodies.stdout).toBe(`$(id) *  ${w.workspace}\n`);
    expect((await execute("no-such-program")).fields.exit_code).toBe("127");
    expect((await execute("cd", "missing")).code).toBe("NOT_FOUND");
    expect((await execute("cd", "sub")).fields.cwd).toBe(`${w.workspace}/sub`);
    expect((await run("ls")).bodies.stdout).toBe("x\n");
  });
});

describeUnless(noSandbox ?? missing("zsh"), "zsh", () => {
  test("runs the line", async () => {
    const { run } = await setUp("restricted", {}, { human: () => "once" });
    expect((await run("print -l $ZSH_NAME a", { shell: "zsh" })).bodies.stdout).toBe("zsh\na\n");
  });
});

test("the human who mistypes a job's id is not sent to one of the agent's tools", async () => {
  const { stderr } = await world().cli(["jobs", "BAD"]);
  expect(stderr).toBe('INVALID_ARGUMENT: "BAD" is not a job id. List the jobs to see which there are.\n');
});
