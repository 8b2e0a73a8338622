import { dirname, join } from "node:path";
import { homeFolder } from "../state/folders.ts";
import { entryAt, isInside, sharedFolder } from "../view/paths.ts";
import { whyProtected } from "../view/protected.ts";
import { type ResolvedPath, resolvePath } from "../view/resolve.ts";
import { isShadowed } from "../view/scratch.ts";
import type { View } from "../view/view.ts";
import { zoneAt } from "../view/zones.ts";
import { gitFolderOf } from "./git-config.ts";
import type { LaunchRequest } from "./launch.ts";
import { visibleHostSockets } from "./linux/sockets.ts";
import { explainNetwork } from "./network/join.ts";
import { findShields } from "./shields.ts";

type Job = Pick<LaunchRequest, "view" | "cwd" | "readOnly" | "sessionId"> & { startedAt: number; failed: boolean };

const MAX_LINES = 20;
const MAX_NOTES = 3;
const NOT_WRITTEN = /read-only file system|EROFS|resource busy|EBUSY|operation not permitted|EPERM/i;
/** SQLite keeps the system's own words to itself. */
const READ_ONLY = /read-only file system|EROFS|unable to open database|readonly database/i;
const ASK_TO_WRITE = " is read-only in the sandbox: ask with request_access (write: true).";
const NOT_SEEN =
  /no such file|ENOENT|not found|cannot find|can't (open|cd)|does not exist|nonexistent|permission denied|EACCES|connection refused|ECONNREFUSED/i;
const NOT_MADE = /cannot (create|touch|make)|nonexistent|mkdir/i;
const PATH_WORD = /['"‘`]([^'"‘’`\n]+)['"’`]|(?<!\w)((?:~|\.{1,2})?\/[^\s:'"‘’`,()]+|\.[\w-][^\s:'"‘’`,()]*)/g;
const NEEDS_NPM_TOKEN = /\b(E401|E403|ENEEDAUTH|ERR_PNPM_FETCH_40[13]|YN0041)\b|npm (error|ERR!) code E404/;

/** Reply fields that explain a failure which the sandbox caused, from the end of a sandboxed command's output. */
export async function explainOutput(output: string, job: Job): Promise<Record<string, string>> {
  if (!job.view.confined) return {};
  const paths = withOneFolder(explainPaths(output, job), job.view);
  const notes = new Set([...explainTools(output, job), ...(paths.length > 0 ? paths : explainFolder(output, job))]);
  const fields = await explainNetwork(output, job);
  return notes.size === 0 ? fields : { sandbox: [...notes].slice(0, MAX_NOTES).join(" "), ...fields };
}

/** A line that goes on after a failed step exits with 0, so the output is read whatever the exit code. */
function explainPaths(output: string, job: Job): string[] {
  if (!NOT_WRITTEN.test(output) && !NOT_SEEN.test(output)) return [];
  const complaints = output.split("\n").filter((line) => NOT_WRITTEN.test(line) || NOT_SEEN.test(line));
  return complaints.slice(-MAX_LINES).flatMap((line) => {
    const text = line.slice(0, 1000);
    const words = [...text.matchAll(PATH_WORD)].map(([, quoted, bare]) => quoted ?? bare ?? "");
    // A shell gives the path unquoted, just before the cause.
    const unquoted = text
      .split(": ")
      .slice(1, -1)
      .slice(-1)
      .map((part) => part.replace(/^(cannot|can't) (create|open|cd to) /, ""));
    const write = NOT_WRITTEN.test(line) || NOT_MADE.test(line);
    // A line names the program first and its operand last.
    const notes = [...words, ...unquoted.filter((part) => !/['"‘`]/.test(part))].map((word) => {
      // Python and Node give the cause where others give the path, or quote it.
      if (!word.includes("/") && (NOT_WRITTEN.test(word) || NOT_SEEN.test(word))) return undefined;
      const target = tryResolve(job.view, word, job.cwd);
      return target && explainPath(target, write && !(line.startsWith(`${word}:`) && unquoted.length > 0), job);
    });
    return notes.findLast(Boolean) ?? [];
  });
}

/** A loop fails on file after file, and one request for their folder serves them all. */
function withOneFolder(notes: string[], view: View): string[] {
  const alike = new Set(notes.filter((note) => note.endsWith(ASK_TO_WRITE)));
  if (alike.size < 2) return notes;
  const folder = sharedFolder([...alike].map((note) => note.slice(0, -ASK_TO_WRITE.length)));
  if (isInside(homeFolder, folder.slice(0, -1)) || zoneAt(view.zones, folder)?.access !== "read") return notes;
  return [folder + ASK_TO_WRITE, ...notes.filter((note) => !alike.has(note))];
}

/** Some programs do not say what they could not write. It is most likely in the folder that they ran in. */
function explainFolder(output: string, { view, cwd, failed }: Job): string[] {
  const zone = failed && READ_ONLY.test(output) ? zoneAt(view.zones, cwd) : undefined;
  if (zone?.access !== "read" || zone.seal) return [];
  return [
    `It ran in ${cwd}, which is read-only in the sandbox: ask for what it writes with request_access (write: true).`,
  ];
}

function explainPath(target: ResolvedPath, write: boolean, { view, readOnly }: Job): string | undefined {
  const { path, access } = target;
  const zone = zoneAt(view.zones, path);
  if (isInside(path, "/proc") || isInside(path, "/dev")) return undefined;
  if (isShadowed(target))
    return `${path} is in the computer's /tmp, and the sandbox has its own: ask with request_access.`;
  if (access === "none" && entryAt(path)?.isSocket()) return socketNote(path);
  if (access === "none" && (write || entryAt(path))) {
    if (zone?.seal && !zone.liftable) return `${path} is hidden (${zone.seal}), and no grant opens it: ask the user.`;
    const what = write && whyProtected(path, view.startupFiles);
    if (what) return protectedNote(path, what);
    const state = entryAt(path)
      ? "exists, but is hidden from the sandbox"
      : "is outside the sandbox, and was not written";
    return `${path} ${state}: ask with request_access${write && !entryAt(path)?.isFile() ? " (write: true)" : ""}.`;
  }
  if (!write) return entryAt(path)?.isSocket() && isHostSocket(view, path) ? socketNote(path) : undefined;
  if (zone?.seal && !zone.liftable)
    return `${zone.path} is read-only (${zone.seal}), and no grant changes that: use sandbox: false, which asks the user.`;
  if (zone?.access === "read") return path + ASK_TO_WRITE;
  if (zone?.access !== "write" || zone.scratch) return undefined;
  if (readOnly) return `This line ran as one that only reads, so ${path} was not written.`;
  if (!entryAt(zone.path)) return `${zone.path} is granted but does not exist: create it with write_file.`;
  if (path === zone.path) {
    return `${path} is itself a workspace or a grant, so a command can change what it holds but not remove, move or replace it: use sandbox: false, which asks the user.`;
  }
  const shield = findShields(view, "sandbox").find((found) => isInside(path, found.path));
  const what = whyProtected(path, view.startupFiles);
  // One note for a whole folder, however many of its files a removal names.
  if (shield && shield.path !== path) return protectedNote(`Each file in ${shield.path}`, what ?? "read-only");
  return what || shield ? protectedNote(path, what ?? "read-only") : undefined;
}

function protectedNote(subject: string, what: string): string {
  return `${subject} is ${what}, so commands cannot change it: use write_file or edit_file, or to remove, move or chmod it, sandbox: false.`;
}

/** Seatbelt cannot tell whose a socket is, so it only lets those in the scratch folders through. */
function isHostSocket(view: View, path: string): boolean {
  return process.platform === "linux" ? visibleHostSockets(view).includes(path) : !isInside(path, view.scratch);
}

function socketNote(path: string): string {
  return `${path} is a socket, and none of the host's is reachable: if it is needed, use sandbox: false, which asks the user.`;
}

function explainTools(output: string, { view, cwd, failed }: Job): string[] {
  const notes: string[] = [];
  const npmrc = join(homeFolder, ".npmrc");
  if (NEEDS_NPM_TOKEN.test(output) && entryAt(npmrc) && resolvePath(view, npmrc, cwd).access === "none") {
    notes.push(
      `The tokens in ${npmrc} are hidden from the sandbox: if this needs one, ask for that file with request_access.`,
    );
  }
  if (/kill.*no such process|ESRCH/i.test(output)) {
    notes.push(
      "A command sees only its own processes: end a job with kill_background, or a host process with sandbox: false, which asks the user.",
    );
  }
  if (/unable to unlink old .*(resource busy|read-only file system)/i.test(output)) {
    notes.push("Git can check out protected files in a line that holds only git commands.");
  }
  if (/^xdg-open: no method available/m.test(output)) {
    notes.push("A command cannot reach the user's desktop: use app_open_path or app_open_url, if they are offered.");
  }
  if (/^No journal files were found/m.test(output) && tryResolve(view, "/var/log/journal", "/")?.access === "none") {
    notes.push("The system's journal is hidden from the sandbox: use sandbox: false, which asks the user.");
  }
  if (!failed) return notes;
  if (/Error opening terminal|(is not|must be run from|requires) a (terminal|tty)/i.test(output)) {
    notes.push("If it needs a terminal, use run_background with terminal: true.");
  }
  if (/docker\.sock|Docker daemon|connect to (the )?bus|open display|authentication agent/i.test(output)) {
    notes.push(
      "The host's daemons, agents and display are out of the sandbox's reach: use sandbox: false, which asks the user.",
    );
  }
  if (/could not read Username|Permission denied \(publickey|ssh: Could not resolve/.test(output)) {
    notes.push(
      "The user's credentials are hidden. Send git push, fetch, pull or clone as a line of its own, with USER@ in an https address, and it runs with them.",
    );
  }
  if (
    /\bhandrail(\.cjs)?'?(: (command )?not found|: No such file|$)|^NOT_FOUND: .*\b(request|approval)\b/m.test(output)
  ) {
    notes.push("Only the user can run handrail or approve a request: ask them, then call approve_command.");
  }
  const repository = output.includes("not a git repository") && hiddenRepository(view, cwd);
  if (repository)
    notes.push(`The repository ${repository} is hidden from the sandbox: ask with request_access (write: true).`);
  return notes;
}

/** The repository that a folder belongs to on the host, where the sandbox does not show it. */
function hiddenRepository(view: View, folder: string): string | undefined {
  const found = entryAt(join(folder, ".git"));
  if (!found) return folder === "/" ? undefined : hiddenRepository(view, dirname(folder));
  const pointed = found.isFile() ? gitFolderOf(join(folder, ".git"))?.replace(/\/worktrees\/[^/]+$/, "") : folder;
  return pointed && tryResolve(view, pointed, "/")?.access === "none" ? pointed : undefined;
}

/** Any text may stand between quotes in an error line. */
function tryResolve(view: View, word: string, cwd: string): ResolvedPath | undefined {
  try {
    return resolvePath(view, word, cwd);
  } catch {
    return undefined;
  }
}
