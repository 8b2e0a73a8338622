import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";

describeUnless(missing("ps"), "a shell as on macOS", () => {
  test("gets a long command whole, through its socket", () => {
    const w = world();
    const script = `
      import { readFileSync } from "node:fs";
      Object.defineProperty(process, "platform", { value: "darwin" });
      const { startShell } = await import("./src/shell/waiting-shell.ts");
      const shell = await startShell({ prefix: [], env: process.env }, { split: false, maxLogBytes: 1e6 });
      const alive = setInterval(() => {}, 1000);
      shell.load(process.argv[1], readFileSync(0, "utf8"));
      shell.run();
      console.log(await shell.exited);
      shell.discard();
      clearInterval(alive);`;
    const body = "naïve 数 $HOME\n".repeat(30_000);
    const args = ["--import", "tsx", "--input-type=module", "-e", script, w.workspace];
    const input = `cat > out <<'END'\n${body}END\nexit 3`;
    expect(execFileSync(process.execPath, args, { env: w.env, input, encoding: "utf8" })).toBe("3\n");
    expect(w.read("out")).toBe(body);
  });
});
