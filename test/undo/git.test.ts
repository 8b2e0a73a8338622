import { join } from "node:path";
import { expect, test } from "vitest";
import { whyUncovered } from "../../src/undo/record.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { covered } from "./direct.ts";
import { expectSound, treeOf } from "./tree.ts";

const REPOSITORY = "git init -qb main; echo 1 > f; git add f; git commit -qm one";
const STATE = "git log --all --format='%H %d'; git status --porcelain; git stash list; cat f";

describeUnless(missing("git"), "undo in a repository", () => {
  test.each([
    "echo 2 > f; git commit -qam two",
    "git commit -q --amend -m other",
    "git switch -qc side; git rm -q f; git commit -qm gone",
    "echo 2 > f; git stash -q",
    "git gc -q --prune=now",
    "git commit -q --amend -m other; git reflog expire --expire=now --all; git gc -q --prune=now",
    "rm -rf .git",
    "mkdir moved; mv .git f moved",
  ])("takes back `%s`", async (line) => {
    const folder = covered(REPOSITORY);
    const state = folder.sh(STATE);
    const { id } = await folder.run(line);
    await folder.undo(id);
    expect(folder.sh(STATE)).toBe(state);
    expectSound(folder.root);
  });

  test("lists the repository as one item, and a refreshed index as none", async () => {
    const folder = covered(REPOSITORY);
    expect((await folder.run("echo 2 > f; git commit -qam two")).fields.changed).toBe("M f, M .git/");
    folder.sh("touch -t 200101010000 f; cp .git/index ../index");
    expect((await folder.run("git status; ! cmp .git/index ../index")).fields).toEqual({});
  });

  test("keeps an object that a later commit shares", async () => {
    const folder = covered(REPOSITORY);
    const { id } = await folder.run("echo shared > g; git hash-object -w g");
    folder.sh("cp g h; git add h; git commit -qm mine");
    await folder.undo(id);
    expectSound(folder.root);
  });

  test("refuses to restore a branch whose commit was pruned since", async () => {
    const folder = covered(`${REPOSITORY}; git branch side $(git commit-tree -m side HEAD^{tree})`);
    const { id } = await folder.run("rm .git/refs/heads/side");
    folder.sh("rm .git/logs/refs/heads/side; git prune --expire=now");
    await expect(folder.undo(id)).rejects.toMatchObject({ code: "CONFLICT" });
    expectSound(folder.root);
  });

  test("restores all of .git where one of its paths is named", async () => {
    const folder = covered(REPOSITORY);
    const { id } = await folder.run("echo 2 > f; git commit -qam two");
    await folder.undo(id, { paths: [join(folder.root, ".git/index")] });
    expect(folder.sh("git log --format=%s; git status --porcelain")).toBe("one\n M f\n");
  });

  test("is not stopped by a refreshed index, but by a newly staged file", async () => {
    const folder = covered(REPOSITORY);
    const { id } = await folder.run("echo 2 > f; git commit -qam two");
    folder.sh("echo mine > g; git add g");
    await expect(folder.undo(id)).rejects.toMatchObject({ code: "CONFLICT" });
    folder.sh("git rm -qf g; touch -t 200101010000 f; git status");
    await folder.undo(id);
    expect(folder.sh("git log --format=%s; git status --porcelain")).toBe("one\n");
  });

  test("removes a repository that the change made, and restores a nested one", async () => {
    const folder = covered(`${REPOSITORY}; mkdir inner; cd inner; ${REPOSITORY}`);
    const before = treeOf(folder.root);
    const { id } = await folder.run("git clone -q inner copy; rm -rf inner");
    await folder.undo(id);
    expect(treeOf(folder.root)).toEqual(before);
  });

  test("keeps a pack that is too large to copy", async () => {
    const folder = covered(
      `${REPOSITORY}; head -c 300000 /dev/urandom > g; git add g; git commit -qm g; rm g; git gc -q`,
      {
        max_file_mb: 0.1,
      },
    );
    const before = treeOf(folder.root);
    expect(await whyUncovered(join(folder.root, ".git"), folder.source)).toBeUndefined();
    const { id, fields } = await folder.run("rm -rf .git");
    expect(fields.not_covered).toBeUndefined();
    await folder.undo(id);
    expect(treeOf(folder.root)).toEqual(before);
  });

  test("leaves .git alone where one of its objects has no copy", async () => {
    const folder = covered(`${REPOSITORY}; head -c 300000 /dev/urandom > g; git add g; git commit -qm g; rm g`, {
      max_file_mb: 0.1,
    });
    const { id } = await folder.run("rm -rf .git f");
    expect((await folder.undo(id)).left).toContain(".git (some of its files were not copied)");
    expect(folder.sh("ls -A")).toBe("f\n");
  });
});

describeUnless(missing("git"), "a node_modules that git tracks", () => {
  const packages = "for p in . app; do mkdir -p $p/node_modules; touch $p/package.json $p/node_modules/f; done";

  test.each(["git init -q", "git init -q --separate-git-dir ../store"])("is covered after %s", async (init) => {
    const folder = covered(`${init}; ${packages}; git add -f app`);
    const { id, fields } = await folder.run("echo patch > app/node_modules/f; rm -r node_modules");
    expect(fields).toMatchObject({ not_covered: "node_modules (rebuildable)" });
    await folder.undo(id);
    expect(folder.sh("cat app/node_modules/f")).toBe("");
  });

  test("is not deleted unasked where it was added after its snapshot", async () => {
    const folder = covered(`git init -q; ${packages}`);
    await folder.run("git add -f app");
    expect(await whyUncovered(`${folder.root}/node_modules`, folder.source)).toBeUndefined();
    expect(await whyUncovered(`${folder.root}/app`, folder.source)).toMatch(/node_modules .* not copied/);
  });
});
