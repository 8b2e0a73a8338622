import { expect, test } from "vitest";
import { world } from "../support/world.ts";
import { listAndWarmUp } from "./support.ts";

test("the folder that the client starts in is the workspace, unless it is home or /", async () => {
  const w = world();
  const workspacesFrom = async (cwd: string, args: string[] = []) =>
    (await (await w.connect({ args, cwd })).call("get_whitelist")).fields.workspaces;
  expect(await workspacesFrom(w.workspace)).toBe(w.workspace);
  for (const cwd of [w.home, w.root, "/", "/usr/bin"]) expect(await workspacesFrom(cwd)).toBeUndefined();
  expect(await workspacesFrom(w.workspace, ["--default-cwd", "~"])).toBeUndefined();
  expect(await workspacesFrom("/", ["--default-cwd", "~/project"])).toBe(w.workspace);
  expect(await workspacesFrom("/", ["--workspace", "${workspaceFolder}"])).toBeUndefined();
});

test.each([
  [["--workspace", "/no/such/folder"], "There is no folder at /no/such/folder"],
  [["--mode", "yolo"], "whitelist, restricted, full_auto"],
  [["--tools", "shell,file"], "Expected some of shell, files"],
  [["--mod", "whitelist"], "unknown option"],
])("a mistyped flag stops the server: %j", async (args, message) => {
  expect(await world().cli(args)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});

test("a workspace that is configured before the first call is where relative paths start", async () => {
  const w = world({ files: { "a.txt": "found\n" } });
  const agent = await w.connect({ args: [], cwd: "/" });
  await listAndWarmUp(w, agent);
  w.write(w.configFile, JSON.stringify({ workspaces: [w.workspace] }));
  expect((await agent.call("read_file", { path: "a.txt" })).text).toContain("found");
});
