import { HandrailError } from "../state/errors.ts";
import { findProgram } from "../state/programs.ts";
import { shellQuote } from "../state/text.ts";
import { type JobFile, jobFile, jobPaths } from "./record.ts";

/** Every process of a job inherits this variable, which finds it again after it has left the job's session. */
export const JOB_VARIABLE = "HANDRAIL_JOB";

export interface WrapperOptions {
  /** Keep stdout and stderr apart too, besides the log that has both. */
  split: boolean;
  maxLogBytes: number;
  /** The command's input and output are this terminal, whose owner writes the log. The wrapper has it as descriptor 5. */
  terminal?: { path: string; slave: number };
}

/**
 * Runs in the command's place, as the parent of its shell. It outlasts a signal to the group,
 * and prints a message where a signal ended that shell.
 */
const SUPERVISOR = 'trap : HUP INT QUIT TERM; "$@"; exit $?';

/**
 * From a socket bash reads a byte at a time, so on Linux a command comes in a file, as descriptor 8. The bash of macOS
 * reads a file no faster, and gets it on descriptor 3.
 */
export const COMMAND_IN_FILE: boolean = process.platform === "linux";
const READ: string = `IFS= read -r -d '' -u ${COMMAND_IN_FILE ? 8 : 3}`;

/**
 * Gives its pid on descriptor 3 and waits for a line there, then reads the folder and the command.
 * It is one line, so that the line numbers in error messages are the command's own.
 */
const BOOTSTRAP = [
  "echo $$ >&3",
  `read -u 3 && ${READ} REPLY && ${READ} BASH_EXECUTION_STRING || exit`,
  "exec 2>&6 3<&- 6>&- 8<&-",
  'cd -- "$REPLY" || exit',
  "unset REPLY OLDPWD",
  'eval -- "$BASH_EXECUTION_STRING"',
].join("; ");

const programs = new Map<string, string>();

export function systemProgram(name: string): string {
  const path = programs.get(name) ?? findProgram(name);
  if (!path) throw new HandrailError("EXEC_FAILED", `${name} is not installed in a system folder. Install it.`);
  programs.set(name, path);
  return path;
}

/** The argv of the process that leads a job. It stays outside the sandbox, which `prefix` enters. */
export function wrapperArgv(id: string, prefix: string[], options: WrapperOptions): string[] {
  const bash = systemProgram("bash");
  // In a session of its own, the command gets Ctrl-C and the sandbox around it does not.
  const session = options.terminal && process.platform === "linux" ? [systemProgram("setsid"), "-c"] : [];
  const inside = ["/bin/sh", "-c", SUPERVISOR, "sh", ...session, bash, "--norc", "-c", BOOTSTRAP, "bash"];
  // With -p, bash takes no start-up file, function or option from the environment.
  return [bash, "--norc", "-p", "-c", wrapperScript(id, options), "handrail-job", ...prefix, ...inside];
}

/**
 * Output reaches the files through pipes: given the file itself, `echo x > /dev/stderr` would empty it.
 * Descriptor 4 tells the server the exit status, and closes once the last byte of output is stored.
 */
function wrapperScript(id: string, { split, maxLogBytes, terminal }: WrapperOptions): string {
  const file = (name: JobFile): string => shellQuote(jobFile(id, name));
  const relay = (copy: string): string =>
    `>(trap '' HUP INT QUIT TERM XFSZ; ulimit -f ${Math.ceil(maxLogBytes / 1024)} 2>&-; ` +
    `exec ${systemProgram("tee")} -a ${copy} >>${file("log")} 2>&4 3>&- 4>&- 5>&- 8<&-)`;
  const traces = jobPaths(id).map(shellQuote).join(" ");
  return [
    "set +o posix; trap : HUP INT QUIT TERM PIPE",
    terminal ? takeTerminal(terminal.path) : `exec 5> ${relay(split ? file("stdout") : "")}; out=$!`,
    split ? `exec 6> ${relay(file("stderr"))}; err=$!` : "exec 6>&5",
    `exec 7>>${file("exit")} 2>>${file("launcher")}`,
    `"$@" ${terminal ? "<&5 " : ""}>&5 4>&- 5>&- 7>&-`,
    "status=$?",
    "exec 2>/dev/null 5>&- 6>&-",
    "echo $status >&7; echo $status >&4",
    // A shell that got no command leaves nothing behind, once the server has read why or has gone.
    `[ -s ${file("job.json")} ] || { read <&4; ${systemProgram("rm")} -rf ${traces}; }`,
    ...(terminal ? ["read <&4"] : []),
    "exec 4>&-",
    "wait $out $err",
  ].join("\n");
}

/** macOS has no `setsid` program. There the wrapper's session gets the terminal, by opening it. */
function takeTerminal(path: string): string {
  return process.platform === "linux" ? "" : `exec 5<>${shellQuote(path)}`;
}

export interface Command {
  /** Shell text. With `argv`, those words quoted. */
  command: string;
  argv?: string[];
  shell: "bash" | "zsh";
  env: Record<string, string>;
}

/** One program with literal arguments. */
const PLAIN_CALL = /^([a-z][\w.-]*)(?: (?:[\w@%+=:,./ -]|'[^'\n]*'|"[^"$`\\\n]*")*)?$/;
/** These are bash's own words, whatever is on PATH. */
const RESERVED = /^(case|coproc|do|done|elif|else|esac|fi|for|function|if|in|select|then|time|until|while)$/;

/** `bash -c` becomes a lone program where `eval` forks. Only what is on PATH and no builtin gets into the hash table. */
function withoutFork(command: string): string {
  const program = command.length <= 500 && PLAIN_CALL.exec(command)?.[1];
  if (!program || RESERVED.test(program)) return command;
  return `{ hash ${program} && hash -t ${program}; } &>/dev/null && exec ${command}; ${command}`;
}

/** What the waiting bash evaluates. Variables go through `env`: bash evaluates what is assigned to some names. */
export function commandText({ command, argv, shell, env }: Command): string {
  const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  if (!argv && shell === "bash" && variables.length === 0) return withoutFork(command);
  const words = argv ?? [systemProgram(shell), shell === "zsh" ? "-f" : "--norc", "-c", "--", command, shell];
  const whole = variables.length > 0 ? [systemProgram("env"), ...variables, ...words] : words;
  return `exec -- ${whole.map(shellQuote).join(" ")}`;
}
