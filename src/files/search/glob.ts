import { basename } from "node:path";
import { HandrailError } from "../../state/errors.ts";

/** A glob becomes a regex, whose worst case grows by a power with each star. */
const MAX_STARS_IN_NAME = 4;
const MAX_STARS = 12;

/** Tells whether a path from `root` is wanted. As in `.gitignore`, a glob without a slash is tried on the name alone. */
export async function globMatcher(glob: string | undefined, root: string): Promise<(path: string) => boolean> {
  if (glob === undefined) return () => true;
  const stars = (text: string): number => text.match(/\*+/g)?.length ?? 0;
  if (stars(glob) > MAX_STARS || glob.split(/[/,]/).some((name) => stars(name) > MAX_STARS_IN_NAME)) {
    throw new HandrailError(
      "INVALID_ARGUMENT",
      `A glob may have ${MAX_STARS_IN_NAME} stars in a name and ${MAX_STARS} in all. Use a simpler one.`,
    );
  }
  const negated = glob.startsWith("!");
  const body = negated ? glob.slice(1) : glob;
  const fromRoot = (body.startsWith(`${root}/`) ? body.slice(root.length) : body)
    .replace(/\/$/, "/**")
    .replace(/^\.?\//, "")
    // Folders such as app/(auth) are common, and picomatch would read a regex group there.
    .replace(/(?<!\\)[()|+]/g, "\\$&");
  const { default: picomatch } = await import("picomatch");
  const nocase = !/\p{Lu}/u.test(fromRoot);
  const matches = picomatch(fromRoot || "**", { nocase, dot: true, posix: true, noextglob: true, nonegate: true });
  return (path) => matches(body.includes("/") ? path : basename(path)) !== negated;
}

/**
 * Spares ripgrep the files whose name cannot match. It is a file type and never `--glob`, which would override the
 * exclusions and the ignore files.
 */
export function globArguments(glob: string | undefined): string[] {
  const name = glob?.startsWith("!") ? "" : (glob?.split("/").at(-1) ?? "");
  const simple = /^[\w*?.-]+(\{[\w.-]+(,[\w.-]+)+\})?$/.test(name) && !/\*\*|\.\./.test(name);
  const eitherCase = /[A-Z]/.test(name)
    ? name
    : name.replace(/[a-z]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);
  return simple ? [`--type-add=wanted:${eitherCase}`, "--type=wanted"] : [];
}
