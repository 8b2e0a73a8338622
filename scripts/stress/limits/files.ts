import { execFileSync } from "node:child_process";
import { mkdirSync, rmSync, truncateSync } from "node:fs";
import sharp from "sharp";
import type { Args, Reply } from "../trial.ts";
import { configure, MB, type Table } from "./limit.ts";

export const files: Table = ({ write }, call) => {
  const read = (content: string | Buffer): Promise<Reply> => call("read_file", { path: write("read", content) });
  const edit = (content: string, edits: Args[]): Promise<Reply> =>
    call("edit_file", { path: write("edited", content), edits });
  const glob = (text: string): Promise<Reply> => call("search_files", { glob: text });
  const swap = { old_text: "a", new_text: "b" };
  const swapBack = { old_text: "b", new_text: "a" };
  const swaps = (size: number): Args[] => Array.from({ length: size }, (_, index) => (index % 2 ? swapBack : swap));
  const image = (width: number): Promise<Buffer> =>
    sharp({ create: { width, height: 8, channels: 3, background: "red" } })
      .png()
      .toBuffer();
  async function readPadded(size: number): Promise<Reply> {
    const path = write("padded", await image(8));
    truncateSync(path, size);
    return call("read_file", { path }).finally(() => rmSync(path));
  }
  return [
    ["Lines in a reply", 27_000, /^next_offset: /m, (size) => read("".padEnd(size, "a line of some length\n"))],
    ["A line in a reply", 27_000, /^cut: /m, (size) => read("a".repeat(size))],
    ["Text before a NUL", -8000, "BINARY_FILE", (size) => read(`${"a".repeat(-size)}\0`)],
    ["An image's side", 2000, /scaled/, (size) => image(size).then(read)],
    ["An image's bytes", 100 * MB, "TOO_LARGE", readPadded],
    ["An edited file", 32 * MB, "TOO_LARGE", (size) => edit("a".padEnd(size, "line of text\n"), [swap])],
    ["Edits in a call", 1000, "INVALID_ARGUMENT", (size) => edit("a", swaps(size))],
    ["Replacements", 100_000, "TOO_LARGE", (size) => edit("a\n".repeat(size), [{ ...swap, replace_all: true }])],
    ["A diff's line, with its sign", 1000, /characters cut/, (size) => edit("a".padEnd(size - 1, "c"), [swap])],
    ["Stars in a name", 4, "INVALID_ARGUMENT", (size) => glob("a*".repeat(size))],
    ["Stars in a glob", 12, "INVALID_ARGUMENT", (size) => glob(`${"a*/".repeat(size)}a`)],
    ["A path", 4096, "INVALID_ARGUMENT", (size) => call("list_directory", { path: "".padEnd(size, "./") })],
  ];
};

export const undo: Table = (world, call) => {
  function withLimits(limits: Args, tool: string, args: Args): Promise<Reply> {
    configure(world, { undo: limits });
    return call(tool, args);
  }
  function remove(limits: Args, size: number): Promise<Reply> {
    world.write("0", "a".repeat(size));
    return withLimits(limits, "run_command", { command: "rm 0" });
  }
  function amongFiles(size: number): Promise<Reply> {
    for (let name = 0; name < size; name++) world.write(`${name}`, "");
    return withLimits({ max_files: 50 }, "run_command", { command: "touch 0" });
  }
  const overwrite = (size: number): Promise<Reply> =>
    withLimits({ max_file_mb: 1 }, "write_file", { path: world.write("0", "a".repeat(size)), content: "" });
  return [
    ["undo.max_files", 50, "APPROVAL_PENDING", amongFiles],
    ["undo.max_file_mb, for a write", MB, "APPROVAL_PENDING", overwrite],
    ["undo.max_file_mb, for a command", MB, "APPROVAL_PENDING", (size) => remove({ max_file_mb: 1 }, size)],
    ["A folder's half of undo.max_total_mb", MB, "APPROVAL_PENDING", (size) => remove({ max_total_mb: 2 }, size)],
    ["What is copied past that half", 64 * 1024, "APPROVAL_PENDING", (size) => remove({ max_total_mb: 0.01 }, size)],
  ];
};

export const guard: Table = ({ workspace }, call) => {
  async function plant(size: number): Promise<Reply> {
    const folder = "".padStart(size - `${workspace}//.envrc`.length, `${"a".repeat(99)}/`).replace(/\/$/, "a");
    const reply = await call("run_command", {
      command: `sh -c 'mkdir -p "$0" && cd "$0" && echo a > .envrc' ${folder}`,
    });
    execFileSync("rm", ["-r", `${workspace}/${folder.split("/")[0]}`]);
    return reply;
  }
  return [["A guarded path", 4095, /^(?![\s\S]*set_aside)/, plant]];
};

export const manyFolders: Table = ({ workspace }, call) => {
  let made = 1;
  async function amongFolders(size: number): Promise<Reply> {
    for (; made < size; made++) mkdirSync(`${workspace}/${made}`);
    return call("run_command", { command: "touch made" });
  }
  return [["Guarded folders", 100_000, /^not_checked: .*100,000 folders/m, amongFolders]];
};
