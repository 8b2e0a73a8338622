import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withEdits } from "../../src/files/change.ts";
import { copyWithCp } from "../../src/files/native.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { users, worldOf } from "../support/users.ts";
import { world } from "../support/world.ts";
import { budget, encoders, numbered, withFiles } from "./support.ts";

test("write_file makes parent folders, and respects overwrite", async () => {
  const { call, read, at } = await withFiles();
  expect((await call("write_file", { path: "a/b/c.txt", content: "é\r\n" })).fields).toMatchObject({
    status: "created",
    bytes: "4",
  });
  expect((await call("write_file", { path: "a/b/c.txt", content: "x", overwrite: false })).code).toBe("ALREADY_EXISTS");
  expect(read("a/b/c.txt")).toBe("é\r\n");
  expect(fs.statSync(at("a/b/c.txt")).mode & 0o777).toBe(0o666 & ~process.umask());
  expect(fs.readdirSync(at("a/b"))).toEqual(["c.txt"]);
});

test("a write and an edit keep the encoding, the line endings, the mode and the owner", async () => {
  const { call, edit, write, bytes, at } = await withFiles();
  for (const [name, encode] of Object.entries(encoders)) {
    write(name, encode("café\r\ntwo\r\n"));
    if (process.getuid() === 0) fs.chownSync(at(name), 1234, 5678);
    fs.chmodSync(at(name), 0o751);
    const { mode, uid, gid } = fs.statSync(at(name));
    expect((await edit(name, "café\ntwo", "café\n5 €\ntwo")).bodies.diff).toBe("@@ -1,2 +1,3 @@\n café\n+5 €\n two\n");
    expect(bytes(name)).toEqual(encode("café\r\n5 €\r\ntwo\r\n"));
    await call("write_file", { path: name, content: "naïve\n" });
    expect(bytes(name)).toEqual(encode("naïve\r\n"));
    expect(fs.statSync(at(name))).toMatchObject({ mode, uid, gid });
  }
});

test("in a file of mixed endings each line keeps its own, unless the edit spells them out", async () => {
  const { edit, read } = await withFiles({ a: "a\r\nb\nc\r\nd\n" });
  await edit("a", "a\nb\nc\n", "new\na\nb\nc\n");
  expect(read("a")).toBe("new\r\na\r\nb\nc\r\nd\n");
  await edit("a", "\r\n", "\n", { replace_all: true });
  expect(read("a")).toBe("new\na\nb\nc\nd\n");
});

test("a stray CRLF does not spread to the new lines of a write", async () => {
  const { call, read } = await withFiles({ a: "old\r\nkept\r\nb\nc\nd\n" });
  await call("write_file", { path: "a", content: "#!/bin/sh\nkept\n1\n2\n3\n4\n" });
  expect(read("a")).toBe("#!/bin/sh\nkept\r\n1\n2\n3\n4\n");
});

test("text that the file cannot hold is refused", async () => {
  const old = encoders["windows-1252"]("café");
  const { edit, call, bytes, at } = await withFiles({ a: old });
  expect((await edit("a", "café", "кафе")).code).toBe("ENCODING");
  expect((await call("write_file", { path: "new/b", content: "\ud83d" })).code).toBe("ENCODING");
  expect(bytes("a")).toEqual(old);
  expect(fs.existsSync(at("new"))).toBe(false);
});

test("old text found twice or not at all is refused with the places or the nearest match", async () => {
  const text = "function total(items) {\n\treturn sum(items);\n}\nsum(1);\naaa\n";
  const { edit, read, state } = await withFiles({ a: text });
  expect((await edit("a", "sum(", "add(")).text).toMatch(/^AMBIGUOUS: .*2 times, at lines 2, 4\..*4: sum\(1\);/s);
  expect((await edit("a", "aa", "b")).code).toBe("AMBIGUOUS");
  const indented = await edit("a", "    return sum(items);\n}", "x");
  expect(indented.text).toMatch(/^NO_MATCH: .*line 2 and differs only in indentation/);
  expect(indented.bodies.nearest).toBe("\treturn sum(items);\n}");
  expect((await edit("a", "function totl(itms)", "x")).bodies.nearest).toBe("function total(items) {");
  expect((await edit("a", "quite unlike anything", "x")).text).toMatch(/^NO_MATCH: .*Read the file again\.$/);
  expect(read("a")).toBe(text);
  if (process.platform === "linux") expect(read(join(state, "audit.jsonl"))).not.toMatch(/sum\(|items|itms/);
});

test("edits apply in order, all or none, and a dry run writes nothing", async () => {
  const { call, read } = await withFiles({ a: "one\n" });
  const edits = [
    { old_text: "one", new_text: "two" },
    { old_text: "two", new_text: "$& three" },
  ];
  const failed = await call("edit_file", { path: "a", edits: [...edits, { old_text: "four", new_text: "" }] });
  expect(failed.text).toMatch(/^NO_MATCH: .*edit 3 of 3/);
  const dry = await call("edit_file", { path: "a", edits, dry_run: true });
  expect(dry.bodies.diff).toBe("@@ -1,1 +1,1 @@\n-one\n+$& three\n");
  expect(read("a")).toBe("one\n");
  await call("edit_file", { path: "a", edits });
  expect(read("a")).toBe("$& three\n");
});

test("an edit past the size limit is refused", async () => {
  const { edit, at } = await withFiles({ big: "x".repeat(9000), small: "x".repeat(9000) });
  fs.truncateSync(at("big"), 32 * 1024 * 1024 + 1);
  expect((await edit("big", "x", "y")).code).toBe("TOO_LARGE");
  expect((await edit("small", "x", "y".repeat(100_000), { replace_all: true })).code).toBe("TOO_LARGE");
});

test.each([1, 2])("ten parallel edits from %i server(s) all land", async (servers) => {
  const { connect, read } = world({ files: { a: numbered(0, 9) } });
  const agents = await Promise.all(Array.from({ length: servers }, () => connect()));
  const replies = await Promise.all(
    Array.from({ length: 10 }, (_, n) =>
      agents[n % servers].call("edit_file", { path: "a", edits: [{ old_text: `line ${n}`, new_text: `done ${n}` }] }),
    ),
  );
  expect(replies.map(({ fields }) => fields.status)).toEqual(Array(10).fill("changed"));
  expect(read("a")).toBe(numbered(0, 9).replaceAll("line", "done"));
});

test("what the human saves during an edit is kept", async () => {
  const { write, read, workspace } = world();
  const real = write("a", "one");
  const racing = withEdits({ path: real, real }, [{ old_text: "one", new_text: "two" }], budget, (change) => {
    write("a", "the human's");
    return change.save();
  });
  await expect(racing).rejects.toMatchObject({ code: "CONFLICT" });
  expect(read("a")).toBe("the human's");
  expect(fs.readdirSync(workspace)).toEqual(["a"]);
});

test("a symlink stays one, a hard link keeps the old text, and a read-only file is refused", async () => {
  const { edit, call, read, at } = await withFiles({ a: "one", locked: "one" });
  fs.symlinkSync("a", at("soft"));
  fs.linkSync(at("a"), at("hard"));
  fs.chmodSync(at("locked"), 0o444);
  expect((await edit("soft", "one", "two")).fields).toMatchObject({
    path: at("a"),
    note: "The old content stays in 1 other hard link to this file.",
  });
  expect([fs.readlinkSync(at("soft")), read("a"), read("hard")]).toEqual(["a", "two", "one"]);
  expect((await call("write_file", { path: "locked", content: "x" })).text).toMatch(/^PERMISSION_DENIED: .*read-only/);
  expect(read("locked")).toBe("one");
});

describeUnless(missing("setfattr", "getfattr", "setfacl", "getfacl"), "extended attributes and ACLs", () => {
  const attributes = (file: string) =>
    execFileSync("getfattr", ["--absolute-names", "-dm-", file], { encoding: "utf8" });

  test("stay through an edit, and none is gained from the folder", async () => {
    const { edit, at, workspace } = await withFiles({ a: "one", plain: "one" });
    execFileSync("setfattr", ["-n", "user.tag", "-v", "red", at("a")]);
    execFileSync("setfacl", ["-m", "u:1234:r", at("a")]);
    execFileSync("setfacl", ["-dm", "u:4321:rw", workspace]);
    const before = attributes(at("a"));
    expect((await edit("a", "one", "two")).fields.status).toBe("changed");
    expect((await edit("plain", "one", "two")).fields.status).toBe("changed");
    expect(attributes(at("a"))).toBe(before);
    expect(attributes(at("plain"))).toBe("");
  });

  test("are copied by cp where no native addon loads", () => {
    const { write } = world();
    const files = [write("from", "one"), write("to", "")];
    execFileSync("setfattr", ["-n", "user.tag", "-v", "red", files[0]]);
    const fds = files.map((file) => fs.openSync(file, "r+"));
    expect(copyWithCp(fds[0], fds[1])).toBe(true);
    for (const fd of fds) fs.closeSync(fd);
    expect(attributes(files[1])).toContain('user.tag="red"');
  });
});

describeUnless(users.length > 1 ? undefined : "needs root, to act as two users", "an ordinary user", () => {
  test("can write their own file of another group, unless that group has rights of its own", async () => {
    const { connect, workspace, read } = worldOf(users[1], { files: { plain: "one", team: "one" } });
    for (const [name, mode] of [
      ["plain", 0o644],
      ["team", 0o640],
    ] as const) {
      fs.chownSync(join(workspace, name), users[1].uid as number, 1234);
      fs.chmodSync(join(workspace, name), mode);
    }
    const { call } = await connect();
    expect((await call("write_file", { path: "team", content: "two" })).code).toBe("PERMISSION_DENIED");
    expect((await call("write_file", { path: "plain", content: "two" })).text).toContain("Its group");
    expect([read("plain"), read("team")]).toEqual(["two", "one"]);
    await call("undo_changes");
    expect(read("plain")).toBe("one");
  });

  test("is told what the system denies, and never takes over another's file", async () => {
    const { connect, workspace, read } = worldOf(users[1], { files: { own: "one", shared: "one", "shut/a": "one" } });
    fs.chownSync(join(workspace, "shared"), 1234, 1234);
    fs.chmodSync(join(workspace, "shared"), 0o666);
    fs.chmodSync(join(workspace, "shut"), 0);
    const { call } = await connect();
    expect((await call("write_file", { path: "own", content: "two" })).fields.status).toBe("changed");
    expect((await call("write_file", { path: "shared", content: "two" })).text).toMatch(/^PERMISSION_DENIED: .*owner/);
    expect([read("own"), read("shared")]).toEqual(["two", "one"]);
    expect((await call("read_file", { path: "shut/a" })).code).toBe("PERMISSION_DENIED");
    expect((await call("list_directory", { path: ".", depth: 2 })).fields.unreadable).toBe("shut/");
    expect((await call("search_files", { pattern: "absent" })).fields.incomplete).toMatch(/could not be read/);
  });
});

test("the diff of an edit in a minified file is short, and shows the change", async () => {
  const { call, read } = await withFiles();
  const content = JSON.stringify(Array.from({ length: 20_000 }, (_, id) => ({ id })));
  await call("write_file", { path: "min.json", content });
  const edits = [{ old_text: '{"id":9000}', new_text: '{"id":"edited"}' }];
  const { diff } = (await call("edit_file", { path: "min.json", edits })).bodies;
  expect(diff).toMatch(/^-.*characters cut.*"id":9000}.*characters cut.*\n.*\n\+.*"id":8999},{"id":"edited"}/m);
  expect(diff.length).toBeLessThan(1200);
  expect(read("min.json")).toBe(content.replace("9000", '"edited"'));
});

test("a mistyped tool name gets the right one", async () => {
  expect((await world().cli(["call", "readfile"])).stdout).toContain("Did you mean read_file?");
});
