import x11, { type Extensions } from "x11";
import type { App } from "../../state/apps.ts";
import type { Window } from "../desktop.ts";
import type { LinuxApps } from "../linux/apps.ts";
import type { Atom, Connection } from "./connection.ts";
import { frameOf } from "./frame.ts";

const VIEWABLE = 2;
const INPUT_ONLY = 2;
const PID_MASK = 2;
const RESTACKING = /^(Destroy|Map|Unmap|Reparent|Configure|Circulate|Gravity)Notify$/;
const DESCRIBING: Atom[] = [
  ...(["_NET_CLIENT_LIST", "WM_CLASS", "WM_NAME", "_NET_WM_NAME", "_NET_WM_STATE", "_NET_WM_WINDOW_TYPE"] as const),
  ...(["_GTK_APPLICATION_ID", "_GTK_FRAME_EXTENTS", "_NET_FRAME_EXTENTS"] as const),
];

export interface Layer {
  window: Omit<Window, "focused">;
  /** The child of the root that holds it: the window manager's frame, or the window itself. */
  top: number;
  /** It bypasses the window manager and may have grabbed the keyboard, as a menu or a screen lock does. */
  popup: boolean;
  /** It only takes input: it draws nothing, or is parked off the screen. */
  invisible: boolean;
}

/**
 * The windows, front to back. They are read again only after an event that could change them. Events arrive ahead of
 * later replies, so what this gives just after any reply is as new as that reply.
 */
export class Stack {
  /** When a window last came, went or moved, by `performance.now`. */
  restackedAt: number = performance.now();
  private readonly connection: Connection;
  private readonly res: Extensions["res"];
  private readonly apps: LinuxApps;
  private layers: Promise<Layer[]> | undefined;
  private tops = new Map<number, Promise<number | undefined>>();

  constructor(connection: Connection, res: Extensions["res"], apps: LinuxApps) {
    this.connection = connection;
    this.res = res;
    this.apps = apps;
    const { PropertyChange, SubstructureNotify, StructureNotify } = x11.eventMask;
    connection.x.ChangeWindowAttributes(connection.root, {
      eventMask: PropertyChange | SubstructureNotify | StructureNotify,
    });
    const describing = new Set(DESCRIBING.map((name) => connection.atom(name)));
    connection.listen((event) => {
      if (event.name === "PropertyNotify" ? !describing.has(event.atom) : !RESTACKING.test(event.name)) return;
      this.layers = undefined;
      if (event.name === "PropertyNotify") return;
      this.tops = new Map();
      this.restackedAt = performance.now();
    });
  }

  read(): Promise<Layer[]> {
    this.layers ??= this.readAll();
    return this.layers;
  }

  /** The window's ancestor among the root's children. */
  topOf(window: number): Promise<number | undefined> {
    const { connection } = this;
    const top =
      this.tops.get(window) ??
      connection
        .askAbout<{ parent: number }>((done) => connection.x.QueryTree(window, done))
        .then((tree) =>
          tree?.parent === connection.root ? window : tree?.parent ? this.topOf(tree.parent) : undefined,
        );
    this.tops.set(window, top);
    return top;
  }

  /** The server's own word on which process made the window. Undefined for a client on another computer. */
  async pidOf(window: number): Promise<number | undefined> {
    const owners = await this.connection.askAbout<{ value: number[] }[]>((done) =>
      this.res.QueryClientIds([{ client: window, mask: PID_MASK }], done),
    );
    return owners?.[0]?.value[0];
  }

  private async readAll(): Promise<Layer[]> {
    const { connection } = this;
    const [{ children }, clients] = await Promise.all([
      connection.ask<{ children: number[] }>((done) => connection.x.QueryTree(connection.root, done)),
      connection.numbers(connection.root, "_NET_CLIENT_LIST"),
    ]);
    const tops = await Promise.all(clients.map((client) => this.topOf(client)));
    const layers = children.toReversed().flatMap((top) => {
      const held = clients.filter((_, index) => tops[index] === top);
      return held.length > 0 ? held.map((client) => this.describe(client, top, true)) : [this.describeUnlisted(top)];
    });
    return adoptStrays((await Promise.all(layers)).filter((layer) => layer !== undefined));
  }

  /** A popup, or the frame of a window that the window manager has not listed yet. */
  private async describeUnlisted(top: number): Promise<Layer | undefined> {
    const { connection } = this;
    if ((await this.attributes(top))?.mapState !== VIEWABLE) return undefined;
    for (let level = [top], depth = 0; level.length > 0 && depth < 3; depth++) {
      const classes = await Promise.all(level.map((window) => connection.property(window, "WM_CLASS")));
      const classed = level.find((_, index) => classes[index]);
      if (classed) return this.describe(classed, top, false);
      const trees = level.map((window) =>
        connection.askAbout<{ children: number[] }>((done) => connection.x.QueryTree(window, done)),
      );
      level = (await Promise.all(trees)).flatMap((tree) => tree?.children ?? []);
    }
    return this.describe(top, top, false);
  }

  private attributes(id: number): Promise<{ mapState: number; overrideRedirect: number; klass: number } | undefined> {
    return this.connection.askAbout((done) => this.connection.x.GetWindowAttributes(id, done));
  }

  private async describe(id: number, top: number, listed: boolean): Promise<Layer | undefined> {
    const { connection } = this;
    connection.x.ChangeWindowAttributes(id, {
      eventMask: x11.eventMask.PropertyChange | x11.eventMask.StructureNotify,
    });
    const [attributes, frame, classes = "", gtkId, title, oldTitle, states, types, pid] = await Promise.all([
      this.attributes(id),
      frameOf(connection, id, top),
      connection.text(id, "WM_CLASS"),
      connection.text(id, "_GTK_APPLICATION_ID"),
      connection.text(id, "_NET_WM_NAME"),
      connection.text(id, "WM_NAME"),
      connection.numbers(id, "_NET_WM_STATE"),
      connection.numbers(id, "_NET_WM_WINDOW_TYPE"),
      this.pidOf(id),
    ]);
    if (!attributes || !frame) return undefined;
    const isType = (...names: Atom[]): boolean => names.some((name) => types.includes(connection.atom(name)));
    const [instance, className] = classes.split("\0");
    const bypasses = attributes.overrideRedirect !== 0;
    const furniture = isType("_NET_WM_WINDOW_TYPE_DOCK", "_NET_WM_WINDOW_TYPE_DESKTOP");
    return {
      window: {
        id,
        app: className ? this.apps.identify(className, { instance, applicationId: gtkId }) : stray(id),
        pid,
        title: title ?? oldTitle ?? "",
        frame,
        // Compositing window managers keep a minimized window mapped, and only mark it.
        minimized: attributes.mapState !== VIEWABLE || states.includes(connection.atom("_NET_WM_STATE_HIDDEN")),
        overlay: furniture || bypasses || !(listed || className),
      },
      top,
      popup: bypasses && !furniture && !isType("_NET_WM_WINDOW_TYPE_TOOLTIP", "_NET_WM_WINDOW_TYPE_NOTIFICATION"),
      invisible:
        attributes.klass === INPUT_ONLY || (bypasses && (frame.x + frame.width <= 0 || frame.y + frame.height <= 0)),
    };
  }
}

function stray(id: number): App {
  return { id: `window-${id}`, name: "An unnamed window" };
}

/** A popup often has no class. It belongs to the app that its process shows otherwise. */
function adoptStrays(layers: Layer[]): Layer[] {
  const isStray = ({ window }: Layer): boolean => window.app.id === stray(window.id).id;
  return layers.map((layer) => {
    const { pid, overlay } = layer.window;
    if (!overlay || pid === undefined) return layer;
    const kin = layers.filter((other) => other.window.pid === pid && !isStray(other) && !other.window.overlay);
    const own = kin.some((other) => other.window.app.id === layer.window.app.id);
    return kin[0] && !own ? { ...layer, window: { ...layer.window, app: kin[0].window.app } } : layer;
  });
}
