import { foldName, isInside } from "./paths.ts";

/** Names that something outside the sandbox runs or obeys, in whichever folder they lie. */
export const PROTECTED_FILES: readonly string[] = [
  ...[".envrc", ".mcp.json", ".gitconfig", ".ripgreprc", ".exrc", ".nvim.lua"],
  ...[".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"],
  ...[".zshrc", ".zshenv", ".zprofile", ".zlogin", ".zlogout"],
];

/** The folders of editors and MCP clients, each with its entries that can name a program to run. */
export const SETTINGS_FOLDERS: Readonly<Record<string, readonly string[]>> = {
  ".vscode": ["tasks.json", "launch.json", "settings.json", "mcp.json"],
  ".cursor": ["mcp.json", "hooks.json", "cli.json"],
  ".claude": ["settings.json", "settings.local.json", "hooks"],
  ".codex": ["config.toml", "hooks.json"],
  ".gemini": ["settings.json"],
  ".roo": ["mcp.json"],
  ".zed": ["settings.json", "tasks.json"],
  ".idea": ["watcherTasks.xml", "runConfigurations"],
};

/** Where projects keep git hooks under version control. */
export const HOOK_FOLDERS: readonly string[] = [".husky", ".githooks"];

const anyOf = (names: readonly string[]): string => `(?:${names.join("|").replaceAll(".", "\\.")})`;
const settings: string = Object.entries(SETTINGS_FOLDERS)
  .map(([folder, entries]) => `${anyOf([folder])}/${anyOf(entries)}`)
  .join("|");
const GIT_FOLDER = String.raw`\.git(?:/(?:modules|worktrees)/(?:(?!refs/|logs/)[^/]+/)*?(?!refs/|logs/)[^/]+)?`;

const HOOK = new RegExp(`/(?:${GIT_FOLDER}/hooks|${anyOf(HOOK_FOLDERS)})(?:/|$)`, "i");

const KINDS: [pattern: RegExp, what: string][] = [
  [HOOK, "a git hook"],
  [new RegExp(`/${GIT_FOLDER}/(?:config|config\\.worktree|commondir)$|/\\.git$`, "i"), "part of git's configuration"],
  [new RegExp(`/(?:${settings})(?:/|$)`, "i"), "an editor's or MCP client's configuration"],
  [new RegExp(`/${anyOf(PROTECTED_FILES)}$`, "i"), "a start-up file"],
];

/** What the path is, where a program outside the sandbox will later act on its content. Completes "PATH is ...". */
export function whyProtected(path: string, startupFiles: readonly string[]): string | undefined {
  const folded = foldName(path);
  if (startupFiles.some((file) => isInside(folded, foldName(file)))) return "a start-up file";
  return folded.includes("/.") ? KINDS.find(([pattern]) => pattern.test(folded))?.[1] : undefined;
}

export function isGitHook(path: string): boolean {
  return HOOK.test(path);
}
