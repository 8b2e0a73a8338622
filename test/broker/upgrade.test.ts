import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { isAlive } from "../../src/state/process.ts";
import { eventually, noSandbox, processesWith, setUp, uniqueSleep } from "../shell/support.ts";
import { describeUnless } from "../support/needs.ts";
import { freePort } from "../support/ports.ts";
import type { World } from "../support/world.ts";
import { BASH, openIn, READY } from "../terminal/support.ts";

const OLD_BUILD = "0ldbu1ld";

/** A server of another install, which differs from this build only in its id. */
async function connectOld(w: World) {
  const dist = join(w.root, "old/dist");
  cpSync("dist", dist, { recursive: true });
  symlinkSync(resolve("node_modules"), join(dist, "../node_modules"));
  const code = readFileSync(join(dist, "main.entry.cjs"), "latin1");
  const [, id] = /buildId\s*=\s*"(\w{8})"/.exec(code) ?? [];
  expect(id).toBeDefined();
  writeFileSync(join(dist, "main.entry.cjs"), code.replaceAll(id, OLD_BUILD), "latin1");
  // The cached code holds the id too.
  writeFileSync(join(dist, "main.entry.cache"), "");
  return w.connect({ program: join(dist, "handrail.cjs") });
}

function brokersOf(w: World) {
  const folder = join(w.state, "brokers");
  const builds = readdirSync(folder).flatMap((name) => (isAlive(name) ? [w.read(join(folder, name)).trim()] : []));
  return builds.map((build) => (build === OLD_BUILD ? "old" : "new")).sort();
}

describeUnless(noSandbox, "after an upgrade", () => {
  test("the old broker's terminal is read and killed, and typing into it gets an honest error", async () => {
    const { w, agent, read } = await setUp("restricted");
    const old = await connectOld(w);
    const { job_id, enter } = await openIn(old, BASH, READY);
    const sleep = uniqueSleep();
    await enter(`echo kept > made.txt; echo $((6 * 7)); ${sleep}`, "42");
    await old.close();

    expect((await agent.call("list_background")).bodies.jobs).toContain(`${job_id}  running`);
    expect(await read(job_id, { wait_for: "^42" })).toMatchObject({ fields: { status: "running", matched: "42" } });
    expect((await read(job_id)).bodies.output).toContain("\n42\n");
    const typed = await agent.call("send_input", { job_id, keys: ["ctrl+c"] });
    expect(typed.text).toMatch(/^CONFLICT: .* belongs to another version of Handrail/);
    expect(brokersOf(w)).toEqual(["new", "old"]);
    expect(processesWith(sleep)).not.toEqual([]);

    const killed = await agent.call("kill_background", { job_id });
    expect(killed.fields).toMatchObject({ status: "killed", changed: "A made.txt" });
    expect(killed.fields).not.toHaveProperty("hung_up");
    expect(processesWith(sleep)).toEqual([]);
    expect((await read(job_id)).bodies.screen).toContain("\n42");
  });

  test("the old broker's dev server stays published, and is seen to listen", async () => {
    const { w, agent, read, run } = await setUp("restricted");
    const old = await connectOld(w);
    const wait_port = await freePort();
    const command = `node -e 'http.createServer((_, reply) => reply.end("served")).listen(${wait_port})'`;
    const { job_id } = (await old.call("run_background", { command })).fields;
    await old.call("read_background", { job_id, wait_port });
    await old.close();
    await run("touch made.txt");
    expect(await (await fetch(`http://127.0.0.1:${wait_port}`)).text()).toBe("served");
    expect((await read(job_id, { wait_port, wait: 2 })).fields).toMatchObject({
      port: `${wait_port} is open`,
      port_note: expect.stringContaining("new commands cannot reach it"),
    });
    await agent.call("kill_background", { job_id });
    expect((await read(job_id, { wait_port, wait: 0 })).fields.port).toBe(`${wait_port} is not open`);
  });

  test("the old broker finishes its jobs and then goes, although the new build's go on", async () => {
    const { w, start, read } = await setUp("restricted");
    const old = await connectOld(w);
    const command = "until [ -e go ]; do sleep 0.05; done; touch done";
    const { job_id } = (await old.call("run_background", { command })).fields;
    await old.close();
    const going = await start(uniqueSleep());
    await eventually(() => brokersOf(w)).toEqual(["new", "old"]);

    w.write("go", "");
    await eventually(() => readdirSync(join(w.state, "job-index/open"))).not.toContain(job_id);
    expect((await read(job_id)).fields).toMatchObject({ exit_code: "0", changed: expect.stringContaining("A done") });
    await expect.poll(() => brokersOf(w), { timeout: 60_000, interval: 250 }).toEqual(["new"]);
    expect((await read(going)).fields.status).toBe("running");
  }, 120_000);
});
