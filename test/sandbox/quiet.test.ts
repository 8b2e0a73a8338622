import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { chromiumFlags } from "../support/browser.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";

describeUnless(missing("bwrap", "npm"), "npm in the sandbox", () => {
  test("does not warn of Handrail's own variables", async () => {
    const agent = await world().connect();
    const reply = await agent.call("run_command", { command: "npm init -y" });
    expect([reply.fields.changed, reply.bodies.stderr]).toEqual(["A package.json", undefined]);
  });
});

describeUnless(missing("bwrap", "chromium"), "Chromium in the sandbox", () => {
  test("takes a screenshot with no profile folder named", async () => {
    const w = world({ files: { "a.html": "<h1>hi" } });
    const flags = chromiumFlags("").filter((flag) => !flag.startsWith("--user-data-dir"));
    const args = [...flags, "--no-sandbox", "--headless", "--screenshot=a.png", "a.html"];
    const reply = await (await w.connect()).call("execute_command", { command: "chromium", args });
    expect(existsSync(`${w.workspace}/a.png`), reply.text).toBe(true);
  });
});
