import { spawn } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { type Browser, type BrowserContextOptions, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import { findProgram } from "../../src/state/programs.ts";
import { chromiumFlags } from "../support/browser.ts";
import { program, type World } from "../support/world.ts";

const ACTIONS = /\/api\/(answer|undo|kill|stop|revoke\w+)$/;

/** Playwright matches a string in any case, and would find "Undone." in a heading's "can itself be undone." */
const withCase = (text: string | RegExp) =>
  typeof text === "string" ? new RegExp(text.replace(/[^\w ]/g, "\\$&")) : text;

export const eventually = <T>(read: () => T) => expect.poll(read, { timeout: 20_000 });

/** Runs `handrail dashboard` until the test ends. */
export async function startDashboard(w: World, { args = ["--no-open"], env = {} } = {}) {
  const child = spawn(process.execPath, [program, "dashboard", ...args], { env: { ...w.env, ...env }, detached: true });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));

  async function end() {
    // As an ordinary user, the dashboard is this process's child.
    if (child.pid && child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
    await exited;
  }
  onTestFinished(end);

  const addresses = () => output.match(/http:\S+(?=\n)/g) ?? [];
  await vi.waitFor(() => expect(addresses(), output).not.toEqual([]), 20_000);
  return { pid: child.pid as number, origin: new URL(addresses()[0]).origin, addresses, output: () => output, end };
}

export function send(url: string, headers: Record<string, string>, body?: string) {
  return new Promise<{ status?: number; headers: object; text: string }>((done, fail) => {
    request(url, { method: body === undefined ? "GET" : "POST", headers }, async (response) => {
      done({ status: response.statusCode, headers: response.headers, text: (await response.toArray()).join("") });
    })
      .on("error", fail)
      .end(body);
  });
}

export function trade(address: string, headers = {}) {
  const { origin, hash } = new URL(address);
  return send(`${origin}/session`, { origin, authorization: `Bearer ${hash.replace("#code=", "")}`, ...headers }, "");
}

/** Calls the dashboard as the page that opened `address` would. */
export async function signIn(address: string, browser = {}) {
  const { origin } = new URL(address);
  const { token } = JSON.parse((await trade(address, browser)).text);
  const call = (name: string, body: string, headers = {}) =>
    send(`${origin}/api/${name}`, { origin, authorization: `Bearer ${token}`, ...headers }, body);
  return { token, call };
}

/** One Chromium for the suite. Gives a function that opens a world's dashboard, and fails the test on a page error. */
export function withBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const args = chromiumFlags("").filter((flag) => !/^--(user-data-dir|force-renderer)/.test(flag));
    browser = await chromium.launch({ executablePath: findProgram("chromium"), args });
  }, 60_000);
  afterAll(() => browser.close());

  return async (w: World, options: BrowserContextOptions = {}) => {
    const dashboard = await startDashboard(w);
    const context = await browser.newContext(options);
    const page = await context.newPage();
    // So a test that does not wait for what it pressed fails every time, and not only on a busy machine.
    await page.route(ACTIONS, (route) => sleep(200).then(() => route.continue()));
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && errors.push(message.text()));
    onTestFinished(async () => {
      await context.close();
      expect(errors).toEqual([]);
    });
    await page.goto(dashboard.addresses()[0]);
    await page.getByRole("heading", { name: "Approvals" }).waitFor();
    return {
      ...dashboard,
      page,
      button: (name: string) => page.getByRole("button", { name, exact: true }),
      go: (view: string) => page.getByRole("navigation").getByRole("link", { name: view }).click(),
      see: (text: string | RegExp) => page.getByText(withCase(text)).first().waitFor(),
    };
  };
}
