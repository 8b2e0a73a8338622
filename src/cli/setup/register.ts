import { statSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import type { Settings } from "../../mcp/settings.ts";
import { HandrailError, toHandrailError } from "../../state/errors.ts";
import { homeFolder } from "../../state/folders.ts";
import { handrailCommand } from "../../state/programs.ts";
import { makeVisible, shellQuote } from "../../state/text.ts";
import { readClientConfig, withEntry, writeClientConfig } from "./client-config.ts";
import { clients, findTargets, type Target } from "./clients.ts";
import { entryFor, launchOf } from "./entry.ts";
import type { Table } from "./format.ts";
import { copyOutOfCache, lastingInstall, removeCopiesBut } from "./install.ts";

interface Request {
  /** One client's id. Without it, every client that is found. */
  only: string | undefined;
  settings: Settings;
  dryRun: boolean;
  remove: boolean;
}

/** Reports as it goes. One config that cannot be changed does not keep Handrail from the others. */
export function setUp(request: Request): boolean {
  refuseSudo();
  const { dryRun, remove } = request;
  const targets = chooseTargets(request);
  // The version that is registered now may still be running, so it outlasts this upgrade.
  if (!dryRun && !remove) tidyCopies();
  const changed: Target[] = [];
  let succeeded = true;
  for (const target of targets) {
    try {
      if (change(target, request)) changed.push(target);
    } catch (error) {
      say(`${target.client.name}: left as it was. ${toHandrailError(error, target.file).message}`);
      succeeded = false;
    }
  }
  if (dryRun) say("\nThis was a dry run: nothing was written.");
  else if (remove) tidyCopies();
  else if (changed.length > 0) sayWhatIsNext(changed, request.settings);
  return succeeded;
}

function say(text: string): void {
  console.log(makeVisible(text));
}

/** The client could no longer read a config that root had written. */
function refuseSudo(): void {
  if (!process.env.SUDO_UID || statSync(homeFolder).uid === process.getuid?.()) return;
  throw new HandrailError("PERMISSION_DENIED", `${homeFolder} belongs to another user. Run this without sudo.`);
}

function chooseTargets({ only, remove }: Request): Target[] {
  const named = clients.find(({ id }) => id === only);
  const found = (named ? [named] : clients).flatMap(findTargets);
  if (found.length > 0) return found;
  if (named) return [{ client: named, file: named.places[0].file }];
  if (remove) {
    say("No MCP client was found, so there is nothing to remove.");
    return [];
  }
  const names = clients.map(({ id }) => id).join(", ");
  throw new HandrailError(
    "NOT_FOUND",
    `No MCP client was found. Start yours once, or run \`${handrailCommand("setup", "CLIENT")}\` with one of ${names}.`,
  );
}

function change(target: Target, { settings, dryRun, remove }: Request): boolean {
  const config = readClientConfig(target);
  const report = (what: string): void => say(`${target.client.name}: ${what} ${target.file}`);
  if (!remove && config.entry && !launchOf(config.entry)) {
    report("kept your own way of starting Handrail (--remove drops it) in");
    return false;
  }
  const entry = remove ? undefined : entryFor(target.client, config.entry, lastingInstall(), settings);
  const edited = isDeepStrictEqual(entry, config.entry) ? undefined : withEntry(config, entry);
  const copy = entry && !dryRun ? copyOutOfCache() : undefined;
  if (copy) say(`Copied Handrail out of the package cache, to ${copy}`);
  if (edited === undefined) {
    report(remove ? "Handrail is not in" : "up to date in");
    return false;
  }
  const backup = dryRun ? undefined : writeClientConfig(config, edited);
  const what = remove ? "removed from" : config.entry ? "updated in" : "added to";
  report(dryRun ? `would be ${what}` : what);
  if (backup) say(`  backup: ${backup}`);
  if (dryRun && entry) say(`  runs: ${commandLine(entry)}`);
  return true;
}

function commandLine({ command, args }: Table): string {
  return [command, args].flat().map(String).map(shellQuote).join(" ");
}

function tidyCopies(): void {
  let entries: (Table | undefined)[];
  try {
    entries = clients.flatMap(findTargets).map((target) => readClientConfig(target).entry);
  } catch {
    // A config that cannot be read may name any of them.
    return;
  }
  removeCopiesBut(entries.flatMap((entry) => (entry ? [entry.command, entry.args].flat().map(String) : [])));
}

function sayWhatIsNext(changed: Target[], { workspaces, defaultCwd }: Settings): void {
  const list = (targets: Target[]): string =>
    new Intl.ListFormat("en-GB").format(new Set(targets.map(({ client }) => client.name)));
  const homeless = changed.filter(({ client }) => client.project === "none");
  say(`\nRestart ${list(changed)}.`);
  if (homeless.length > 0 && workspaces.length === 0 && !defaultCwd) {
    // The config's own `workspaces` would also displace the folder that each other client starts in.
    say(`In ${list(homeless)} the agent asks for each folder. To give it one:`);
    for (const id of new Set(homeless.map(({ client }) => client.id))) {
      say(`  ${handrailCommand("setup", id, "--workspace", "FOLDER")}`);
    }
  }
  say(`To check this computer: ${handrailCommand("doctor")}`);
}
