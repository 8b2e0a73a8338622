import { readFileSync } from "node:fs";
import { join } from "node:path";
import { REGISTRIES, readHost } from "../../../state/hosts.ts";
import { entryAt } from "../../../view/paths.ts";
import { judgeHost } from "../../hosts.ts";
import type { Facts, Judgement } from "../../judgement.ts";
import { type Arg, type Call, isLiteral, type Line } from "../line/line.ts";
import { hasOption, optionValues, parseOptions } from "../line/options.ts";
import { VALUED } from "../line/valued.ts";
import { locate } from "./paths.ts";

/** By package manager, the subcommands that download. Others that turn out to are asked for when they connect. */
const INSTALLS = new Map<string, RegExp>([
  ["npm", /^(install|i|add|ci|update|outdated|view|info|audit)\b/],
  ["pnpm", /^(install|i|add|update|dlx)\b/],
  ["yarn", /^(install|add|upgrade|dlx)\b/],
  ["bun", /^(install|i|add|update)\b/],
  ["pip", /^(install|download)\b/],
  ["pip3", /^(install|download)\b/],
  ["pipx", /^install\b/],
  ["uv", /^(add|sync|lock|pip install|tool install)\b/],
  ["poetry", /^(add|install|update|lock)\b/],
  ["cargo", /^(add|fetch|install|update|search)\b/],
  ["go", /^(get|mod download)\b/],
  ["gem", /^(install|update)\b/],
  ["bundle", /^(install|add|update)\b/],
]);
const INDEX = "-i --registry --index-url --default-index --source";
const SERVES =
  /^((npm|pnpm|yarn|bun) (run )?(dev|start|serve|preview)|vite|vite (dev|preview)|next (dev|start)|http\.server.*|flask run.*|uvicorn .*|rails s(erver)?)$/;

/** Asks for the hosts that the line is sure to reach, so that one prompt covers the whole call. */
export function judgeHosts(line: Line, facts: Facts): Judgement[] {
  const hosts = new Set(line.calls.flatMap((call) => hostsOf(call, line, facts)));
  const judged = [...hosts].flatMap((host) => {
    // A local port may be the workspace's own server, which needs no grant.
    const isRemote = host === REGISTRIES || (readHost(host)?.host ?? "localhost") !== "localhost";
    return isRemote ? [judgeHost({ kind: "host", host }, facts)] : [];
  });
  const listens = process.platform === "darwin" && facts.view.writable.length > 0 && line.calls.some(serves);
  return listens ? [...judged, judgeHost({ kind: "host", host: "localhost" }, facts)] : judged;
}

function serves({ name, args }: Call): boolean {
  return SERVES.test([name, ...args.slice(0, 2).map(({ text }) => text)].join(" ").replace(/ -.*/, ""));
}

function hostsOf(call: Call, line: Line, facts: Facts): string[] {
  const { name, args } = call;
  if (name === "curl" || name === "wget") {
    const parsed = parseOptions(args, VALUED[name]);
    if (hasOption(parsed, "--unix-socket") || (name === "curl" && hasOption(parsed, "-x"))) return [];
    const urls = [...parsed.operands, ...optionValues(parsed, "--url")];
    const [only] = urls;
    const isBareName =
      urls.length === 1 && only && isLiteral(only) && /^[\w-]+(\.[\w-]+)+(:\d+)?(\/|$)/.test(only.text);
    return isBareName ? [`http://${only.text.split("/", 1)[0]}`] : origins(urls);
  }
  if (name === "git") return /^(clone|fetch|pull|ls-remote|submodule)$/.test(args[0]?.text ?? "") ? origins(args) : [];
  const installs = INSTALLS.get(name);
  if (!installs) return [];
  const parsed = parseOptions(args, `${INDEX} -r -e --prefix`);
  const words = parsed.operands.map(({ text }) => text);
  if (!installs.test(words.join(" ")) || hasOption(parsed, "-h --help --offline --no-index --local --path")) return [];
  const indexes = optionValues(parsed, INDEX);
  if (indexes.length > 0) return origins(indexes);
  const isLocal = words.length > 1 && words.slice(1).every((word) => /^([./]|file:)|\.(tgz|whl)$/.test(word));
  return isLocal || hasOwnRegistry(call, line, facts) ? [] : [REGISTRIES];
}

function origins(args: Arg[]): string[] {
  return args.flatMap(
    (arg) => /^https?:\/\/[^/?#\s]+(?=[/?#])/i.exec(isLiteral(arg) ? `${arg.text}/` : arg.start) ?? [],
  );
}

/** The project may install from somewhere else, and then the proxy asks for that host alone. */
function hasOwnRegistry({ cwd }: Call, line: Line, { view }: Facts): boolean {
  if (line.variables.some(({ name }) => /registry|index|goproxy|offline/i.test(name))) return true;
  const settings = cwd === undefined ? undefined : locate(view, join(cwd, ".npmrc"));
  const found = settings && settings.access !== "none" ? entryAt(settings.real) : undefined;
  if (!settings || !found?.isFile() || found.size > 65_536) return false;
  return /^[ \t]*(registry|offline)[ \t]*=/m.test(readFileSync(settings.real, "utf8"));
}
