import { execFileSync } from "node:child_process";
import { renameSync, symlinkSync, utimesSync } from "node:fs";
import { expect, test } from "vitest";
import { missing, skipIf } from "../support/needs.ts";
import { world } from "../support/world.ts";
import { encoders, numbered, withFiles } from "./support.ts";

const project = {
  ".gitignore": "dist/\n*.log\n",
  ".github/ci.yml": "run: total\n",
  "src/sum.ts": "// sums\nexport function total(items) {\n}\n",
  "src/deep/.gitignore": "made\n",
  "src/deep/made/x.ts": "total\n",
  "src/deep/use.js": "total()\n",
  "dist/out.js": "total\n",
  "node_modules/dep/index.js": "total\n",
  "debug.log": "total\n",
  "a.bin": "\0total\n",
};

async function repository() {
  skipIf(missing("git"));
  const made = await withFiles(project);
  execFileSync("git", ["init", "-q"], { cwd: made.workspace, env: made.env });
  return made;
}

const namesOf = (entries: string) =>
  entries
    .trimEnd()
    .split("\n")
    .map((line) => line.split(" ").slice(3).join(" "));

test("a listing gives type, size and time, a line for each entry", async () => {
  const { call, at } = await withFiles({ "a b": "12345", "d/x": "", "two\nlines": "" });
  symlinkSync("/nowhere", at("link"));
  utimesSync(at("a b"), 0, new Date("2020-02-03T04:05:06Z"));
  const { bodies, fields } = await call("list_directory", { path: "." });
  expect(fields.entries).toBe("4");
  expect(bodies.entries).toMatch(
    /^file 5 2020-02-03T04:05Z a b\ndir - \S+ d\/\nlink - \S+ link -> \/nowhere\nfile 0 \S+ two\\nlines\n$/,
  );
});

test(".git and ignored folders are named in a deep listing, but not entered", async () => {
  const { call } = await repository();
  const list = async (path: string) => namesOf((await call("list_directory", { path, depth: 9 })).bodies.entries);
  const names = await list(".");
  expect(names.filter((name) => name.endsWith("(not entered)")).map((name) => name.split(" ")[0])).toEqual([
    ".git/",
    "dist/",
    "node_modules/",
    "src/deep/made/",
  ]);
  expect(names.filter((name) => /\.[jt]s$/.test(name))).toEqual(["src/sum.ts", "src/deep/use.js"]);
  expect(await list("node_modules")).toEqual(["dep/", "dep/index.js"]);
});

test("a long listing goes on from next_offset", async () => {
  const files = Array.from({ length: 700 }, (_, index) => `d${index % 2}/${"n".repeat(40)}${index}`);
  const { call } = await withFiles(Object.fromEntries(files.map((name) => [name, ""])));
  const pages: string[][] = [];
  for (let offset = 0; !Number.isNaN(offset); ) {
    const { fields, bodies } = await call("list_directory", { path: ".", depth: 2, offset });
    pages.push(namesOf(bodies.entries));
    offset = Number(fields.next_offset);
  }
  expect(pages.length).toBe(2);
  expect(pages.flat()).toEqual(["d0/", "d1/", ...files.sort()]);
});

test.each([
  ["a repository", repository],
  ["a plain folder", () => withFiles(project)],
])("a search of %s skips ignored and binary files, whatever the glob", async (_, make) => {
  const { call } = await make();
  const search = async (args) => (await call("search_files", args)).bodies.matches;
  const all =
    ".github/ci.yml\n1:run: total\n\nsrc/deep/use.js\n1:total()\n\nsrc/sum.ts\n2:export function total(items) {\n";
  expect(await search({ pattern: "total" })).toBe(all);
  expect(await search({ pattern: "total", glob: "**/*" })).toBe(all);
  expect(await search({ pattern: "total", glob: "*.js" })).toBe("src/deep/use.js\n1:total()\n");
  expect(await search({ pattern: "total", path: "dist" })).toBe("out.js\n1:total\n");
  expect(await search({ pattern: "total", path: "debug.log" })).toBe("debug.log\n1:total\n");
  expect(await search({ glob: "*.{js,ts}" })).toBe("src/deep/use.js\nsrc/sum.ts\n");
  expect(await search({ glob: "src/*.ts" })).toBe("src/sum.ts\n");
  expect(await search({ glob: "!*.js", path: "src" })).toBe("deep/.gitignore\nsum.ts\n");
});

test("a bad regex is named, and a pattern is never an option", async () => {
  const { call } = await withFiles({ a: "--files\nfoobar\n" });
  expect((await call("search_files", { pattern: "total(" })).text).toMatch(
    /^INVALID_ARGUMENT: .*regex: unclosed group/,
  );
  expect((await call("search_files", { pattern: "a\\nb" })).text).toMatch(/^INVALID_ARGUMENT: .*one line at a time/);
  expect((await call("search_files", { pattern: "--files" })).bodies.matches).toBe("a\n1:--files\n");
  expect((await call("search_files", { pattern: "(?<=foo)bar" })).bodies.matches).toBe("a\n2:foobar\n");
  expect(await call("search_files", { pattern: "absent" })).toMatchObject({
    code: undefined,
    fields: { matches: "0" },
  });
});

test("context, the limit and the size of a reply are kept, and a cut is said", async () => {
  const { call } = await withFiles({ a: numbered(1, 9000) });
  const search = (args) => call("search_files", args);
  expect((await search({ pattern: "^line 5$", context: 1 })).bodies.matches).toBe("a\n4-line 4\n5:line 5\n6-line 6\n");
  expect((await search({ pattern: "line 900.$", limit: 1 })).fields.cut).toBeUndefined();
  expect((await search({ pattern: "line", limit: 3 })).fields).toMatchObject({
    matches: "3",
    cut: expect.stringMatching(/limit/),
  });
  const { fields, bodies } = await search({ pattern: "line", limit: 9000 });
  expect(fields.cut).toMatch(/fit in a reply/);
  expect(bodies.matches.endsWith(`\n${fields.matches}:line ${fields.matches}\n`)).toBe(true);
});

test("matches show right in each encoding, under odd names, and in the middle of a 5 MB line", async () => {
  const { call, write } = await withFiles({ min: `${"é".repeat(1e6)}needle${"é".repeat(1.5e6)}\n` });
  expect((await call("search_files", { pattern: "needle" })).bodies.matches).toMatch(/^min\n1:\[…\]é+needleé+\[…\]\n$/);
  for (const [name, encode] of Object.entries(encoders)) {
    write(`${name}/é:1\n2`, encode("first é\r\n\r\ncafé total\r\n"));
    const { bodies } = await call("search_files", { pattern: "total$", path: name, context: 1 });
    expect(bodies.matches).toBe("é:1\\n2\n2-\n3:café total\n");
  }
});

test("brackets in a glob name folders, and a glob that could take for ever is refused", async () => {
  const { call, workspace } = await withFiles({ "app/(auth)/[id]/+page.ts": "", "app/auth/x.ts": "" });
  for (const glob of ["app/(auth)/**", "**/[id]/*.ts", "+page.ts", "./app/(auth)/", `${workspace}/app/*/*/*`]) {
    expect((await call("search_files", { glob })).bodies.matches).toBe("app/(auth)/[id]/+page.ts\n");
  }
  expect((await call("search_files", { glob: "*a*a*a*a*b" })).code).toBe("INVALID_ARGUMENT");
});

test("the start folder stays the workspace after a listing while it was away", async () => {
  const { connect, workspace, write, configFile } = world({ files: { a: "kept" } });
  const agent = await connect({ args: [] });
  renameSync(workspace, `${workspace}.away`);
  expect((await agent.call("list_directory", { path: "/usr" })).code).toBeUndefined();
  renameSync(`${workspace}.away`, workspace);
  write(configFile, JSON.stringify({ call_timeout_seconds: 40 }));
  expect((await agent.call("read_file", { path: "a" })).bodies.content).toBe("kept");
});

test("a glob ignores case unless it has a capital", async () => {
  const { call } = await withFiles({ "Camera/IMG_1.JPG": "", "b.jpg": "", "Lease.docx": "" });
  const found = async (glob: string) => (await call("search_files", { glob })).bodies.matches;
  expect(await found("*.{jpg,png}")).toBe("Camera/IMG_1.JPG\nb.jpg\n");
  expect(await found("camera/*")).toBe("Camera/IMG_1.JPG\n");
  expect(await found("*lease*")).toBe("Lease.docx\n");
  expect(await found("*.JPG")).toBe("Camera/IMG_1.JPG\n");
});
