import { lstatSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { HandrailError } from "../../state/errors.ts";
import { oneLine } from "../../state/text.ts";
import { pinFolder } from "../../view/pin.ts";
import { agentCanChange } from "../../view/resolve.ts";
import type { View } from "../../view/view.ts";
import { hiddenPaths, remappedPaths, underAny } from "../hidden.ts";
import { BULKY_FOLDERS, repositoryChain } from "../ignored.ts";
import { type Budget, binaryFile, type Place, readRange, withFile } from "../open.ts";
import { detectEncoding, SNIFF_BYTES } from "../text/encoding.ts";
import { globArguments, globMatcher } from "./glob.ts";
import { HIT_FORMAT, type Hit, hitParser, showHits } from "./hits.ts";
import { findRipgrep, INSTALL_RIPGREP, type RipgrepEnd, runRipgrep } from "./ripgrep.ts";

export interface Query {
  pattern?: string;
  glob?: string;
  context: number;
  /** The most matching lines, or without a pattern, files. */
  limit: number;
  /** The most characters to give. */
  room: number;
}

export interface Findings {
  text: string;
  matches: number;
  /** Why there may be more. */
  cut: "limit" | "room" | "time" | undefined;
  /** Whether some files could not be read, or changed while they were searched. */
  incomplete: boolean;
}

/** Each file's hits, by its path from the root. */
type Found = Map<string, Hit[]>;

export async function search(view: View, root: Place, query: Query, budget: Budget): Promise<Findings> {
  const program = findRipgrep((path) => !view.confined || !agentCanChange(view, path));
  if (!program) {
    throw new HandrailError(
      "UNSUPPORTED",
      `Searching needs ripgrep, which is missing or lies where the agent could change it. ${INSTALL_RIPGREP}`,
    );
  }
  const inFolder = lstatSync(root.real).isDirectory();
  if (!inFolder && query.pattern === undefined) {
    throw new HandrailError("NOT_A_FOLDER", `${root.path} is not a folder. Give a pattern to search in a file.`);
  }
  const excluded = [...hiddenPaths(view, root.path), ...remappedPaths(view, root.path)];
  const isHidden = underAny(excluded);
  const matchesGlob = await globMatcher(query.glob, root.path);
  const found: Found = new Map();
  let matches = 0;
  let lines = 0;
  let cut: Findings["cut"];
  const onOutput = hitParser(query.pattern === undefined, (printed, hit) => {
    const path = inFolder ? printed : basename(root.path);
    if (!found.has(path) && (!matchesGlob(path) || isHidden(path))) return true;
    if ((!hit || hit.column !== undefined) && ++matches > query.limit) cut = "limit";
    else if (++lines > query.room / "1:\n".length) cut = "room";
    else found.set(path, found.get(path) ?? []);
    if (hit && !cut) found.get(path)?.push(hit);
    return !cut;
  });

  const run = (input: string | number, args: string[]): Promise<RipgrepEnd> =>
    runRipgrep({ program, args: [...patternArguments(query), ...args], input, onOutput }, budget);
  const { timedOut, errors } = inFolder
    ? await inPinned(root.real, (at) => run(at("."), walkArguments(view, root, excluded, query.glob)))
    : await withFile(root, async ({ fd, stats }) => {
        if (!detectEncoding(await readRange(fd, 0, SNIFF_BYTES))) throw binaryFile(root, stats.size);
        return run(fd, ["--text"]);
      });
  if (errors !== "" && !errors.startsWith("rg: ./") && found.size === 0) throw badPattern(errors);
  const shown = await show(found, inFolder ? root.real : dirname(root.real), query);
  return {
    ...shown,
    cut: shown.cut ?? cut ?? (timedOut ? "time" : undefined),
    incomplete: shown.incomplete || errors !== "",
  };
}

function patternArguments({ pattern, context }: Query): string[] {
  if (pattern === undefined) return ["--files"];
  // PCRE2 only where it is needed: it silently finds nothing for a line break, which the default engine refuses.
  const engine = /\(\?<?[=!]|\\[1-9]/.test(pattern) ? "auto" : "default";
  return [...HIT_FORMAT, "--crlf", `--engine=${engine}`, `--context=${context}`, `--regexp=${pattern}`];
}

function walkArguments(view: View, root: Place, excluded: string[], glob: string | undefined): string[] {
  return [
    ...["--hidden", "--no-follow", "--no-ignore-messages"],
    ...(repositoryChain(view, root.path) ? [] : ["--no-require-git", "--no-ignore-parent"]),
    ...BULKY_FOLDERS.map((folder) => `--glob=!${folder}`),
    ...excluded.map((path) => `--glob=!/${path.replace(/[^\w/]/gu, "\\$&")}`),
    ...globArguments(glob),
  ];
}

function badPattern(errors: string): HandrailError {
  const cause = /^error: (.*)$/m.exec(errors)?.[1] ?? errors.split("\n")[0]?.replace(/^rg: /, "");
  return new HandrailError(
    "INVALID_ARGUMENT",
    `The pattern is not a valid regex: ${cause}. It is tried on one line at a time; escape ( ) [ { . * + ? with \\.`,
  );
}

async function inPinned<T>(real: string, use: (at: (name: string) => string) => T | Promise<T>): Promise<T> {
  const folder = pinFolder(real);
  try {
    return await use(folder.at);
  } finally {
    folder.close();
  }
}

async function show(found: Found, base: string, { pattern, room }: Query): Promise<Findings> {
  const shown: Findings = { text: "", matches: 0, cut: undefined, incomplete: false };
  const isMatch = (line: string): boolean => pattern === undefined || /^\d+:/.test(line);
  for (const [path, hits] of [...found].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const real = join(base, path);
    const lines = await (pattern === undefined
      ? inPinned(dirname(real), (at) => lstatSync(at(basename(real))) && [oneLine(path)])
      : withFile({ path, real }, (file) => showHits(file, hits))
    ).catch(() => undefined);
    if (!lines) shown.incomplete = true;
    // Context that leads up to a match past the limit.
    if (!lines?.some(isMatch)) continue;
    let heading = pattern === undefined ? "" : `${shown.text === "" ? "" : "\n"}${oneLine(path)}\n`;
    for (const line of lines) {
      if (shown.text.length + heading.length + line.length >= room) return { ...shown, cut: "room" };
      shown.text += `${heading}${line}\n`;
      heading = "";
      if (isMatch(line)) shown.matches++;
    }
  }
  return shown;
}
