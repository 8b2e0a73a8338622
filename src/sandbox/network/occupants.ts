// Tells which server a process in a namespace belongs to, by the proxy password in its environment.
import type { Socket } from "node:net";
import { identify } from "../../state/process.ts";
import { Door } from "./door.ts";
import type { Namespace } from "./namespace.ts";
import { environmentOf, holdsSocket, namespaceOf, openEntrance, parentOf, processesIn } from "./namespace.ts";
import { tcpSockets } from "./socket-table.ts";

function tokenOf(pid: number, tokens: string[]): string | undefined {
  const environment = environmentOf(pid);
  return tokens.find((token) => environment.includes(token));
}

/** The tokens of the servers that still have a process in the namespace. */
export function tokensInUse(namespace: Namespace, tokens: string[]): Set<string | undefined> {
  return new Set(processesIn(namespace).map((pid) => tokenOf(pid, tokens)));
}

/** The ports on which the jobs in a namespace listen. The broker's own listeners there are held from outside. */
export function portsOfJobs(namespace: Namespace, tokens: string[]): number[] {
  const inside = processesIn(namespace);
  const job = inside.find((pid) => tokenOf(pid, tokens));
  const listeners = job ? tcpSockets(job).filter(({ listening }) => listening) : [];
  return listeners.filter(({ inode }) => inside.some((pid) => holdsSocket(pid, inode))).map(({ port }) => port);
}

/** Whose command opened a plain TCP connection. One that cleared its environment is known by its ancestors. */
export function tokenOfClient(door: Door, client: Socket, tokens: string[]): string | undefined {
  const { inode } =
    tcpSockets(door.pid).find(({ port, peerPort }) => port === client.remotePort && peerPort === client.localPort) ??
    {};
  const inside = processesIn(door.namespace);
  let pid = inside.find((candidate) => inode !== undefined && holdsSocket(candidate, inode)) ?? 0;
  for (; inside.includes(pid); pid = parentOf(pid)) {
    const token = tokenOf(pid, tokens);
    if (token) return token;
  }
  return undefined;
}

/** Opens a door into the namespace that jobs are still in, if any is. The token rules out a reused namespace number. */
export async function reenter(namespace: Namespace, tokens: string[]): Promise<Door | undefined> {
  for (const pid of processesIn(namespace)) {
    const identity = identify(pid);
    // A job's outermost process is the one that is still in the user namespace that owns the network.
    if (!identity || !tokenOf(pid, tokens) || namespaceOf(pid)?.user !== namespace.user) continue;
    try {
      const entrance = openEntrance(identity);
      return await Door.open(entrance.prefix).finally(entrance.close);
    } catch {
      // It ended meanwhile; another may serve.
    }
  }
  return undefined;
}
