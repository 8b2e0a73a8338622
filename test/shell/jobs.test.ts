import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { identify } from "../../src/state/process.ts";
import { describeUnless } from "../support/needs.ts";
import { eventually, inBothPlaces, noSandbox, processesWith, setUp, uniqueSleep } from "./support.ts";

const UNTIL_GO = "until [ -e go ]; do sleep 0.05; done";

inBothPlaces((mode) => {
  test("a job's exit code and output, in order", async () => {
    const { start, read } = await setUp(mode);
    const reply = await read(await start("echo x; echo y >&2; echo z; exit 7"), { wait: 30 });
    expect(reply.text).toBe("status: exited\nexit_code: 7\n--- output\nx\ny\nz\n");
  });

  test("a kill lets a job clean up, and forces what will not end", async () => {
    const { agent, start, read } = await setUp(mode);
    const sleep = uniqueSleep();
    const polite = await start(`trap 'echo cleaned; exit 0' TERM; ${sleep} & echo up; wait`);
    const stubborn = await start(`trap '' TERM; ${sleep} & echo up; ${sleep}`);
    for (const id of [polite, stubborn]) await read(id, { wait_for: "up" });
    expect((await agent.call("kill_background", { job_id: polite })).fields).toEqual({
      status: "killed",
      exit_code: "0",
    });
    expect((await read(polite)).bodies.output).toBe("up\ncleaned\n");
    expect((await agent.call("kill_background", { job_id: stubborn })).fields).toMatchObject({ signal: "SIGKILL" });
    expect(processesWith(sleep)).toEqual([]);
  });

  test("a job whose wrapper is killed can still be killed, and its pid is its shell's", async () => {
    const { w, agent, read } = await setUp(mode);
    const sleep = uniqueSleep();
    const { job_id, pid } = (await agent.call("run_background", { command: `exec ${sleep}` })).fields;
    await eventually(() => processesWith(sleep).map((line) => line.trim())).toEqual([`${pid} ${sleep}`]);
    const { wrapper } = JSON.parse(w.read(join(w.state, "jobs", job_id, "job.json")));
    process.kill(Number.parseInt(wrapper, 10), "SIGKILL");
    expect((await read(job_id, { wait: 0.2 })).fields.status).toBe("running");
    expect((await agent.call("kill_background", { job_id })).fields.status).toBe("killed");
    expect(processesWith(sleep)).toEqual([]);
  });

  test("a job that prints without end is stopped at the log limit", async () => {
    const { w, start, read } = await setUp(mode, { config: { jobs: { max_log_mb: 2 } } });
    const id = await start("trap '' PIPE; while true; do yes; sleep 0.1; done");
    const reply = await read(id, { wait: 30, tail: 1 });
    expect(reply.fields).toMatchObject({ status: "killed", stopped: expect.stringContaining("2 MB") });
    expect(statSync(join(w.state, "jobs", id, "log")).size).toBe(2 * 1024 * 1024);
  });

  test("the next server lists, reads and kills the jobs of a killed one", async () => {
    const { w, agent, start } = await setUp(mode);
    const sleep = uniqueSleep();
    const [ending, lasting] = [await start(`${UNTIL_GO}; echo late > made; cat made; exit 7`), await start(sleep)];
    process.kill(agent.pid, "SIGKILL");
    const next = await w.connect();
    expect((await next.call("list_background")).bodies.jobs.match(/ running /g)).toHaveLength(2);
    w.write("go", "");
    const reply = await next.call("read_background", { job_id: ending, wait: 30 });
    expect(reply).toMatchObject({ fields: { status: "exited", exit_code: "7" }, bodies: { output: "late\n" } });
    expect(reply.fields.changed).toContain("A made");
    expect((await next.call("kill_background", { job_id: lasting })).fields.status).toBe("killed");
    expect(processesWith(sleep)).toEqual([]);
  });
});

describeUnless(noSandbox, "jobs", () => {
  test("the broker holds a job to its timeout once the server and the first broker are killed", async () => {
    const { w, agent, run } = await setUp("restricted", { config: { call_timeout_seconds: 3 } });
    const sleep = uniqueSleep();
    const { job_id } = (await run(`touch made; ${sleep}`, { timeout: 6 })).fields;
    await eventually(() => w.brokers()).toHaveLength(1);
    for (const pid of [agent.pid, ...w.brokers()]) process.kill(pid, "SIGKILL");
    await eventually(() => identify(agent.pid)).toBeUndefined();
    await w.cli(["jobs"]);
    await eventually(() => existsSync(join(w.state, "jobs", job_id, "end.json"))).toBe(true);
    expect(processesWith(sleep)).toEqual([]);
    const shown = JSON.parse((await w.cli(["jobs", job_id, "--json"])).stdout);
    expect(shown).toMatchObject({ status: "killed", stopped: "timeout", changed: "A made" });
  });

  test("tail, cursor and paging give every line once", async () => {
    const { start, read } = await setUp("restricted");
    const id = await start("seq 1 20000");
    expect((await read(id, { wait: 30, tail: 2 })).bodies.output).toBe("19999\n20000\n");
    expect((await read(id)).bodies.output.split("\n")).toHaveLength(101);
    let page = await read(id, { tail: 0 });
    let all = page.bodies.output;
    while (page.fields.more) {
      page = await read(id, { cursor: Number(page.fields.cursor) });
      all += page.bodies.output;
    }
    expect(all).toBe(Array.from({ length: 20_000 }, (_, n) => `${n + 1}\n`).join(""));
    expect((await read(id, { cursor: 1e9 })).code).toBe("INVALID_ARGUMENT");
  });

  test("wait_for sees through colours, starts at the cursor, and gives up when the job ends", async () => {
    const { w, start, read } = await setUp("restricted");
    const id = await start(String.raw`printf 'ready \033[1m1\033[0m\n'; ${UNTIL_GO}; echo ready 2`);
    const first = await read(id, { wait_for: "^ready \\d$" });
    expect(first.fields).toMatchObject({ status: "running", matched: "ready 1" });
    const cursor = Number(first.fields.cursor);
    expect((await read(id, { wait_for: "ready", cursor, wait: 0.1 })).fields).toHaveProperty("not_matched");
    w.write("go", "");
    expect((await read(id, { wait_for: "ready", cursor })).bodies.output).toBe("ready 2\n");
    const never = await read(id, { wait_for: "never" });
    expect(never.fields).toMatchObject({ status: "exited", not_matched: expect.any(String) });
  });

  test("no wait_for hangs the server", async () => {
    const { start, read } = await setUp("restricted");
    const id = await start(`echo ${"a".repeat(5000)}!`);
    expect((await read(id, { wait_for: "^(a+)+$" })).fields).toHaveProperty("not_matched");
    expect((await read(id, { wait_for: "total(" })).text).toMatch(/^INVALID_ARGUMENT: .*missing closing \)/);
    expect((await read(id, { wait_for: ".{1000}".repeat(50) })).text).toMatch(/too complex/);
  });

  test("handrail jobs lists, shows and kills, and prints no control character", async () => {
    const { w, run, start, read } = await setUp("restricted");
    expect((await w.cli(["jobs"])).stdout).toBe("No jobs.\n");
    await run("echo quick");
    const id = await start(`echo hello; ${uniqueSleep()} # \x1b[2J`);
    await read(id, { wait_for: "hello" });
    expect((await w.cli(["jobs"])).stdout).toMatch(new RegExp(`^${id}  running .* echo hello; .*u\\{1b\\}\\[2J\n$`));
    expect((await w.cli(["jobs", "--all"])).stdout).toContain("echo quick");
    expect((await w.cli(["jobs", id])).stdout).toMatch(/\n\nhello\n$/);
    expect((await w.cli(["jobs", id, "--kill"])).stdout).toContain("killed (SIGTERM)");
    expect((await w.cli(["jobs", "../x"])).code).not.toBe(0);
  });

  test("old logs are pruned by count, age and size, and a running job never is", async () => {
    const { w, run, start } = await setUp("restricted", { config: { jobs: { keep_count: 5, keep_total_mb: 1 } } });
    const running = await start(uniqueSleep());
    const old = (id: string, daysAgo: number, bytes = 0) => {
      // Made elsewhere, or a prune that is under way would take it for the newest job.
      const draft = join(w.state, id);
      w.write(join(draft, "log"), "x".repeat(bytes));
      const time = new Date(Date.now() - daysAgo * 86_400_000);
      utimesSync(draft, time, time);
      renameSync(draft, join(w.state, "jobs", id));
    };
    const kept = () => readdirSync(join(w.state, "jobs")).filter((id) => id.startsWith("00"));
    old("00recent0", 1);
    old("00expired", 8);
    await run("echo");
    await eventually(kept).toEqual(["00recent0"]);
    old("00large00", 2, 2_000_000);
    await run("echo");
    await eventually(kept).toEqual(["00recent0"]);
    for (let n = 0; n < 3; n++) await run("echo");
    await eventually(kept).toEqual([]);
    expect(readFileSync(join(w.state, "jobs", running, "job.json"), "utf8")).toContain("sleep");
  });
});

test("a process that reuses a job's pid is never signalled, and a damaged record hides no other job", async () => {
  const { w, agent } = await setUp("full_auto");
  const bystander = spawn("sleep", ["99"], { detached: true });
  onTestFinished(() => void bystander.kill());
  const earlier = `${bystander.pid}-1.00000000`;
  const job = { command: "x", cwd: "/", startedAt: Date.now(), sandboxed: false, readOnly: false, terminal: false };
  const rest = { watcher: earlier, wrapper: earlier, maxLogBytes: 1024, oversight: {} };
  mkdirSync(join(w.state, "jobs"), { recursive: true });
  for (const [id, init] of [["000000001"], ["000000002", earlier]]) {
    w.write(join(w.state, "jobs", id, "job.json"), JSON.stringify({ id, ...job, ...rest, init }));
    w.write(join(w.state, "job-index/background", id), "");
    expect((await agent.call("kill_background", { job_id: id })).fields).toHaveProperty("exit_unknown");
  }
  expect(identify(bystander.pid as number)).toBeDefined();
  w.write(join(w.state, "jobs/000000001/job.json"), "{");
  expect((await agent.call("list_background")).fields.count).toBe("1");
  expect((await agent.call("read_background", { job_id: "000000001" })).text).toMatch(/job\.json is damaged/);
});
