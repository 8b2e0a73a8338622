/** An application, as grants name it. */
export interface App {
  /** The bundle id; on Linux the desktop-file id, or else the window class. */
  id: string;
  name: string;
  /** Other ids that name it, such as its window class. */
  aliases?: string[];
  /** The `Categories` of its desktop file. */
  categories?: string[];
}

/** Ids are compared without case, and a desktop-file id with or without its suffix. */
export function isApp(app: App, id: string): boolean {
  const wanted = id.toLowerCase().replace(/\.desktop$/, "");
  return [app.id, ...(app.aliases ?? [])].some((own) => [wanted, id.toLowerCase()].includes(own.toLowerCase()));
}

const SENSITIVE_CATEGORIES = ["TerminalEmulator", "Settings", "DesktopSettings", "Security", "PackageManager"];

/** Words that mark an id as a terminal, a password manager or a settings app, on any platform. */
const SENSITIVE_WORDS =
  /terminal|password|keychain|keyring|keepass|bitwarden|lastpass|dashlane|enpass|nordpass|kwallet|pinentry|askpass|systemsettings|systempreferences|control-center/;

/** Ids, or the last part of ids. Editors are here because they host MCP clients, and terminals too. */
const SENSITIVE_NAMES = new Set(
  [
    "xterm uxterm debian-xterm debian-uxterm urxvt rxvt st st-256color konsole yakuake kitty alacritty wezterm foot",
    "footclient ghostty tilix terminator terminology guake tilda ptyxis console kgx iterm2 warp warp-stable hyper tabby",
    "blackbox sakura rio seahorse secrets authenticator proton-pass gcr-prompter scripteditor2 automator shortcuts",
    "claude claude-desktop claudefordesktop codex chatgpt com.openai.chat cursor com.todesktop.230313mzl4w4u92 code",
    "code-oss code-insiders vscode vscodeinsiders codium vscodium windsurf zed kiro goose lm-studio lmstudio",
    "krunner rofi dmenu wofi fuzzel xfce4-appfinder spotlight gnome-shell plasmashell",
    "activitymonitor diskutility com.apple.installer com.raycast.macos alfred",
  ].flatMap((line) => line.split(" ")),
);

/** Programs that ask the human for consent or for a login. */
const CONSENT_APPS =
  /^com\.apple\.(usernotificationcenter|securityagent|localauthentication|coreauth|loginwindow|coreservices\.uiagent|accessibility\.universalaccessauthwarn)|^(com\.apple\.)?osascript$|polkit|policykit|portal\.desktop\.|xdg-desktop-portal-(gnome|kde)|^desktop-shell-prompt$/;

export function idsOf(app: App): string[] {
  return [app.id, ...(app.aliases ?? [])].map((id) => id.toLowerCase());
}

/** Such an app asks every time, and is blacked out of captures. `more` are the user's own. */
export function isSensitive(app: App, more: readonly string[]): boolean {
  return (
    more.some((id) => isApp(app, id)) ||
    SENSITIVE_CATEGORIES.some((category) => app.categories?.includes(category)) ||
    idsOf(app).some(
      (id) =>
        SENSITIVE_WORDS.test(id) || SENSITIVE_NAMES.has(id) || SENSITIVE_NAMES.has(id.slice(id.lastIndexOf(".") + 1)),
    )
  );
}

/** Where the human says yes. It is never driven or captured, in any mode. */
export function isForHumanOnly({ app, title = "" }: { app: App; title?: string }): boolean {
  return /^Handrail (approval|dashboard)/.test(title) || idsOf(app).some((id) => CONSENT_APPS.test(id));
}
