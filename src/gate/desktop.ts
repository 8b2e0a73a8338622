import { type App, isApp, isSensitive } from "../state/apps.ts";
import { HandrailError } from "../state/errors.ts";
import { type Chord, chordKeys, foldChord } from "../state/keys.ts";
import { describeGrant, type Grant } from "../state/policy.ts";
import { agentCanChange } from "../view/resolve.ts";
import type { Ask, Facts, Judgement } from "./judgement.ts";

/** `acts` is true for whatever changes something, which a stop forbids. */
export type DesktopEffect = { kind: "desktop"; acts: boolean } & (
  | { action: "script"; language: "applescript" | "javascript"; script: string; app?: string }
  /** Input to an app, or a change to its windows. `app` is undefined where the target cannot be verified. */
  | { action: "drive"; app: App | undefined; what: string }
  /** Reading one app's elements. */
  | { action: "inspect"; app: App | undefined }
  | { action: "chord"; chord: Chord }
  /** Starting an app. `sources` are the files on the host that decide what that runs. */
  | { action: "start"; sources: string[] }
  /** Handing an app a path, or a URL that names no web host. A plain file is no folder, and has no run bit. */
  | { action: "open"; what: string; isPlainFile: boolean }
  /** `unmasked` is for a capture on a desktop that cannot black sensitive apps out. */
  | { action: "see"; unmasked?: boolean }
  /** `status` needs no grant. */
  | { action: "read_clipboard" | "write_clipboard" | "status" }
);

/** Files that their usual apps show, and do not run. */
const DOCUMENT = /\.(txt|md|log|csv|json|pdf|png|jpe?g|gif|webp|heic|mp3|wav|mp4|mov)$/i;

export function judgeDesktop(effect: DesktopEffect, facts: Facts): Judgement {
  const everyMode = alwaysAsked(effect, facts);
  const ask = everyMode ?? (facts.mode === "full_auto" ? undefined : usuallyAsked(effect, facts));
  return { asks: ask ? [ask] : [] };
}

function alwaysAsked(effect: DesktopEffect, { config }: Facts): Ask | undefined {
  if (effect.action === "chord") {
    const dangerous = config.dangerous_key_chords.some((names) => includesChord(effect.chord, configuredChord(names)));
    return dangerous ? { reason: `${spell(effect.chord)} may quit, close or delete something.` } : undefined;
  }
  if (effect.action === "see" && effect.unmasked) {
    return {
      reason:
        "The agent wants a picture of the screen. This desktop cannot black out terminals, password managers and " +
        "the like, so it would see all that is showing.",
    };
  }
  if (effect.action !== "drive" && effect.action !== "inspect") return undefined;
  const what = effect.action === "drive" ? effect.what : "read its window";
  if (!effect.app) {
    return { reason: `The agent wants to ${what}, and this desktop cannot tell which app would get that.` };
  }
  return isSensitive(effect.app, config.sensitive_bundle_ids)
    ? {
        reason: `${effect.app.name} (${effect.app.id}) is a sensitive app, outside the sandbox. The agent wants to ${what}.`,
      }
    : undefined;
}

function usuallyAsked(effect: DesktopEffect, { grants, view }: Facts): Ask | undefined {
  const has = (kind: Grant["kind"]): boolean => grants.some((grant) => grant.kind === kind);
  switch (effect.action) {
    case "status":
      return undefined;
    case "script":
      return { reason: "A script can do anything, outside the sandbox." };
    case "see":
      return has("screen") ? undefined : askFor({ kind: "screen" });
    case "read_clipboard":
      return has("clipboard") ? undefined : askFor({ kind: "clipboard" });
    case "write_clipboard":
      // An app that the agent drives can copy anything to it already.
      return has("app") || has("clipboard") ? undefined : { reason: "This replaces what is on your clipboard." };
    case "inspect":
      return has("screen") ? undefined : askForApp(effect.app, grants);
    case "drive":
      return askForApp(effect.app, grants);
    case "chord":
      return mayLeaveTheApp(effect.chord)
        ? { reason: `${spell(effect.chord)} may be a shortcut of the desktop itself, or stand for another one.` }
        : undefined;
    case "start": {
      const own = effect.sources.find((file) => agentCanChange(view, file));
      return own ? { reason: `The agent can change ${own}, and this runs it outside the sandbox.` } : undefined;
    }
    case "open":
      return effect.isPlainFile && DOCUMENT.test(effect.what)
        ? undefined
        : { reason: `Opening ${effect.what} could run it or send data out, outside the sandbox.` };
  }
}

function askFor(grant: Grant): Ask {
  return { reason: `The agent wants to ${describeGrant(grant)}.`, grant };
}

function askForApp(app: App | undefined, grants: Grant[]): Ask | undefined {
  const granted = !app || grants.some((grant) => grant.kind === "app" && isApp(app, grant.id));
  return granted ? undefined : askFor({ kind: "app", id: app.id });
}

function configuredChord(names: string[]): Chord {
  try {
    return foldChord(names);
  } catch (error) {
    if (!(error instanceof HandrailError)) throw error;
    throw new HandrailError("CONFIG_INVALID", `dangerous_key_chords in the config is wrong: ${error.message}`);
  }
}

/** More modifiers make a chord no safer: cmd+shift+w closes more than cmd+w. */
function includesChord(pressed: Chord, listed: Chord): boolean {
  return pressed.key === listed.key && listed.modifiers.every((modifier) => pressed.modifiers.includes(modifier));
}

/** The system takes some chords before the front app sees them, and apps read ctrl+й as ctrl+q. */
function mayLeaveTheApp({ modifiers, key = "" }: Chord): boolean {
  const [ctrl, alt, meta] = (["ctrl", "alt", "meta"] as const).map((modifier) => modifiers.includes(modifier));
  if ((ctrl || alt || meta) && /[^ -~]/.test(key)) return true;
  if (process.platform === "darwin") {
    // The system's own screenshots black nothing out, and neither does Mission Control.
    const shoots = meta && (modifiers.includes("shift") ? /^[3-6#$%^]$/ : /^[#$%^]$/).test(key);
    const switches = (meta && /^(tab|escape)$/.test(key)) || (ctrl && /^(up|down|left|right|f\d+)$/.test(key));
    return Boolean(shoots || switches || ((ctrl || alt || meta) && key === "space"));
  }
  return Boolean(meta || (alt && (ctrl || /^(space|tab|escape|f\d+)$/.test(key))) || (ctrl && key === "escape"));
}

function spell(chord: Chord): string {
  return chordKeys(chord)
    .map((key) => (key === "meta" ? (process.platform === "darwin" ? "cmd" : "super") : key))
    .join("+");
}
