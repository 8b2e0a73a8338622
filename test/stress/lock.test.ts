import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { withLock } from "../../src/state/lock.ts";
import { thisProcess } from "../../src/state/process.ts";
import { world } from "../support/world.ts";

test("a process that always has another call waiting does not starve the others", async () => {
  const busy = `
    import { withLock } from "./src/state/lock.ts";
    const again = () => withLock("wanted", () => new Promise((done) => setTimeout(done, 20))).then(again);
    again(); again(); again();
    console.log("holding");`;
  const child = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", busy]);
  onTestFinished(() => void child.kill("SIGKILL"));
  await once(child.stdout, "data");
  for (let turn = 0; turn < 20; turn++) expect(await withLock("wanted", () => turn, 5000)).toBe(turn);
});

test("processes that have ended leave no trace among the locks", async () => {
  const w = world();
  for (const content of ["a", "b", "c"]) await w.cli(["call", "write_file", JSON.stringify({ path: "x", content })]);
  expect(w.read("x")).toBe("c");
  expect(readdirSync(`${w.state}/locks`)).toHaveLength(1);
});

test("a job's output can be read while another process is slow to close the job", async () => {
  const w = world();
  const { call } = await w.connect();
  const command = "touch made; until test -e go; do sleep 0.05; done; echo over";
  const { job_id } = (await call("run_background", { command })).fields;
  const lock = `${w.state}/locks/${createHash("sha1").update(`job ${job_id}`).digest("hex")}`;
  await vi.waitFor(() => symlinkSync(thisProcess(), lock));
  w.write("go", "");
  await vi.waitUntil(() => existsSync(`${w.state}/jobs/${job_id}/exit`), 30_000);
  const reply = await call("read_background", { job_id, wait: 1 });
  expect(reply.bodies.output).toContain("over");
  rmSync(lock);
  expect((await call("read_background", { job_id, wait: 30 })).fields.status).toBe("exited");
});
