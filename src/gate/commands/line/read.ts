import { createContext, runInContext } from "node:vm";
import { parse } from "unbash";
import { count } from "../../../state/text.ts";
import { MAX_DEPTH, readCall, readSetting } from "./calls.ts";
import { type Line, literal } from "./line.ts";
import { type Context, holdsSubscriptCode, type Reader, spend } from "./reader.ts";
import { walk } from "./walk.ts";

export interface Source {
  command: string;
  argv?: string[];
  shell: "bash" | "zsh";
  cwd: string;
  env: Record<string, string>;
  stdin?: string;
}

const MAX_CHARACTERS = 1_000_000;
const MAX_WORDS = 20_000;
const MAX_SECONDS = 2;
const SURELY_QUICK = 1000;

export const TOO_LARGE = `The command is past what the rules can read: ${count(MAX_CHARACTERS, "character")}, ${count(MAX_WORDS, "word")}, ${MAX_DEPTH} nested wrappers, ${MAX_SECONDS} s of parsing. Write it to a script file and run that.`;

/** Glob qualifiers and expansion flags that run code in zsh, where bash sees a pattern or a name. */
const ZSH_CODE = /[^\s$<>=(]\((?:[^()\s]{0,20}e[^\w\s)]|[^()\s]{0,20}\+\w)|\$\{\([^)]{0,20}[e%]|\$\{?~/;
/** Outside quotes, zsh gives these a meaning of its own. */
const ZSH_DIFFERS = /[$`(){}^#!]|\*\*|(^|\s)=|<[\d-]|\b(path|fpath|cdpath)=/;

/** Reads shell text without running any of it. Undefined where it is past the limits. */
export function readLine(source: Source): Line | undefined {
  const { command, stdin = "", env } = source;
  const size = command.length + stdin.length + Object.values(env).join("").length;
  return withinLimits(size, () => readSettled(source));
}

/** Reads what was typed at a prompt. A shell goes on after a line that it cannot read, so then each is read alone too. */
export function readTyped(text: string, cwd: string): Line[] | undefined {
  const readOne = (command: string): Line => readSettled({ command, shell: "bash", cwd, env: {} });
  return withinLimits(text.length, () => {
    const whole = readOne(text);
    return [whole, ...(whole.malformed ? text.split("\n").map(readOne) : [])];
  });
}

let timedContext: object | undefined;

function withinLimits<T>(size: number, work: () => T): T | undefined {
  try {
    if (size <= SURELY_QUICK) return work();
    // Some nestings make the parser slow, and only the VM can interrupt it.
    timedContext ??= createContext();
    return runInContext("work()", Object.assign(timedContext, { work }), { timeout: MAX_SECONDS * 1000 });
  } catch (error) {
    // A limit was passed, or the stack overflowed. V8 calls that a syntax error where it was compiling a regex.
    if (error instanceof RangeError || String(error).endsWith("Stack overflow")) return undefined;
    if (Object(error).code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  }
}

function readSettled(source: Source): Line {
  const first = read(source, "set once");
  if (isMisled(first)) return read(source, "none").line;
  // `for c in node go; do $c --version; done` names its programs after all. Few lines need that slower reading.
  const mayUnroll = first.line.unknowns.length > 0 && source.command.length <= SURELY_QUICK;
  const unrolled = mayUnroll && source.command.match(/\bfor\s/g)?.length === 1 ? read(source, "loops too") : undefined;
  return unrolled && !isMisled(unrolled) ? unrolled.line : first.line;
}

/** A loop or a function can run a later assignment before an earlier use. */
function isMisled({ used, unsettled }: Reader): boolean {
  return [...used].some((name) => unsettled.has(name) || (unsettled.has("*") && name !== "HOME"));
}

function read({ command, argv, shell, cwd, env, stdin }: Source, trusts: Reader["trusts"]): Reader {
  const line: Line = {
    ...{ calls: [], redirects: [], variables: [], unknowns: [], functions: new Set() },
    ...{ malformed: false, forkBomb: false, plain: true },
  };
  const reader: Reader = {
    line,
    cwd,
    trusts,
    zsh: shell === "zsh",
    values: new Map(),
    assigned: new Set(),
    used: new Set(),
    unsettled: new Set(),
    inputReplaced: false,
    hasSubscriptCode: Object.values(env).some(holdsSubscriptCode),
    wordsLeft: MAX_WORDS - (argv?.length ?? 0),
    charactersLeft: MAX_CHARACTERS,
    readScript(text: string, context: Context): void {
      spend(reader, text.length);
      if (context.depth > MAX_DEPTH) throw new RangeError();
      if (reader.zsh) noteZsh(line, text);
      walk(reader, parse(text), context);
    },
  };
  const input = stdin === undefined ? "other" : { text: stdin };
  const context: Context = { input, writesFile: false, certain: true, depth: 0 };
  for (const [name, value] of Object.entries(env)) readSetting(reader, name, literal(value), true, context);
  if (reader.wordsLeft < 0) throw new RangeError();
  if (argv) readCall(reader, argv.map(literal), context);
  else reader.readScript(command, context);
  if (reader.hasSubscriptCode && (line.subtlety || line.calls.some(({ args }) => args[0]?.text === "-v"))) {
    line.unknowns.push("A quoted array subscript holds a command, which the shell may run.");
  }
  return reader;
}

function noteZsh(line: Line, text: string): void {
  const unquoted = text.replace(/\\.|'[^']*'|"[^"$`\\]*"/gs, "'");
  if (ZSH_DIFFERS.test(unquoted)) line.subtlety = "zsh may read it differently from bash";
  if (ZSH_CODE.test(unquoted))
    line.unknowns.push("It has zsh syntax that can run commands which the rules cannot see.");
}
