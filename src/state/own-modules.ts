import { statSync } from "node:fs";
import Module from "node:module";
import { join } from "node:path";
import { packageFolder } from "./install.ts";

type Lookup = (request: string, parent: { filename?: string | null } | undefined) => string[] | null;

/** The outermost `node_modules` that holds a path. */
export function modulesAround(path: string): string | undefined {
  return /^.*?\/node_modules(?=\/)/.exec(path)?.[0];
}

/**
 * Node looks for a missing package, such as an optional one, in every folder above and in home, where the agent may
 * write. This keeps it to the folders that are sealed. Node 20 has no public way to do that.
 */
export function loadOnlyOwnModules(): void {
  const lookUp: Lookup = Reflect.get(Module, "_resolveLookupPaths");
  const confined: Lookup = (request, parent) => {
    // Node stops following a package's symlinks, such as pnpm's, if its last stat was of a FIFO or a socket.
    statSync("/");
    const paths = lookUp.call(Module, request, parent);
    if (!paths || /^\.{0,2}(\/|$)/.test(request)) return paths;
    const sealed = modulesAround(parent?.filename ?? "") ?? join(packageFolder, "node_modules");
    return paths.filter((path) => `${path}/`.startsWith(`${sealed}/`));
  };
  Reflect.set(Module, "_resolveLookupPaths", confined);
}
