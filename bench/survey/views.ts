import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { program } from "../../test/support/world.ts";
import { assertSays, timed } from "../timing.ts";
import type { Case, Site } from "./site.ts";
import { whilePending } from "./tools.ts";

const limit = 50;

interface Dashboard {
  origin: string;
  token: string;
  close(): Promise<unknown>;
}

const dashboards = new WeakMap<Site, Dashboard>();

async function post(origin: string, path: string, secret: string, body: object): Promise<string> {
  const headers = { origin, authorization: `Bearer ${secret}` };
  const response = await fetch(origin + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
  return response.text();
}

/** Signs in as the page does, with the code in the printed address. */
async function openDashboard({ world, defer }: Site): Promise<Dashboard> {
  const child = spawn(process.execPath, [program, "dashboard", "--no-open"], { env: world.env, cwd: world.workspace });
  const exited = once(child, "exit");
  const close = (): Promise<unknown> => {
    child.kill();
    return exited;
  };
  defer(close);
  const [line] = await Promise.race([once(createInterface(child.stdout), "line"), exited]);
  const [, origin, code] = /(http:\S+)\/#code=(\w+)/.exec(line) ?? [];
  if (!origin || !code) throw new Error(`The dashboard printed no address, but: ${line}`);
  return { origin, token: JSON.parse(await post(origin, "/session", code, {})).token, close };
}

/** The request behind a view. Drawing it is the browser's time, and not counted. */
async function timedView(site: Site, method: string, input: object, holds: string): Promise<number> {
  const dashboard = dashboards.get(site) ?? (await openDashboard(site));
  dashboards.set(site, dashboard);
  return timed(
    () => post(dashboard.origin, `/api/${method}`, dashboard.token, input),
    (text) => assertSays({ text, code: undefined }, holds),
  );
}

export const viewCases: Record<string, Case> = {
  "handrail dashboard, until signed in": (site) =>
    timed(
      () => openDashboard(site),
      ({ close }) => close(),
    ),
  Status: (site) => whilePending(site, (id) => timedView(site, "status", { seen: "" }, id)),
  "One approval": (site) => whilePending(site, (id) => timedView(site, "approval", { id }, "echo approved")),
  Jobs: (site) => timedView(site, "jobs", { limit, all: false }, site.job),
  "All jobs": (site) => timedView(site, "jobs", { limit, all: true }, site.job),
  async "All jobs, after a new one"(site: Site, round: number): Promise<number> {
    const word = site.inputs.word(`new job ${round}`);
    assertSays(await site.call("run_command", { command: `echo ${word}` }), word);
    return timedView(site, "jobs", { limit, all: true }, word);
  },
  "One job": (site) => timedView(site, "job", { id: site.job }, `\\n${100 * site.scale}`),
  Timeline: (site) => timedView(site, "timeline", { limit, search: "" }, "deny_command"),
  Changes: (site) => timedView(site, "changes", { limit }, "old.js"),
  "One change": (site) => timedView(site, "change", { id: Number(site.change) }, `new${10 * site.scale}.txt`),
  "One diff": (site) =>
    timedView(site, "diff", { id: Number(site.change), path: join(site.world.workspace, "new1.txt") }, "+9"),
  "An undo's preview": (site) => timedView(site, "previewUndo", { id: Number(site.change), force: false }, "new1.txt"),
  Policy: (site) => timedView(site, "policy", {}, "restricted"),
};
