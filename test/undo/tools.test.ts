import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { world } from "../support/world.ts";
import { expectSound, gitIdentity, sh, treeOf } from "./tree.ts";

const fullAuto = (workspace: string) => ["--workspace", workspace, "--mode", "full_auto"];

describe("undo_changes", () => {
  test("steps back through commands, edits and writes, with the folders that a write made", async () => {
    const { connect, workspace } = world({ files: { "src/sum.js": "a - b\n", ".env": "KEY=1\n" } });
    const agent = await connect();
    const calls: [string, Record<string, unknown>, string][] = [
      ["write_file", { path: "out/deep/report.txt", content: "x" }, "A out/deep/report.txt"],
      ["edit_file", { path: "src/sum.js", edits: [{ old_text: "-", new_text: "+" }] }, "M src/sum.js"],
      ["run_command", { command: "rm .env; echo more >> src/sum.js" }, "D .env, M src/sum.js"],
    ];
    const trees = [];
    for (const [tool, args, changed] of calls) {
      trees.unshift(treeOf(workspace));
      expect((await agent.call(tool, args)).fields).toMatchObject({ change_id: String(trees.length), changed });
    }
    for (const tree of trees) {
      expect((await agent.call("undo_changes")).code).toBeUndefined();
      expect(treeOf(workspace)).toEqual(tree);
    }
    expect((await agent.call("undo_changes")).code).toBe("NOT_FOUND");
    expect((await agent.call("list_changes")).bodies.changes).toMatch(/^3 .* run_command rm .env.*\[undone by 4\]$/m);
  });

  test.each(["agent", "human"])("the %s steps past a set of which nothing can be taken back", async (who) => {
    const { connect, cli, workspace, read } = world({
      files: { a: "1", "package.json": "{}", "node_modules/x/i.js": "" },
    });
    const agent = await connect();
    for (const command of ["echo 2 > a", "touch gone", "rm -r node_modules"])
      await agent.call("run_command", { command });
    sh(workspace, "rm gone");
    const back = async () => {
      if (who === "agent") return (await agent.call("undo_changes")).text;
      const { code, stdout } = await cli(["undo"]);
      return `${code} ${stdout}`;
    };
    expect(await back()).toMatch(/^not_undone: 3$|^1 Nothing of change 3 /m);
    expect(await back()).toMatch(/^undone: 2\nchanged: nothing$|^0 Nothing to undo of change 2 /m);
    expect(read("a")).toBe("2\n");
    await back();
    expect(read("a")).toBe("1");
    expect((await agent.call("list_changes")).bodies.changes.match(/undone by/g)).toHaveLength(1);
    expect((await cli(["undo", "--since", "1"])).stdout).toContain("node_modules (rebuildable)");
  });

  test("takes paths, refuses later work, and names bad input", async () => {
    const { connect, write, read } = world({ files: { a: "1", b: "1" } });
    const agent = await connect();
    await agent.call("run_command", { command: "echo 2 | tee a b" });
    write("b", "mine");
    expect((await agent.call("undo_changes")).text).toMatch(/^CONFLICT: Changed since: b\./);
    expect((await agent.call("undo_changes", { change_id: "1", paths: ["a"] })).fields.changed).toBe("M a");
    expect([read("a"), read("b")]).toEqual(["1", "mine"]);
    expect((await agent.call("undo_changes", { change_id: 1, paths: ["c"] })).code).toBe("NOT_FOUND");
    expect((await agent.call("undo_changes", { change_id: 99 })).code).toBe("NOT_FOUND");
    expect((await agent.call("undo_changes", { change_id: "../1" })).code).toBe("INVALID_ARGUMENT");
  });

  test("asks for a background job, whose set may hold the human's edits, and loses neither", async () => {
    const { connect, write, read, workspace } = world({ files: { notes: "old" } });
    let answer: "deny" | "once" = "deny";
    const agent = await connect({ human: () => answer });
    const { fields } = await agent.call("run_background", {
      command: "touch built; until [ -e go ]; do sleep 0.02; done",
    });
    write("notes", "mine");
    write("go", "");
    const ended = await agent.call("read_background", { job_id: fields.job_id, wait: 30 });
    expect(ended.fields.changed).toBe("A built, A go, M notes");
    expect((await agent.call("undo_changes")).code).toBe("DENIED");
    expect(agent.prompts[0]).toMatch(/your own edits[\s\S]*M notes/);
    answer = "once";
    const undone = await agent.call("undo_changes");
    expect(readdirSync(workspace)).toEqual(["notes"]);
    await agent.call("undo_changes", { change_id: undone.fields.change_id });
    expect(read("notes")).toBe("mine");
  });

  test("asks before it restores a protected file, and shows what it would hold", async () => {
    const { connect, read } = world({ files: { ".envrc": "export A=1\n" } });
    const agent = await connect({ human: () => "once" });
    await agent.call("write_file", { path: ".envrc", content: "export A=2\n" });
    const job = await agent.call("run_background", { command: "sleep 60" });
    await agent.call("undo_changes");
    await agent.call("kill_background", { job_id: job.fields.job_id });
    expect(agent.prompts[1]).toContain("+export A=1");
    expect(read(".envrc")).toBe("export A=1\n");
  });

  test("leaves another server's change alone by default, and asks outside its own folders", async () => {
    const { connect, write, home, read } = world();
    write("../other/secret", "their old text\n");
    const theirs = await connect({ args: ["--workspace", join(home, "other")] });
    await theirs.call("run_command", { command: "echo their new text > secret" });
    const agent = await connect();
    expect((await agent.call("undo_changes")).code).toBe("NOT_FOUND");
    expect((await agent.call("list_changes")).bodies.changes).toBe("none");
    for (const tool of ["list_changes", "undo_changes"]) {
      const reply = await agent.call(tool, { change_id: 1 });
      expect(reply.code).toBe("APPROVAL_PENDING");
      expect(reply.text).not.toContain("their");
    }
    expect((await agent.call("get_pending_commands")).text).not.toContain("their");
    expect(read("../other/secret")).toBe("their new text\n");
  });
});

test("list_changes shows a diff", async () => {
  const { connect } = world({ files: { a: "one\ntwo\n", run: "", photo: Buffer.from([0, 1]), old: "moved\n" } });
  const agent = await connect();
  await agent.call("run_command", { command: "echo three >> a; chmod 755 run; echo >> photo; mv old new" });
  const { bodies } = await agent.call("list_changes", { change_id: 1 });
  expect(bodies.changed).toBe("M a\nR old -> new\nM photo\nM run\n");
  expect(bodies.diff).toContain("--- a/a\n+++ b/a\n@@ -1,2 +1,3 @@\n one\n two\n+three\n");
  expect(bodies.diff).toContain("not shown: 2 B -> 3 B");
  expect(bodies.diff).toContain("-> 755");
  expect((await agent.call("list_changes", { change_id: 1, paths: ["run"] })).bodies.diff).not.toContain("three");
});

test.each(["restricted", "full_auto"])(
  "with home granted, %s copies no credential store and not its own state",
  async (mode) => {
    const { connect, write, home, state } = world();
    write("../.ssh/id_ed25519", "PRIVATE KEY");
    const agent = await connect({ args: ["--workspace", home, "--mode", mode] });
    expect((await agent.call("run_command", { command: "touch made" })).fields.changed).toBe("A made");
    expect(sh(state, "grep -rl 'PRIVATE KEY' undo || true")).toBe("");
  },
);

test("in full_auto a write outside the folders is covered, and a command there is said not to be", async () => {
  const { connect, workspace, home } = world();
  const agent = await connect({ args: fullAuto(workspace) });
  const ran = await agent.call("run_command", { command: "touch made", cwd: home });
  expect(ran.fields.change_id).toBeUndefined();
  expect(ran.fields.not_covered).toContain(home);
  await agent.call("write_file", { path: "~/new/f", content: "x" });
  await agent.call("undo_changes");
  expect(existsSync(join(home, "new"))).toBe(false);
});

test("a write to the private /tmp is no change set", async () => {
  const agent = await world().connect();
  const reply = await agent.call("write_file", { path: "/tmp/scratch.txt", content: "x" });
  expect([reply.code, reply.fields.change_id]).toEqual([undefined, undefined]);
});

test("deleting a file that is too large to copy asks first", async () => {
  const { connect, workspace } = world();
  sh(workspace, "dd if=/dev/zero of=film bs=1 count=0 seek=200000000");
  const agent = await connect();
  expect((await agent.call("run_command", { command: "rm film" })).code).toBe("APPROVAL_PENDING");
  expect((await agent.call("write_file", { path: "film", content: "" })).code).toBe("APPROVAL_PENDING");
});

test("so does a command that may sweep it away without naming it", async () => {
  const { connect, workspace } = world({ files: { "a.tmp": "" } });
  sh(workspace, "mkdir media; dd if=/dev/zero of=media/.film.iso bs=1 count=0 seek=200000000");
  const agent = await connect();
  const asks = async (command: string) => (await agent.call("run_command", { command })).code === "APPROVAL_PENDING";
  for (const line of [
    "git clean -fdx",
    "find . -iname '*.ISO' -delete",
    "find . -name media | xargs rm -r",
    "find . -size +100M -delete",
    "find . -type f ! -name '*.tmp' -delete",
    "find . -name '*.tmp' -o -type f -delete",
  ])
    expect(await asks(line), line).toBe(true);
  for (const line of ["git clean -ndx", "git clean -f a.tmp", "find . -name '*.tmp' -delete", "find . -empty -delete"])
    expect(await asks(line), line).toBe(false);
});

test("a server's first command asks before it deletes a file that its folder's size leaves uncopied", async () => {
  const files = { a: Buffer.alloc(300_000), b: Buffer.alloc(400_000) };
  const { connect, workspace } = world({ files, config: { undo: { max_total_mb: 1 } } });
  const agent = await connect();
  expect((await agent.call("run_command", { command: "rm b" })).code).toBe("APPROVAL_PENDING");
  expect((await agent.call("run_command", { command: "rm a" })).fields.changed).toBe("D a");
  expect(readdirSync(workspace)).toEqual(["b"]);
});

test("while the last command still runs, an undo without an id does not take the one before it", async () => {
  const { connect, read } = world();
  const agent = await connect();
  await agent.call("write_file", { path: "kept", content: "x" });
  const { job_id } = (await agent.call("run_command", { command: "touch made; sleep 60 &" })).fields;
  expect((await agent.call("undo_changes")).text).toMatch(/^CONFLICT: Job \w+ is still running/);
  expect(read("kept")).toBe("x");
  await agent.call("kill_background", { job_id });
});

test("parallel calls from two servers are all taken back by one undo --since", async () => {
  const { connect, cli, workspace } = world({ files: { shared: "0\n" } });
  const before = treeOf(workspace, { folderTimes: false });
  const agents = [await connect(), await connect()];
  const replies = await Promise.all(
    Array.from({ length: 24 }, (_, n) =>
      n % 3 === 0
        ? agents[n % 2].call("write_file", { path: `w${n}/f`, content: `${n}` })
        : agents[n % 2].call("run_command", { command: `echo ${n} > c${n}; echo ${n} >> shared` }),
    ),
  );
  expect(replies.filter((reply) => reply.code)).toEqual([]);
  expect(await cli(["undo", "--since", "1"])).toMatchObject({ code: 0, stderr: "" });
  expect(treeOf(workspace, { folderTimes: false })).toEqual(before);
});

test("a 20 GB downloads folder is tidied with one prompt and no large copy, and put back by one undo --since", async () => {
  const { connect, cli, home, state } = world();
  const downloads = join(home, "Downloads");
  sh(
    home,
    "mkdir Downloads; for n in {1..15}; do dd if=/dev/zero of=Downloads/$n.iso bs=1 count=0 seek=1431655766; done",
  );
  const before = treeOf(downloads);
  const agent = await connect({ human: () => "once" });
  for (let n = 1; n <= 15; n++) {
    const command = `mkdir -p ~/Downloads/kind${n % 3} && mv ~/Downloads/${n}.iso ~/Downloads/kind${n % 3}/`;
    const { fields } = await agent.call("run_command", { command });
    expect(fields).toMatchObject({ exit_code: "0", changed: expect.stringMatching(/^R /) });
    expect(fields.not_covered).toBeUndefined();
  }
  expect(agent.prompts).toHaveLength(1);
  expect(sh(state, "find . -size +1000k")).toBe("");
  expect((await cli(["undo", "--since", "1"])).code).toBe(0);
  expect(treeOf(downloads)).toEqual(before);
});

describeUnless(
  missing("git") ?? (existsSync(".git") ? undefined : "needs a git checkout"),
  "a clone of this project",
  () => {
    test.each(["restricted", "full_auto"])("is emptied and restored exactly in %s", async (mode) => {
      const { connect, workspace, write } = world({ env: gitIdentity });
      sh(workspace, `git -c safe.directory='*' clone -q --no-hardlinks '${process.cwd()}' .`);
      write(".env", "TOKEN=1\n", 0o600);
      const before = treeOf(workspace);
      const agent = await connect({ args: ["--workspace", workspace, "--mode", mode], human: () => "once" });
      await agent.call("run_command", { command: "rm -rf ./* ./.[!.]*", cwd: workspace });
      // The sandbox keeps git's hooks in place.
      expect(readdirSync(workspace)).toEqual(mode === "full_auto" ? [] : [".git"]);
      expect((await agent.call("undo_changes")).fields.not_restored).toBeUndefined();
      expect(treeOf(workspace)).toEqual(before);
      expect(agent.prompts).toEqual([]);
      expectSound(workspace);
    });
  },
);

describeUnless(missing("git"), "the agent's undo in a repository", () => {
  test("takes back git init and git remote add unasked", async () => {
    const { connect, workspace } = world();
    const agent = await connect();
    for (const command of ["git init -q inner", "git -C inner remote add origin https://example.com/x"]) {
      expect((await agent.call("run_command", { command })).fields.changed).toMatch(/inner\/.git\//);
    }
    for (const _ of [1, 2]) expect((await agent.call("undo_changes")).code).toBeUndefined();
    expect(readdirSync(workspace)).toEqual([]);
  });

  test("asks before it brings back a hook, or a config that runs a program", async () => {
    const { connect, workspace } = world();
    sh(workspace, "git init -q inner; git -C inner config core.pager mine; echo true > inner/.git/hooks/pre-commit");
    const before = treeOf(workspace);
    const agent = await connect({ human: () => "once" });
    await agent.call("run_command", { command: "rm -rf inner" });
    expect((await agent.call("undo_changes")).fields.set_aside).toBeUndefined();
    expect(agent.prompts).toEqual([expect.stringMatching(/pager = mine[\s\S]*pre-commit/)]);
    expect(treeOf(workspace)).toEqual(before);
  });
});

test("the human lists, previews, undoes and purges from a terminal", async () => {
  const { connect, cli, read, write, state, audit } = world({ files: { "a\u001b[2J": "old text\n" } });
  const agent = await connect();
  await agent.call("run_command", { command: "for f in a*; do echo new text > $f; done" });
  const listed = (await cli(["changes"])).stdout;
  expect(listed).toMatch(/run_command[\s\S]*M a\\u\{1b\}\[2J/);
  expect(listed).toContain("9 B kept");
  expect((await cli(["changes", "1"])).stdout).toContain("-old text\n+new text");
  expect((await cli(["undo", "--dry-run"])).stdout).toContain("M a");
  write("a\u001b[2J", "mine");
  expect(await cli(["undo"])).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") });
  expect((await cli(["undo", "1", "--force"])).code).toBe(0);
  expect(read("a\u001b[2J")).toBe("old text\n");
  expect(audit().at(-1)).toMatchObject({ tool: "undo", decided_by: "human (cli)" });

  write(join(state, "audit.1.jsonl"), "{}\n");
  expect((await cli(["purge"])).code).toBe(0);
  expect(sh(state, "find undo/objects -type f; grep -rl 'new text' jobs undo || true")).toBe("");
  expect((await cli(["undo", "1"])).stderr).toContain("no longer kept");
  expect(existsSync(join(state, "audit.1.jsonl"))).toBe(true);
  await cli(["purge", "--audit"]);
  expect(existsSync(join(state, "audit.1.jsonl"))).toBe(false);
});

test("a long list of paths outside the first workspace says which folders hold the rest", async () => {
  const w = world({ files: { "../site/index.html": "" } });
  const agent = await w.connect({ args: ["--workspace", w.workspace, "--workspace", `${w.home}/site`] });
  const { fields } = await agent.call("run_command", { command: "cd ../site; mkdir a b; touch a/{1..22} b/{1..3}" });
  expect(fields.changed).toContain(`and 5 more (3 A in ${w.home}/site/b/, 2 A in ${w.home}/site/a/)`);
  for (const args of [["changes"], ["undo", "--dry-run"]]) {
    const { stdout } = await w.cli(args);
    expect([stdout.includes(`${w.home}/site/a/1`), stdout.includes(w.workspace)]).toEqual([true, false]);
  }
});

test("a write's diff is kept though its process exits with the reply", async () => {
  const w = world({ files: { "a.txt": "old\n" } });
  await w.cli(["call", "write_file", JSON.stringify({ path: "a.txt", content: "new\n" })]);
  w.write("a.txt", "later\n");
  expect((await w.cli(["changes", "1"])).stdout).toContain("-old\n+new\n");
});
