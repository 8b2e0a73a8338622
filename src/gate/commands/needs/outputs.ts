import { tryFollow } from "../../../view/paths.ts";
import { readLine } from "../line/read.ts";
import { absolute, usesOfLine } from "./paths.ts";

/** The real paths of the files that a line names and writes to, as by a redirection or `tee`. */
export function outputsOf({ command, cwd }: { command: string; cwd: string }): string[] {
  const line = readLine({ command, cwd, shell: "bash", env: {} });
  return (line ? usesOfLine(line) : []).flatMap(({ arg, action, cwd: folder }) => {
    const writes = arg.kind === "literal" && (action === "write" || action === "overwrite");
    const path = writes ? absolute(arg.text, folder) : undefined;
    return (path && tryFollow(path)) || [];
  });
}
