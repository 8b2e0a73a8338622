import { expect, test } from "vitest";
import { signIn, startDashboard, withBrowser } from "../dashboard/support.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";

async function setUp() {
  const w = world({ config: { default_mode: "full_auto" } });
  const [agent, dashboard] = await Promise.all([w.connect(), startDashboard(w)]);
  const { call } = await signIn(dashboard.addresses()[0]);
  const ask = async (method: string, input: object) => JSON.parse((await call(method, JSON.stringify(input))).text);
  return { agent, call, ask };
}

test("a request may take 32 KB, and ask for 2,000 rows", async () => {
  const { call } = await setUp();
  const status = async (limit: number, bytes = 0) => (await call("changes", `{"limit":${limit}}`.padEnd(bytes))).status;
  expect([await status(1, 32_768), await status(1, 32_769)]).toEqual([200, 413]);
  expect([await status(2000), await status(2001)]).toEqual([200, 400]);
});

test.each([
  [2000, "seq"],
  [256 * 1024, "head -c"],
])("a job's output is whole up to %d from %s", async (most, program) => {
  const { agent, ask } = await setUp();
  for (const size of [most, most + 1]) {
    const command = `${program} ${size}${program === "seq" ? "" : " /dev/zero"}`;
    const { job_id } = (await agent.call("run_background", { command })).fields;
    await agent.call("read_background", { job_id, wait: 40 });
    expect((await ask("job", { id: job_id })).cut).toBe(size > most);
  }
});

test("a change set shows 2,000 files", async () => {
  const { agent, ask } = await setUp();
  for (const size of [2000, 2001]) {
    const { change_id } = (await agent.call("run_command", { command: `touch ${size}-{1..${size}}` })).fields;
    const { files, moreFiles } = await ask("change", { id: Number(change_id) });
    expect([files.length, moreFiles]).toEqual([2000, size > 2000]);
  }
});

describeUnless(missing("chromium"), "in a browser", () => {
  const open = withBrowser();

  test.each([
    [3000, 3000],
    [3001, 0],
  ])("a diff of %d lines has %d coloured rows", async (lines, rows) => {
    const w = world();
    await (await w.connect()).call("write_file", { path: "a", content: "added\n".repeat(lines - 1) });
    const { page, go, see } = await open(w);
    await go("Changes");
    await see("+added");
    expect(await page.locator(".diff .line").count()).toBe(rows);
  });
});
