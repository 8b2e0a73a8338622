import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Tool as ListedTool } from "@modelcontextprotocol/server";
import { desktopAvailable } from "../desktop/available.ts";
import { loadConfig } from "../state/config.ts";
import type { Config } from "../state/config-schema.ts";
import { distFolder } from "../state/install.ts";
import type { ToolGroup } from "../state/policy.ts";
import type { Tool } from "../tools/define.ts";
import type { Settings } from "./settings.ts";

export type Listing = Pick<Tool, "group" | "platform"> & { listed: ListedTool };

/** The build writes this from the tool definitions, so that listing the tools loads none of their code. */
export const listingFile: string = join(distFolder, "tools.json");

export function listTools(settings: Settings): ListedTool[] {
  const all: Listing[] = JSON.parse(readFileSync(listingFile, "utf8"));
  // A desktop tool that is called although it is not listed explains why there is no desktop.
  const config = loadConfig();
  const hideDesktop = !chosenGroups(settings, config) && !desktopAvailable();
  return all
    .filter((tool) => isOffered(tool, settings, config) && !(hideDesktop && tool.group === "desktop"))
    .map((tool) => tool.listed);
}

export function isOffered(
  { group, platform }: Pick<Tool, "group" | "platform">,
  settings: Settings,
  config: Config,
): boolean {
  if (platform && platform !== process.platform) return false;
  return group === "always" || (chosenGroups(settings, config)?.includes(group) ?? true);
}

function chosenGroups(settings: Settings, config: Config): ToolGroup[] | undefined {
  return settings.tools ?? config.tools;
}
