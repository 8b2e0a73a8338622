import { createHash } from "node:crypto";
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { type BuildOptions, build, type Metafile, type Plugin } from "esbuild";
import manifest from "../package.json" with { type: "json" };
import { listingFile } from "../src/mcp/listing.ts";
import { allTools } from "../src/tools/index.ts";
import { writeCodeCache } from "./code-cache.ts";
import { toListing } from "./listing.ts";
import { licenceNotices } from "./notices.ts";

const sources: string[] = readdirSync("src", { recursive: true, encoding: "utf8" })
  .filter((file) => /\.\w+$/.test(file))
  .sort()
  .map((file) => join("src", file));

/** Servers share a broker only when they were built from the same code. */
function buildId(): string {
  const hash = createHash("sha256");
  for (const file of sources) hash.update(readFileSync(file));
  return hash.digest("hex").slice(0, 8);
}

/** `src/x/NAME.SUFFIX.ts` is bundled on its own, as `dist/NAME.SUFFIX.*`. */
function entries(suffix: RegExp): Record<string, string> {
  const files = sources.filter((file) => suffix.test(file));
  return Object.fromEntries(files.map((file) => [basename(file).replace(/\.tsx?$/, ""), file]));
}

const forNode: BuildOptions = {
  platform: "node",
  target: "node20",
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  mainFields: ["module", "main"],
  // Code compiled from a V8 cache cannot use import(), so it becomes a lazy require().
  supported: { "dynamic-import": false },
  minifyWhitespace: true,
  lineLimit: 200,
  external: Object.keys({ ...manifest.dependencies, ...manifest.optionalDependencies }),
  define: { HANDRAIL_BUILD: JSON.stringify(buildId()) },
};

/** Large libraries that most servers never load. Each gets a file of its own, so that it costs nothing until then. */
const apart: Record<string, string> = {
  "re2js.library": "re2js",
  "iconv.library": "iconv-lite",
  "xterm.library": "@xterm/headless",
  "xterm-unicode.library": "@xterm/addon-unicode11",
  "toml.library": "smol-toml",
  "toml-patch.library": "@decimalturn/toml-patch",
};

const loadApart: Plugin = {
  name: "load-apart",
  setup({ onResolve }): void {
    for (const [file, name] of Object.entries(apart))
      onResolve({ filter: new RegExp(`^${name}$`) }, () => ({ path: `./${file}.cjs`, external: true }));
  },
};

/** Libraries' parts that are never run, and would take a fifth of the program that every start reads. */
const unused: [file: RegExp, contents: string][] = [
  [/\/zod\/v4\/locales\/index\.js$/, "export {}"],
  // Only the SDK's `elicitInput` checks against a JSON schema.
  [
    /\/server\/dist\/shimsNode\.mjs$/,
    'export class DefaultJsonSchemaValidator {}; export { default as process } from "node:process"',
  ],
];

const leaveOut: Plugin = {
  name: "leave-out",
  setup({ onLoad }): void {
    for (const [filter, contents] of unused) onLoad({ filter }, () => ({ contents }));
  },
};

async function bundle(options: BuildOptions): Promise<Metafile> {
  const common: BuildOptions = { bundle: true, outdir: "dist", logLevel: "warning", minifySyntax: true };
  return (await build({ ...common, ...options, metafile: true })).metafile;
}

/** The launcher compiles the program itself, so it must be one function, and ASCII so that it is read without decoding. */
function wrapProgram(file: string): void {
  const escaped = readFileSync(file, "utf8").replace(
    /[^\0-\x7f]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  writeFileSync(file, `(function (require, __dirname, __filename, module) {${escaped}\n})`);
}

rmSync("dist", { recursive: true, force: true });
const builds: Metafile[] = await Promise.all([
  bundle({ ...forNode, entryPoints: { handrail: "src/cli/launcher.ts" }, banner: { js: "#!/usr/bin/env node" } }),
  bundle({ ...forNode, entryPoints: entries(/\.(entry|worker)\.ts$/), plugins: [loadApart, leaveOut] }),
  bundle({ ...forNode, entryPoints: apart }),
  bundle({ entryPoints: entries(/\.page\.tsx?$/), platform: "browser", format: "esm", minify: true }),
]);
writeFileSync("dist/THIRD-PARTY-NOTICES.txt", licenceNotices(builds));
chmodSync("dist/handrail.cjs", 0o755);
wrapProgram("dist/main.entry.cjs");
writeFileSync(listingFile, JSON.stringify(allTools.map(toListing)));
writeCodeCache();
