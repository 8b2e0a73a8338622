import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";

/** An X server in a new network namespace sees no display in use, and would replace the socket of the user's own. */
const HIDE_DISPLAYS = "{ [ ! -d /tmp/.X11-unix ] || mount -t tmpfs tmpfs /tmp/.X11-unix; }";

const thenRun = (wrapper: string): string[] => [
  "sh",
  "-c",
  `PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && ${HIDE_DISPLAYS} && exec ${wrapper} "$@"`,
  "sh",
];

/** As root; then as a user, who needs capabilities to bring loopback up and must lose them before bubblewrap runs. */
const WAYS: string[][] = [
  ["--net", "--mount", ...thenRun("")],
  ["--net", "--mount", "--map-current-user", "--keep-caps", ...thenRun("setpriv --inh-caps=-all --ambient-caps=-all")],
];

/** Runs Node in a network namespace that has only loopback, where the system allows one. Gives its exit code. */
export function runOffline(args: string[]): number {
  const way = WAYS.find((flags) => spawnSync("unshare", [...flags, "true"]).status === 0);
  if (!way) console.error("No network namespace could be made with unshare and ip: the peers can reach the network.");
  const { status } = way
    ? spawnSync("unshare", [...way, process.execPath, ...args], { stdio: "inherit" })
    : spawnSync(process.execPath, args, { stdio: "inherit" });
  return status ?? 1;
}

export function isOffline(): boolean {
  return Object.values(networkInterfaces()).every((addresses) => addresses?.every(({ internal }) => internal));
}
