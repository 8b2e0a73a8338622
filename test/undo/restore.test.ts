import { existsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { hashOf, objectPath } from "../../src/undo/objects.ts";
import { beginChange, whyUncovered } from "../../src/undo/record.ts";
import { covered } from "./direct.ts";
import { treeOf } from "./tree.ts";

const ODD = String.raw`mkdir $'d\xff'; for n in $'a\nb' ' -rf ' $'\xfe\xed' $'é🙂\xc3' $'\xef\xbf\xbd' '*' __proto__ "$(printf 'x%.0s' {1..255})"; do
  echo "$n" > "$n"; echo "$n" > $'d\xff/'"$n"; done; ln -s $'\xfe\xed' link`;

describe("undo restores exactly, and its own undo too", () => {
  const cases: [name: string, setup: string, line: string, changed?: string][] = [
    ["bytes and line endings", "printf 'a\\r\\nb\\0' > f", "echo x > f", "M f"],
    ["a mode", "echo x > f; chmod 4751 f", "chmod 600 f", "M f"],
    ["a time", "touch -t 200102030405 f", "touch f", "M f"],
    ["an ignored file", "echo .env > .gitignore; echo k > .env", "rm .env", "D .env"],
    ["symlinks", "ln -s nowhere a; ln -s /etc b", "rm a; ln -sfn /usr b", "D a, M b"],
    ["empty folders", "mkdir -p a/b; chmod 1750 a/b", "rm -r a; mkdir c", "D a/b/, A c/"],
    ["a file that became a folder", "echo x > a", "rm a; mkdir a; echo y > a/b"],
    ["a folder that became a file", "mkdir a; echo x > a/b", "rm -r a; echo y > a"],
    ["a folder that became a symlink", "mkdir a c; echo x > a/b; echo y > c/b", "rm -r a; ln -s c a"],
    ["a moved folder", "mkdir -p a/b; echo x > a/b/c", "mv a z", "R a/ -> z/"],
    ["a move over another file", "echo 1 > a; echo 2 > b", "mv a b", "R a -> b"],
    ["swapped files", "echo 1 > a; echo 2 > b", "mv a t; mv b a; mv t b"],
    [
      "read-only folders",
      "mkdir -p a/b; echo x > a/b/c; chmod -R a-w a",
      "chmod -R u+w a; rm a/b/c; echo > a/d; chmod -R a-w a",
    ],
    ["a file of some megabytes", "head -c 3000000 /dev/urandom > f", "echo x >> f", "M f"],
    [
      "a folder that was given its time back",
      "mkdir a; touch a/f; touch -t 200102030405 a",
      "rm a/f; touch -t 200102030405 a",
    ],
    ["the folder itself", "echo x > f", "cd ..; rm -r project"],
    [
      "a moved folder with its node_modules",
      "mkdir -p a/node_modules; touch a/package.json; echo x > a/node_modules/f",
      "mv a b",
      "R a/ -> b/",
    ],
    [
      "a renamed node_modules",
      "touch package.json; mkdir node_modules; echo x > node_modules/f",
      "mv node_modules old",
    ],
    ["a folder renamed to node_modules", "touch package.json; mkdir src; echo x > src/f", "mv src node_modules"],
  ];
  if (process.platform === "linux") cases.push(["odd names", ODD, "rm -r ./*"], ["new odd names", "", ODD]);

  test.each(cases)("%s", async (_name, setup, line, changed) => {
    const folder = covered(setup);
    const tree = () => (existsSync(folder.root) ? treeOf(folder.root) : {});
    const before = tree();
    const { id, fields } = await folder.run(line);
    const after = tree();
    if (changed) expect(fields).toEqual({ change_id: String(id), changed });
    const undone = await folder.undo(id);
    expect(undone.left).toEqual([]);
    expect(tree()).toEqual(before);
    await folder.undo(undone.id);
    expect(tree()).toEqual(after);
  });
});

test("a command that changes nothing makes no change set", async () => {
  const folder = covered("echo x > f");
  expect((await folder.run("cat f; echo y > g; rm g")).fields).toEqual({});
});

test("a same-size rewrite is noticed at once after the last, and with its time put back", async () => {
  const folder = covered();
  const file = join(folder.root, "f");
  for (let round = 0; round < 20; round++) {
    writeFileSync(file, "a");
    const token = await beginChange(folder.source);
    writeFileSync(file, "b");
    expect((await folder.finish(token)).fields.changed).toBe("M f");
  }
  await expect.poll(() => Date.now() - statSync(file).ctimeMs).toBeGreaterThan(50);
  expect((await folder.run("touch -r f ../time; printf c > f; touch -r ../time f")).fields.changed).toBe("M f");
});

describe("later work", () => {
  test.each([
    ["an edit", "echo mine > f", "f"],
    ["a deletion", "rm f", "f"],
    ["a new file in a new folder", "echo mine > new/mine", "new/mine"],
    ["a file where one was deleted", "echo mine > old/g", "old/g"],
    ["a deleted parent", "rmdir old", "old"],
  ])("%s gives CONFLICT, and nothing is touched", async (_name, later, path) => {
    const folder = covered("echo 1 > f; mkdir old; echo 1 > old/g");
    const { id } = await folder.run("echo 2 > f; rm old/g; mkdir new; echo 2 > new/h");
    folder.sh(later);
    const tree = treeOf(folder.root);
    await expect(folder.undo(id)).rejects.toMatchObject({
      code: "CONFLICT",
      message: expect.stringContaining(`: ${path}.`),
    });
    expect(treeOf(folder.root)).toEqual(tree);
  });

  test("between two change sets is not undone with them", async () => {
    const folder = covered("echo 1 > f");
    const { id } = await folder.run("echo 2 >> f");
    folder.sh("echo mine >> f");
    await folder.run("echo 3 >> f");
    await expect(folder.undo(id, { since: true })).rejects.toMatchObject({ code: "CONFLICT" });
  });

  test("is kept by a forced undo", async () => {
    const folder = covered("echo 1 > f");
    const { id } = await folder.run("echo 2 > f");
    folder.sh("echo mine > f");
    const forced = await folder.undo(id, { force: true });
    expect(folder.sh("cat f")).toBe("1\n");
    await folder.undo(forced.id);
    expect(folder.sh("cat f")).toBe("mine\n");
  });

  test("elsewhere stays, and paths narrow an undo", async () => {
    const folder = covered("mkdir d; echo 1 > d/a; echo 1 > d/b");
    const { id } = await folder.run("rm -r d");
    folder.sh("echo mine > other");
    await folder.undo(id, { paths: [join(folder.root, "d/a")] });
    expect(folder.sh("ls d; cat other")).toBe("a\nmine\n");
    await folder.undo(id);
    expect(folder.sh("ls d")).toBe("a\nb\n");
  });
});

describe("a swapped symlink", () => {
  test.each([false, true])("leads no write outside the folder (force: %s)", async (force) => {
    const folder = covered("mkdir -p d/e ../outside/e; echo old > d/e/f; echo new > ../outside/e/f; echo x > d/gone");
    const { id } = await folder.run("echo new > d/e/f; rm d/gone");
    folder.sh("rm -r d; ln -s ../outside d");
    const outside = treeOf(join(folder.outer, "outside"));
    const outcome = await folder.undo(id, { force }).catch((error) => error.code);
    expect(outcome).toEqual(
      force ? { id: undefined, changed: [], left: expect.arrayContaining(["d (no longer a folder)"]) } : "CONFLICT",
    );
    expect(treeOf(join(folder.outer, "outside"))).toEqual(outside);
  });

  test("has nothing outside copied", async () => {
    const folder = covered("mkdir d ../outside; echo a > d/f; echo outer secret > ../outside/f");
    await folder.run("rm -r d; ln -s ../outside d");
    expect(existsSync(objectPath(hashOf(Buffer.from("outer secret\n"))))).toBe(false);
  });
});

describe("what is not copied", () => {
  const limits = { max_file_mb: 1 };
  const large = (name: string) => `dd if=/dev/zero of=${name} bs=1 count=0 seek=60000000`;

  test("is known beforehand, and named afterwards", async () => {
    const folder = covered(`mkdir d; ${large("d/big")}; echo x > d/small`, limits);
    expect(await whyUncovered(join(folder.root, "d"), folder.source)).toMatch(/big is 57.2 MB, over undo.max_file_mb/);
    expect(await whyUncovered(join(folder.root, "d/small"), folder.source)).toBeUndefined();
    const { id, fields } = await folder.run("rm -r d");
    expect(fields.not_covered).toBe("d/big (over undo.max_file_mb)");
    expect((await folder.undo(id)).left).toEqual(["d/big (over undo.max_file_mb)"]);
    expect(folder.sh("ls d")).toBe("small\n");
  });

  test("can be moved, swapped and made, and that taken back", async () => {
    const folder = covered(`${large("a")}; ${large("b")}; ${large("c")}; touch -r a b c`, limits);
    const before = treeOf(folder.root);
    const { id, fields } = await folder.run(`mv a t; mv b a; mv t b; mkdir d; mv c d; ${large("new")}`);
    const after = treeOf(folder.root);
    expect(fields.not_covered).toBeUndefined();
    const undone = await folder.undo(id);
    expect(treeOf(folder.root)).toEqual(before);
    await folder.undo(undone.id);
    expect(treeOf(folder.root)).toEqual(after);
  });

  test("stays where it is when the folder that it came from has gone", async () => {
    const folder = covered(`mkdir d; ${large("d/a")}`, limits);
    const { id } = await folder.run("mv d/a b");
    folder.sh("rmdir d");
    await folder.undo(id, { force: true });
    expect(folder.sh("ls")).toBe("b\n");
  });

  test("is not deleted where it is all that is left of a lost file", async () => {
    const folder = covered(large("a"), limits);
    const { id } = await folder.run("mv a b; echo more >> b");
    expect((await folder.undo(id)).left).toHaveLength(2);
    expect(folder.sh("ls")).toBe("b\n");
  });

  test("includes rebuildable folders, but not a folder that is only made to look like one", async () => {
    const folder = covered("touch package.json; mkdir target; echo work > target/f");
    expect((await folder.run("mkdir node_modules; echo x > node_modules/f")).fields).toEqual({
      not_covered: "node_modules (rebuildable)",
    });
    await folder.run("touch target/CACHEDIR.TAG");
    await folder.undo((await folder.run("rm -r target")).id);
    expect(folder.sh("cat target/f")).toBe("work\n");
  });

  test("does not include a folder that only has a rebuildable one's name", async () => {
    const folder = covered("mkdir .next node_modules; echo plan > .next/notes; echo stub > node_modules/fixture.js");
    const before = treeOf(folder.root);
    await folder.undo((await folder.run("rm -r .next node_modules")).id);
    expect(treeOf(folder.root)).toEqual(before);
  });

  test("includes what passes a folder's budget, largest first", async () => {
    const folder = covered("head -c 300000 /dev/urandom > a; head -c 400000 /dev/urandom > b", { max_total_mb: 1 });
    expect(await whyUncovered(folder.root, folder.source)).toMatch(/max_total_mb/);
    expect((await folder.run("rm a b")).fields.not_covered).toMatch(/^b \(.*max_total_mb\)$/);
  });

  test("includes hidden paths", async () => {
    const folder = covered("mkdir keys; echo hidden key > keys/id");
    folder.source.hidden = [join(folder.root, "keys")];
    expect((await folder.run("echo other > keys/id2")).fields).toEqual({});
    expect(existsSync(objectPath(hashOf(Buffer.from("hidden key\n"))))).toBe(false);
  });
});

test("a granted path may be one file, or not exist yet", async () => {
  const folder = covered("echo 1 > one; echo 1 > other");
  folder.source.folders = [join(folder.root, "one"), join(folder.root, "later")];
  const { id } = await folder.run("echo 2 | tee one other; mkdir later; echo 2 > later/f");
  await folder.undo(id);
  expect(folder.sh("ls; cat one other")).toBe("one\nother\n1\n2\n");
});

test("a file that only looks like one of a killed undo's is not restored", async () => {
  const folder = covered("echo 1 > f; cp -p f ../f");
  const { id } = await folder.run("echo 2 > f");
  const waiting = `.handrail-undo-${statSync(join(folder.root, "f")).ino}`;
  folder.sh(`echo 3 > ${waiting}; touch -r ../f ${waiting}`);
  await folder.undo(id);
  expect(folder.sh("cat f")).toBe("1\n");
});

test("a damaged copy is never restored", async () => {
  const folder = covered("echo to be damaged > f");
  const { id } = await folder.run("echo 2 > f");
  writeFileSync(objectPath(hashOf(Buffer.from("to be damaged\n"))), "TO BE DAMAGED\n");
  await expect(folder.undo(id)).rejects.toMatchObject({ code: "STATE_UNUSABLE" });
  expect(folder.sh("ls -A; cat f")).toBe("f\n2\n");
});

test("a folder that was shut is opened again, and what shows up in one is not new", async () => {
  const folder = covered("mkdir a b; echo x > a/f; echo y > b/f; chmod 0 b");
  const { id } = await folder.run("chmod 0 a; chmod 755 b");
  await folder.undo(id);
  expect(statSync(join(folder.root, "b")).mode & 0o777).toBe(0);
  expect(folder.sh("chmod 755 b; cat a/f b/f")).toBe("x\ny\n");
});

test("a long list of changes says where the rest are", async () => {
  const folder = covered("mkdir a src; touch a/{10..29} src/{1..5} x");
  const { fields } = await folder.run("rm -r a src; mv x y");
  expect(fields.changed).toMatch(/D a\/29, and 6 more \(5 D in src\/, 1 R in \.\/\)$/);
});
