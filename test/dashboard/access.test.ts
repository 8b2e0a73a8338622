import { readdirSync, readFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { Access } from "../../src/dashboard/access.ts";
import { api } from "../../src/dashboard/api/index.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";
import { eventually, send, signIn, startDashboard, trade, withBrowser } from "./support.ts";

test("every method needs the token, the dashboard's own Host and its own Origin", async () => {
  const w = world();
  const { origin, addresses } = await startDashboard(w);
  const { token, call } = await signIn(addresses()[0]);
  const { port, hash } = new URL(addresses()[0]);
  const refused: [Record<string, string>, number][] = [
    [{ authorization: "" }, 401],
    [{ authorization: `Bearer ${hash.slice(6)}` }, 401],
    [{ authorization: "", cookie: `token=${token}` }, 401],
    [{ host: `rebound.example:${port}` }, 403],
    [{ host: `localhost:${port}` }, 403],
    [{ origin: "http://127.0.0.1:3000" }, 403],
    [{ origin: "null" }, 403],
    [{ origin: "" }, 403],
  ];
  for (const name of Object.keys(api)) {
    for (const [headers, status] of refused) expect((await call(name, "{}", headers)).status, name).toBe(status);
    expect((await send(`${origin}/api/${name}`, { origin, authorization: `Bearer ${token}` })).status).toBe(404);
  }
  expect((await send(`${origin}/`, { host: `rebound.example:${port}` })).status).toBe(403);
  expect(JSON.parse((await call("status", '{"seen":""}')).text)).not.toHaveProperty("stopped");

  const page = await send(`${origin}/`, {});
  expect(page.text).toContain("<title>Handrail dashboard</title>");
  expect(page.headers["content-security-policy"]).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  );
  expect(JSON.stringify(page.headers)).not.toMatch(/unsafe|cookie|access-control/);
});

test("bad requests get a clear error, and no method loosens a rule", async () => {
  const w = world({ config: { rules: [{ command: "terraform", level: "forbidden" }] } });
  const before = w.read(w.configFile);
  const { call } = await signIn((await startDashboard(w)).addresses()[0]);
  expect((await call("timeline", JSON.stringify({ search: "x".repeat(40_000) }))).status).toBe(413);
  expect((await call("stop", "{}", { "transfer-encoding": "chunked" })).status).toBe(413);
  expect((await call("constructor", "{}")).status).toBe(404);
  expect((await call("stop", "{")).text).toContain("INVALID_ARGUMENT");
  expect((await call("jobs", '{"all":true,"limit":1000000}')).text).toContain("limit");
  expect((await call("job", '{"id":"../../x"}')).text).toContain("not a job id");
  expect((await call("answer", '{"id":"resume","choice":"once"}')).text).toContain("NOT_FOUND");
  for (const command of ["terraform", "sudo"])
    expect((await call("revokeRule", JSON.stringify({ command }))).text).toContain("CONFLICT");
  expect(w.read(w.configFile)).toBe(before);
});

test("an opener's code expires, and replaying it then harms no tab", () => {
  const access = new Access();
  const [used, unused] = [access.openerCode(), access.openerCode()];
  const token = access.trade(used);
  vi.setSystemTime(Date.now() + 121_000);
  const seen = [access.trade(used), access.trade(unused), access.admits(token)];
  vi.useRealTimers();
  expect(seen).toEqual([undefined, undefined, true]);
});

test.skipIf(process.platform !== "linux")("it listens on loopback alone, and says when it has no browser", async () => {
  const { origin, output } = await startDashboard(world(), { args: [] });
  await eventually(output).toContain("No browser could be opened");
  const port = Number(new URL(origin).port).toString(16).toUpperCase().padStart(4, "0");
  const listening = new RegExp(`(\\w+):${port} 0+:0000 0A`);
  expect(listening.exec(readFileSync("/proc/net/tcp", "utf8"))?.[1]).toBe("0100007F");
});

describeUnless(missing("xdg-open"), "the opener", () => {
  test("is not taken from PATH, and its code is worthless to whoever reads it from argv", async () => {
    const w = world();
    w.write("bin/xdg-open", `#!/bin/sh\necho planted > ${w.workspace}/opened\n`, 0o755);
    const BROWSER = w.write("browser", `#!/bin/sh\necho "$1" > ${w.workspace}/opened\n`, 0o755);
    const env = { BROWSER, PATH: `${w.workspace}/bin:${w.env.PATH}` };
    const { origin, addresses } = await startDashboard(w, { args: [], env });
    await eventually(() => w.read("opened")).toContain(`${origin}/#code=`);
    const opened = w.read("opened").trim();
    expect(addresses()).not.toContain(opened);

    const { call } = await signIn(opened);
    expect((await call("policy", "{}")).status).toBe(200);
    expect((await trade(opened)).status).toBe(401);
    expect((await call("policy", "{}")).status).toBe(401);
  });
});

describeUnless(missing("chromium", "bwrap", "curl"), "the token", () => {
  const open = withBrowser();

  test("stays in its tab: an address works once, and the next is printed", async () => {
    const w = world();
    const { page, addresses, output } = await open(w);
    const token = await page.evaluate(() => sessionStorage.getItem("token"));
    const files = readdirSync(w.root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
    const written = files.map(({ parentPath, name }) => readFileSync(`${parentPath}/${name}`, "latin1"));
    expect([page.url(), output(), ...written].join()).not.toContain(token);
    expect(page.url()).not.toContain("code");
    expect(await page.context().cookies()).toEqual([]);

    const second = await page.context().newPage();
    await second.goto(addresses()[0]);
    await second.getByText("This tab is not signed in").waitFor();
    await second.goto(addresses()[1]);
    await second.getByText("Nothing waits for you").waitFor();
  });

  test.skipIf(process.platform !== "linux")(
    "is needed even by a command that was granted the port, which no other can reach",
    async () => {
      const w = world();
      const { origin } = await startDashboard(w);
      const curl = `curl -sS -m 5 -o /dev/null -w 'got %{http_code}' -H 'Origin: ${origin}' -d '{}' ${origin}/api/stop`;
      // In a script, the gate does not see the address, so only the sandbox stands in the way.
      w.write("reach.sh", curl);
      const agent = await w.connect({ human: (prompt) => (prompt.includes("request_access") ? "once" : "deny") });
      expect((await agent.call("run_command", { command: "sh reach.sh" })).text).toContain("got 000");
      await agent.call("request_access", { host: `localhost:${new URL(origin).port}`, reason: "a test" });
      expect((await agent.call("run_command", { command: "sh reach.sh" })).text).toContain("got 401");
    },
  );
});
