import { randomBytes, timingSafeEqual } from "node:crypto";
import type { Socket } from "node:net";
import { isGranted, localPorts } from "../../state/hosts.ts";
import { isAlive, thisProcess } from "../../state/process.ts";
import { removeFile } from "../../state/remove.ts";
import { Door } from "./door.ts";
import { Loopback } from "./loopback.ts";
import { reenter, tokenOfClient, tokensInUse } from "./occupants.ts";
import { type NetworkHooks, Outbound } from "./outbound.ts";
import type { Joined, Member, PortState } from "./protocol.ts";
import { createProxy, type Dial } from "./proxy.ts";
import { type NetworkRecord, saveRecord } from "./record.ts";
import { listenOnLoopback, splice } from "./sockets.ts";

const MAX_CONNECTIONS = 1024;
const PRUNE_MS = 1000;

/** The network that the commands of one set of workspaces share: a proxy and, on Linux, a loopback of their own. */
export class WorkspaceNetwork {
  readonly #key: string;
  readonly #file: string;
  readonly #hooks: NetworkHooks;
  readonly #clients = new Set<Socket>();
  #members: Outbound[];
  #proxyPort: number;
  #namespace: NetworkRecord["namespace"];
  #inside: { door: Door; loopback: Loopback } | undefined;
  #hostProxy: { close(): void } | undefined;
  #prunedAt = 0;

  constructor(file: string, record: NetworkRecord, hooks: NetworkHooks) {
    this.#key = record.key;
    this.#file = file;
    this.#hooks = hooks;
    this.#proxyPort = record.proxyPort;
    this.#namespace = record.namespace;
    this.#members = record.members.map((member) => new Outbound(member, hooks));
  }

  /** macOS cannot tell whose jobs still run, so there a server is kept for as long as the broker is. */
  get inUse(): boolean {
    return this.#members.some(({ member }) => this.#namespace || isAlive(member.sessionId));
  }

  get isEmpty(): boolean {
    return this.#members.length === 0;
  }

  async join(joining: Omit<Member, "token">): Promise<Joined> {
    await this.#ensureOpen(true);
    const known = this.#members.find(({ member }) => member.sessionId === joining.sessionId)?.member;
    const member = Object.assign(known ?? { token: randomBytes(16).toString("hex") }, joining);
    if (!known) this.#members.push(new Outbound(member, this.#hooks));
    this.#save();
    await this.#inside?.loopback.update(false);
    return { proxyPort: this.#proxyPort, token: member.token, holder: this.#inside?.door.identity ?? thisProcess() };
  }

  async ports(): Promise<Record<number, PortState>> {
    await this.#ensureOpen(false);
    await this.#inside?.loopback.update(true);
    return this.#inside?.loopback.states() ?? {};
  }

  async tick(): Promise<void> {
    for (const outbound of this.#members) outbound.enforce();
    if (Date.now() - this.#prunedAt > PRUNE_MS) this.#prune();
    await this.#ensureOpen(false);
    await this.#inside?.loopback.update(false);
  }

  disconnect(): void {
    for (const outbound of this.#members) outbound.disconnect();
  }

  /** The record stays for the next broker where a server or a job still needs it. */
  async close(): Promise<void> {
    this.#prune();
    for (const client of this.#clients) client.destroy();
    this.#hostProxy?.close();
    await this.#inside?.loopback.close();
    if (this.inUse) return;
    for (const outbound of this.#members) outbound.forget();
    removeFile(this.#file);
  }

  /** Opens what is not open: at first use, after a broker's crash, or where the door was killed. */
  async #ensureOpen(create: boolean): Promise<void> {
    if (this.#hostProxy || this.#inside?.door.isOpen) return;
    const serve = createProxy((password) => this.#logIn(password));
    const accept = (client: Socket): unknown => this.#admit(client) && serve(client);
    if (process.platform !== "linux") {
      const proxy = await listenOnLoopback(this.#proxyPort, accept).catch(() => listenOnLoopback(0, accept));
      this.#hostProxy = proxy;
      this.#proxyPort = proxy.port;
      return;
    }
    await this.#inside?.loopback.close();
    this.#inside = undefined;
    let door = this.#namespace && (await reenter(this.#namespace, this.#tokens()));
    if (!door) {
      this.#keepOnly(() => false);
      this.#proxyPort = 0;
      if (!create) return;
      door = await Door.open();
    }
    const loopback = new Loopback(door, {
      relayedPorts: () => localPorts(this.#members.flatMap((each) => [...each.granted(), ...each.member.registries])),
      relay: (client, port) => this.#admit(client) && this.#relay(client, port).catch(() => client.resetAndDestroy()),
      admit: (client) => this.#admit(client),
    });
    this.#inside = { door, loopback };
    this.#namespace = door.namespace;
    this.#proxyPort = await door.listen(this.#proxyPort, accept).catch(() => door.listen(0, accept));
  }

  #admit(client: Socket): boolean {
    if (this.#clients.size >= MAX_CONNECTIONS) client.destroy();
    else this.#clients.add(client.once("close", () => this.#clients.delete(client)));
    return !client.destroyed;
  }

  #logIn(password: string): Dial | undefined {
    const shown = Buffer.from(password);
    const outbound = this.#members.find(
      ({ member: { token } }) => token.length === shown.length && timingSafeEqual(Buffer.from(token), shown),
    );
    if (!outbound) return undefined;
    return async (destination, traffic, signal) => {
      const local = destination.host === "localhost";
      const socket = local ? await this.#inside?.loopback.connectInside(destination.port) : undefined;
      return socket ? { socket } : outbound.dial(destination, traffic, signal);
    };
  }

  /** A plain TCP client shows no password. Its server only needs finding where the servers' grants differ. */
  async #relay(client: Socket, port: number): Promise<void> {
    const destination = { host: "localhost", port };
    let outbound = this.#members.at(-1);
    const alike = this.#members.length === 1 || this.#members.every((each) => isGranted(destination, each.granted()));
    if (this.#inside && !alike) {
      const token = tokenOfClient(this.#inside.door, client, this.#tokens());
      outbound = this.#members.find(({ member }) => member.token === token);
    }
    if (!outbound) return void client.resetAndDestroy();
    const waiting = new AbortController();
    const giveUp = (): void => waiting.abort();
    client.once("close", giveUp);
    const { socket } = await outbound.dial(destination, "tunnel", waiting.signal);
    splice(client.off("close", giveUp), socket);
  }

  #tokens(): string[] {
    return this.#members.map(({ member }) => member.token);
  }

  /** Drops the servers that have exited and left no job. */
  #prune(): void {
    this.#prunedAt = Date.now();
    if (!this.#namespace || this.#members.every(({ member }) => isAlive(member.sessionId))) return;
    const used = tokensInUse(this.#namespace, this.#tokens());
    this.#keepOnly(({ sessionId, token }) => used.has(token) || isAlive(sessionId));
  }

  #keepOnly(wanted: (member: Member) => boolean): void {
    const leaving = this.#members.filter(({ member }) => !wanted(member));
    this.#members = this.#members.filter((outbound) => !leaving.includes(outbound));
    for (const outbound of leaving) outbound.forget();
    if (leaving.length > 0) this.#save();
  }

  #save(): void {
    const members = this.#members.map(({ member }) => member);
    saveRecord(this.#file, { key: this.#key, proxyPort: this.#proxyPort, namespace: this.#namespace, members });
  }
}
