import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { freePort } from "../support/ports.ts";
import { inBothPlaces, isOpen, setUp } from "./support.ts";

const files = {
  ".npmrc": "update-notifier=false\n",
  "package.json": JSON.stringify({ scripts: { test: "node --test", dev: "node server.js" } }),
  "src/total.js": "exports.total = (prices) => prices.reduce((sum, price) => sum - price, 0);\n",
  "total.test.js": `require("node:test")("adds", () => require("node:assert").equal(require("./src/total").total([1, 2]), 3));`,
  "server.js": `require("node:http")
    .createServer((_request, response) => response.end("total " + require("./src/total").total([20, 22])))
    .listen(process.env.PORT, "127.0.0.1", () => console.log("listening"));`,
};

describeUnless(missing("git", "curl"), "an agent fixes a bug and runs a dev server", () => {
  inBothPlaces((mode) => {
    test("with no prompt", async () => {
      const { w, agent, run, start, read } = await setUp(mode, { files }, { human: () => "once" });
      const commit = "git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm start";
      execFileSync("sh", ["-c", commit], { cwd: w.workspace, env: w.env });

      expect((await run("npm test")).fields.exit_code).toBe("1");
      expect((await agent.call("search_files", { pattern: "exports\\.total" })).text).toContain("src/total.js");
      expect((await agent.call("read_file", { path: "src/total.js" })).text).toContain("sum - price");
      const edits = [{ old_text: "sum - price", new_text: "sum + price" }];
      expect((await agent.call("edit_file", { path: "src/total.js", edits })).code).toBeUndefined();
      expect((await run("npm test")).fields.exit_code).toBe("0");
      expect((await run("git status --short")).bodies.stdout).toBe(" M src/total.js\n");

      const port = await freePort();
      const job_id = await start("npm run dev", { env: { PORT: String(port) } });
      const ready = await read(job_id, { wait_port: port, wait_for: "listening" });
      expect(ready.fields).toMatchObject({ status: "running", port: `${port} is open`, matched: "listening" });
      expect((await run(`curl -s http://127.0.0.1:${port}/`)).bodies.stdout).toBe("total 42");
      expect(await (await fetch(`http://127.0.0.1:${port}/`)).text()).toBe("total 42");

      expect((await agent.call("kill_background", { job_id })).fields.status).toBe("killed");
      expect(await isOpen(port)).toBe(false);
      // On macOS, listening is a grant.
      if (process.platform === "linux") expect(agent.prompts).toEqual([]);
    });
  });
});
