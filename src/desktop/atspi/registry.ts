import type { DisplayEnvironment } from "../../state/display.ts";
import { HandrailError } from "../../state/errors.ts";
import { Bus, invoke, type Remote, sessionBusAddress } from "../linux/bus.ts";
import { pause } from "../wait.ts";
import { ATSPI, call, property, stateOf, unlessGone } from "./accessible.ts";
import { filledCellsInView } from "./sheet.ts";
import { hasState, stateSet } from "./vocabulary.ts";

export const ROOT = "/org/a11y/atspi/accessible/root";
const MANY_CHILDREN = 30;
/** A spreadsheet has billions of cells. Asked for them all, its app hangs until memory runs out. */
const MOST_LISTED = 200_000;
const DIALOG_POLL_MS = 2000;

export interface Application {
  /** Its root element, reached through the bus. */
  root: Remote;
  pid: number | undefined;
}

/** The accessibility bus, and the apps that have joined it. */
export class Registry {
  private readonly bus: Bus;
  private readonly pids = new Map<string, Promise<number | undefined>>();
  private readonly shortcuts = new Map<string, Bus>();
  private readonly acting = new Set<Bus>();

  static async open(environment: DisplayEnvironment): Promise<Registry> {
    try {
      return new Registry(new Bus(environment.AT_SPI_BUS_ADDRESS ?? (await askSession(environment))));
    } catch (error) {
      throw missingBus(error);
    }
  }

  private constructor(bus: Bus) {
    this.bus = bus;
  }

  alive(): boolean {
    return this.bus.alive();
  }

  close(): void {
    for (const bus of [this.bus, ...this.shortcuts.values(), ...this.acting]) bus.close();
  }

  /** Only the bus's own daemons are asked, so an app that hangs holds nothing up. */
  async applications(): Promise<Application[]> {
    const registry = { bus: this.bus, owner: `${ATSPI}.Registry`, path: ROOT };
    const roots = await invoke<[string, string][]>(registry, `${ATSPI}.Accessible.GetChildren`).catch(
      (error: unknown) => {
        throw missingBus(error);
      },
    );
    for (const owner of this.pids.keys()) {
      if (roots.some(([present]) => present === owner)) continue;
      this.pids.delete(owner);
      this.shortcuts.get(owner)?.close();
      this.shortcuts.delete(owner);
    }
    return Promise.all(
      roots.map(async ([owner, path]) => ({ root: { bus: this.bus, owner, path }, pid: await this.pidOf(owner) })),
    );
  }

  /** The same element, through a connection straight to its app where it offers one. That halves each call. */
  async directly(remote: Remote): Promise<Remote> {
    const known = this.shortcuts.get(remote.owner);
    const bus = known?.alive() ? known : await this.connectTo(remote);
    if (bus !== this.bus) this.shortcuts.set(remote.owner, bus);
    return { ...remote, bus };
  }

  /** A child may live in another process, as a web page does in some browsers. */
  async childrenOf(remote: Remote, showingOnly = false): Promise<Remote[]> {
    const count = await property<number>(remote, "Accessible", "ChildCount");
    if (!count) return [];
    if (count < 0 || count > MOST_LISTED) return filledCellsInView(remote);
    const sifted = showingOnly && count > MANY_CHILDREN ? await showingChildren(remote) : undefined;
    const children = sifted ?? (await call<[string, string][]>(remote, "Accessible.GetChildren")) ?? [];
    return children.map(([owner, path]) => ({ bus: owner === remote.owner ? remote.bus : this.bus, owner, path }));
  }

  /**
   * GTK 3 runs a modal dialog inside the call that opened it, and hangs for good if anything happens on that connection
   * meanwhile, even its closing. So an action gets a connection of its own, which stays until no dialog is open.
   */
  async alone<T>(remote: Remote, action: (remote: Remote) => Promise<T>): Promise<T> {
    const bus = await this.connectTo(remote);
    if (bus === this.bus) return action(remote);
    this.acting.add(bus);
    try {
      return await action({ ...remote, bus });
    } finally {
      void this.closeAfterDialogs(bus, { ...remote, path: ROOT });
    }
  }

  /** Whether closing now could hang an app. */
  held(): boolean {
    return this.acting.size > 0;
  }

  private async closeAfterDialogs(bus: Bus, root: Remote): Promise<void> {
    const hasDialog = async (): Promise<boolean> => {
      const states = await Promise.all((await this.childrenOf(await this.directly(root))).map(stateOf));
      return states.some((state) => state && hasState(state, "modal"));
    };
    do await pause(DIALOG_POLL_MS);
    while (bus.alive() && (await hasDialog().catch(() => true)));
    bus.close();
    this.acting.delete(bus);
  }

  private async connectTo(remote: Remote): Promise<Bus> {
    const address = await call<string>({ ...remote, path: ROOT }, "Application.GetApplicationBusAddress");
    if (!address?.startsWith("unix:")) return this.bus;
    const bus = new Bus(address, true);
    // A sandboxed app's socket is out of reach.
    return (await call({ ...remote, bus }, "Accessible.GetRole")) === undefined ? this.bus : bus;
  }

  private pidOf(owner: string): Promise<number | undefined> {
    const daemon = { bus: this.bus, owner: "org.freedesktop.DBus", path: "/org/freedesktop/DBus" };
    const pid =
      this.pids.get(owner) ??
      unlessGone(invoke<number>(daemon, "org.freedesktop.DBus.GetConnectionUnixProcessID", "s", owner));
    this.pids.set(owner, pid);
    return pid;
  }
}

/** The app sifts a long list in one call. Undefined where its toolkit cannot. */
function showingChildren(remote: Remote): Promise<[string, string][] | undefined> {
  const [all, inOrder, noLimit, descend] = [1, 1, 0, false];
  const rule = [stateSet("showing"), all, [], all, [], all, [], all, false];
  return call(remote, "Collection.GetMatches", "(aiia{ss}iaiiasib)uib", rule, inOrder, noLimit, descend);
}

async function askSession(environment: DisplayEnvironment): Promise<string> {
  const address = sessionBusAddress(environment);
  if (!address) throw new Error("there is no session bus");
  const bus = new Bus(address);
  try {
    return await invoke<string>({ bus, owner: "org.a11y.Bus", path: "/org/a11y/bus" }, "org.a11y.Bus.GetAddress");
  } finally {
    bus.close();
  }
}

function missingBus(error: unknown): HandrailError {
  return new HandrailError(
    "ACCESSIBILITY_MISSING",
    `The accessibility bus cannot be reached (${error instanceof Error ? error.message : error}). Install ` +
      "at-spi2-core and log in again, or give Handrail DBUS_SESSION_BUS_ADDRESS. screen_capture works without it.",
  );
}
