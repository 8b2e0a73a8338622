import { linkSync, mkdirSync, truncateSync } from "node:fs";
import { expect, test } from "vitest";
import { world } from "../support/world.ts";

test.each(["rm -r tree", "rm -r tree/*/*"])("other calls are answered while `%s` is judged", async (command) => {
  const w = world({ files: { "small.txt": "text\n" }, config: { undo: { max_file_mb: 1 } } });
  for (let folder = 0; folder < 100; folder++) {
    const first = w.write(`tree/${folder}/0`, "");
    for (let file = 1; file < 300; file++) linkSync(first, `${w.workspace}/tree/${folder}/${file}`);
  }
  // The walk takes names from the end, so it comes to this one last.
  mkdirSync(`${w.workspace}/tree/-`);
  truncateSync(w.write("tree/-/large", ""), 2 << 20);
  const agent = await w.connect();
  await agent.call("run_command", { command: "ls" });

  let judged = false;
  const began = performance.now();
  const removal = agent.call("run_command", { command }).finally(() => (judged = true));
  let longest = 0;
  while (!judged) {
    const sent = performance.now();
    expect((await agent.call("read_file", { path: "small.txt" })).bodies.content).toBe("text\n");
    longest = Math.max(longest, performance.now() - sent);
  }
  expect(longest).toBeLessThan((performance.now() - began) / 2);
  expect((await removal).text).toMatch(/^APPROVAL_PENDING.*large is 2.* over undo\.max_file_mb/);
  expect((await w.cli(["check", command])).stdout).toMatch(/^ask\n.*over undo\.max_file_mb/);
});
