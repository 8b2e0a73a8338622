import { savedGrants, shortGrants } from "../gate/grants.ts";
import type { Facts } from "../gate/judgement.ts";
import { looseness } from "../gate/policy-change.ts";
import { sandboxFault } from "../sandbox/launch.ts";
import { loginEnvironment } from "../shell/login.ts";
import { loadConfig } from "../state/config.ts";
import type { Config } from "../state/config-schema.ts";
import type { Grant, Mode } from "../state/policy.ts";
import { thisProcess } from "../state/process.ts";
import { learnSecrets } from "../state/secrets.ts";
import type { Session } from "../tools/define.ts";
import { whyUncovered } from "../undo/record.ts";
import { undoScope } from "../view/resolve.ts";
import { buildView } from "../view/view.ts";
import { chooseWorkspaces, type Settings, startingFolder } from "./settings.ts";

export interface ServerSession extends Session {
  readonly settings: Settings;
  /** What was set aside before this time needs no mention in a reply. */
  toldUntil: number;
  login?: Facts["login"];
  /** The last facts, and what they were made from. */
  kept?: { config: Config; short: Grant[]; facts: Facts };
}

export function openSession(settings: Settings): ServerSession {
  learnSecrets(process.env);
  return { id: thisProcess(), settings, toldUntil: Date.now(), defaultCwd: startingFolder(settings, loadConfig()) };
}

/** The facts as they are now. `forCommand` has the sandbox probed, which only a command needs. */
export async function gatherFacts(session: ServerSession, forCommand: boolean): Promise<Facts> {
  session.login ??= await loginEnvironment();
  const config = loadConfig();
  const short = shortGrants(session.id);
  const mode = modeOf(session, config);
  if (session.kept?.config !== config || session.kept.short !== short || session.kept.facts.mode !== mode) {
    session.kept = { config, short, facts: buildFacts(session.settings, session.login, config, short, mode) };
  }
  const { facts } = session.kept;
  if (forCommand && facts.view.confined) facts.sandboxFault = await sandboxFault();
  return facts;
}

function buildFacts(settings: Settings, login: Facts["login"], config: Config, short: Grant[], mode: Mode): Facts {
  learnSecrets(login);
  const grants = [...savedGrants(config), ...short];
  const workspaces = chooseWorkspaces(settings, config);
  const view = buildView({ confined: mode !== "full_auto", workspaces, grants, login, config });
  const covered = { config, ...undoScope({ view }) };
  return {
    ...{ mode, config, grants, view, login, sandboxFault: undefined },
    whyUncovered: (real, among, granting = []) =>
      whyUncovered(real, { ...covered, folders: [...covered.folders, ...granting], hidden: view.secret }, among),
  };
}

/** A mode set by a tool holds until the human changes the config's. */
function modeOf({ chosenMode, settings }: ServerSession, config: Config): Mode {
  if (!chosenMode) return settings.mode ?? config.default_mode;
  const { mode, over } = chosenMode;
  const saved = config.default_mode;
  // Another server's agent can tighten the config unasked, and that must not loosen this one.
  const tightened = looseness[saved] < looseness[over];
  return saved === over || (tightened && looseness[mode] < looseness[saved]) ? mode : saved;
}
