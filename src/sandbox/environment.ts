import { isAbsolute, join } from "node:path";
import { displayEnvironment } from "../state/display.ts";
import { homeFolder } from "../state/folders.ts";
import { SYSTEM_PATH } from "../state/programs.ts";
import { isSecretName } from "../state/secrets.ts";
import { entryAt, followLinks, isInside } from "../view/paths.ts";
import type { View } from "../view/view.ts";
import type { LaunchRequest } from "./launch.ts";

type Environment = Record<string, string>;

/** Besides the names that logs mask. */
const SECRET_NAME = /WEBHOOK|(^|_)(KEYS|AUTHORIZATION|JWT|BEARER|SESSION)(_|$)|_PWD$|CONNECTION_?STRING/i;
const SECRET_VALUE =
  /:\/\/[^/\s@]*(:[^/\s@]+|[^/\s@]{20})@|PRIVATE KEY-----|\b(gh[pousr]_|github_pat_|glpat-|sk-|sk_live_|xox[abps]-|npm_|AKIA|AIza|eyJ)[\w-]{16}|password=/;
/** Ways to the user's desktop, agents and daemons. */
const SESSION_NAME =
  /^(DISPLAY|WAYLAND_.*|XAUTHORITY|ICEAUTHORITY|DBUS_.*|AT_SPI_.*|XDG_RUNTIME_DIR|SWAYSOCK|I3SOCK|HYPRLAND_.*|SSH_AGENT_PID|GPG_AGENT_INFO|GPG_TTY|GNOME_KEYRING_.*|KRB5CCNAME|TMUX(_PANE)?|STY|KITTY_LISTEN_ON|NVIM|VSCODE_.*|.*_ASKPASS|.*_SOCK(ET)?)$/;
/** These only sound secret. */
const ADDRESS_NAME = /^(SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS|XDG_SESSION_\w+|DESKTOP_SESSION|SESSION_MANAGER)$/;
/** Where desktops start the ssh agent, in the runtime folder. */
const SSH_AGENTS = ["gcr/ssh", "keyring/ssh", "openssh_agent", "ssh-agent.socket"];
/** What would load code into a program that runs on the host unasked, or point git at another repository. */
const LOADER_NAME = /^(BASH_ENV|ENV|BASH_FUNC_.*|LD_.*|DYLD_.*|GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE)|CDPATH)$/;
const HOST_ONLY_NAME = /_proxy$|^(TMP|TEMP|XDG_(CONFIG|DATA|STATE)_HOME|npm_config_(userconfig|cache))$/i;

const NON_BLOCKING: Environment = {
  ...{ PAGER: "cat", GIT_PAGER: "cat", MANPAGER: "cat", SYSTEMD_PAGER: "cat", GH_PAGER: "cat", AWS_PAGER: "" },
  // An editor that fails tells the agent that it was needed. Git's accepts the message that git proposes.
  ...{ EDITOR: "false", VISUAL: "false", GIT_EDITOR: "true", GIT_TERMINAL_PROMPT: "0" },
};

/** A check for updates or a usage report would put a prompt for its host before the human. */
const QUIET: Environment = {
  ...{ npm_config_update_notifier: "false", NO_UPDATE_NOTIFIER: "1", PIP_DISABLE_PIP_VERSION_CHECK: "1" },
  ...{ DENO_NO_UPDATE_CHECK: "1", GH_NO_UPDATE_NOTIFIER: "1", CHECKPOINT_DISABLE: "1", DO_NOT_TRACK: "1" },
  ...{ NEXT_TELEMETRY_DISABLED: "1", ASTRO_TELEMETRY_DISABLED: "1", DOTNET_CLI_TELEMETRY_OPTOUT: "1" },
};

/** Where each tool keeps what it downloads or builds. */
const CACHES: Environment = {
  ...{ XDG_CACHE_HOME: "xdg", XDG_STATE_HOME: "state", npm_config_cache: "npm" },
  // Elsewhere node-gyp follows XDG_CACHE_HOME, and npm 11 warns of this variable in every command.
  ...(process.platform === "darwin" && { npm_config_devdir: "node-gyp" }),
  ...{ YARN_CACHE_FOLDER: "yarn", YARN_GLOBAL_FOLDER: "yarn-berry", COREPACK_HOME: "corepack" },
  ...{ BUN_INSTALL_CACHE_DIR: "bun", DENO_DIR: "deno", PIP_CACHE_DIR: "pip", UV_CACHE_DIR: "uv" },
  ...{ POETRY_CACHE_DIR: "poetry", MPLCONFIGDIR: "matplotlib", CARGO_HOME: "cargo", GOCACHE: "go-build" },
  ...{ GOPATH: "go", GOMODCACHE: "go/pkg/mod", GRADLE_USER_HOME: "gradle", NUGET_PACKAGES: "nuget" },
  ...{ DOTNET_CLI_HOME: "dotnet", COMPOSER_HOME: "composer", BUNDLE_USER_HOME: "bundler", GEM_SPEC_CACHE: "gem" },
  ...{ CCACHE_DIR: "ccache", CLANG_MODULE_CACHE_PATH: "clang", CHROME_CONFIG_HOME: "chrome" },
};

export function holdsSecret(text: string): boolean {
  return SECRET_VALUE.test(text);
}

function isSecret(name: string, value: string): boolean {
  return isSecretName(name) || SECRET_NAME.test(name) || holdsSecret(value);
}

/** The ways to the user's desktop and agents. Clients drop these variables, so the desktop is asked too. */
export function sessionEnvironment(login: Environment): Environment {
  const known = { ...displayEnvironment(), ...login };
  const sockets = known.XDG_RUNTIME_DIR ? SSH_AGENTS.map((name) => `${known.XDG_RUNTIME_DIR}/${name}`) : [];
  const agent = sockets.find((path) => entryAt(path)?.isSocket());
  return keep(
    { ...(agent && { SSH_AUTH_SOCK: agent }), ...known },
    (name, value) => ADDRESS_NAME.test(name) || (SESSION_NAME.test(name) && !isSecret(name, value)),
  );
}

/** For a command that the human has let run unconfined. */
export function hostEnvironment(request: LaunchRequest): Environment {
  return { ...sessionEnvironment(request.login), ...commandEnvironment(request) };
}

/** The login environment as any command gets it. */
function commandEnvironment({ login, config, terminal }: LaunchRequest): Environment {
  const harmless = (name: string, value: string): boolean =>
    // Git refuses to start where one of a numbered set is missing.
    /^GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+)$/.test(name) ? false : !SESSION_NAME.test(name) && !isSecret(name, value);
  return {
    ...keep(login, harmless),
    ...(terminal ? {} : NON_BLOCKING),
    ...keep(login, (name) => config.pass_env.includes(name)),
  };
}

export function sandboxEnvironment(request: LaunchRequest): Environment {
  const { scratch } = request.view;
  const caches = Object.entries(CACHES).map(([name, folder]) => [name, join(scratch, "cache", folder)]);
  const inherited = keep(commandEnvironment(request), (name) => !HOST_ONLY_NAME.test(name));
  return {
    RUSTUP_HOME: join(homeFolder, ".rustup"),
    ...QUIET,
    ...inherited,
    ...Object.fromEntries(caches),
    MAVEN_OPTS: `${inherited.MAVEN_OPTS ?? ""} -Dmaven.repo.local=${join(scratch, "cache/maven")}`.trim(),
    TMPDIR: process.platform === "linux" ? "/tmp" : join(scratch, "tmp"),
    // Where zsh keeps its here-documents.
    ...(process.platform === "darwin" && { TMPPREFIX: join(scratch, "tmp/zsh") }),
    HANDRAIL_SANDBOX: "1",
  };
}

/** For a known program that runs on the host: nothing that the agent could have written is found or loaded. */
export function trustedEnvironment(request: LaunchRequest): Environment {
  const folders = (request.login.PATH ?? "").split(":").filter((folder) => isTrusted(request.view, folder));
  return {
    ...keep(commandEnvironment(request), (name) => !LOADER_NAME.test(name)),
    PATH: [...new Set([...folders, ...SYSTEM_PATH.filter((folder) => isTrusted(request.view, folder))])].join(":"),
  };
}

function isTrusted(view: View, folder: string): boolean {
  if (!isAbsolute(folder)) return false;
  const { path, links } = followLinks(folder);
  const steps = [path, ...links.map((link) => link.path)];
  return !steps.some((step) => [...view.writable, view.scratch].some((open) => isInside(step, open)));
}

export function keep(env: Environment, test: (name: string, value: string) => boolean): Environment {
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => test(name, value)));
}
