import { handle, type Service } from "../../broker/method.ts";
import { portsOfJobs } from "./occupants.ts";
import type { NetworkHooks } from "./outbound.ts";
import { joinMethod, networkKey, type PortState, portsMethod } from "./protocol.ts";
import { claimAbandoned, newRecordFile, othersRecords } from "./record.ts";
import { WorkspaceNetwork } from "./workspace-network.ts";

export type { NetworkHooks };

/** How soon a new listener is published, and a connection that lost its grant is closed. */
const TICK_MS = 200;

const OTHER_BUILD = "Another version of Handrail started it, so new commands cannot reach it. Restart that job.";

/** Each build's broker has a loopback of its own, and publishes its ports itself. */
function portsOfOtherBuilds(key: string): Record<number, PortState> {
  const ports = othersRecords().flatMap(({ namespace, members, ...record }) => {
    const tokens = members.map(({ token }) => token);
    return namespace && record.key === key ? portsOfJobs(namespace, tokens) : [];
  });
  return Object.fromEntries(ports.map((port) => [port, { open: true, note: OTHER_BUILD }]));
}

export function networkService(hooks: NetworkHooks): Service {
  /** Two can share a key, where brokers of two builds each left one behind. The first takes new members. */
  let networks: { key: string; network: WorkspaceNetwork }[] = [];
  let queue: Promise<unknown> = Promise.resolve();
  let timer: NodeJS.Timeout | undefined;

  /** Networks open and close one step at a time, so that a join never meets one that is half closed. */
  function inTurn<T>(action: () => Promise<T>): Promise<T> {
    const turn = queue.then(action).finally(scheduleTick);
    queue = turn.catch(() => {});
    return turn;
  }

  function scheduleTick(): void {
    if (timer || networks.length === 0) return;
    timer = setTimeout(() => inTurn(tick), TICK_MS).unref();
  }

  async function tick(): Promise<void> {
    timer = undefined;
    // What fails now, as on a full disk, is tried again at the next tick; a join reports it.
    await Promise.allSettled(networks.map(({ network }) => network.tick()));
    const empty = networks.filter(({ network }) => network.isEmpty);
    networks = networks.filter((entry) => !empty.includes(entry));
    await Promise.allSettled(empty.map(({ network }) => network.close()));
  }

  function adoptAbandoned(): void {
    for (const { file, record } of claimAbandoned()) {
      networks.push({ key: record.key, network: new WorkspaceNetwork(file, record, hooks) });
    }
  }

  function networkFor(key: string): WorkspaceNetwork {
    const found = networks.find((entry) => entry.key === key)?.network;
    if (found) return found;
    const network = new WorkspaceNetwork(newRecordFile(), { key, proxyPort: 0, members: [] }, hooks);
    networks.push({ key, network });
    return network;
  }

  inTurn(async () => adoptAbandoned()).catch(() => {});

  return {
    handlers: [
      handle(joinMethod, (params) => inTurn(() => networkFor(networkKey(params)).join(params.member))),
      handle(portsMethod, (params) =>
        inTurn(async () => {
          // The job may be one that a server with other workspaces started, so every network is brought up to date.
          const states = await Promise.all(networks.map(({ network }) => network.ports()));
          const own = states.filter((_state, index) => networks[index]?.key === networkKey(params));
          return Object.assign(portsOfOtherBuilds(networkKey(params)), ...own);
        }),
      ),
    ],
    busy: () => networks.some(({ network }) => network.inUse),
    stop(): void {
      for (const { network } of networks) network.disconnect();
    },
    async close(): Promise<void> {
      await inTurn(() => Promise.allSettled(networks.splice(0).map(({ network }) => network.close())));
    },
  };
}
