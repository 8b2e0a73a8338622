import { existsSync } from "node:fs";
import x11, {
  type Callback,
  type Client,
  type Extensions,
  type Geometry,
  type Property,
  type Setup,
  type XEvent,
} from "x11";
import type { DisplayEnvironment } from "../../state/display.ts";
import { HandrailError } from "../../state/errors.ts";
import type { Rect } from "../desktop.ts";

const SILENCE_MS = 5000;
const WHOLE_PROPERTY = 0x100_0000;

const ATOMS = [
  ...(["ATOM", "STRING", "UTF8_STRING", "CLIPBOARD", "TARGETS", "INCR", "HANDRAIL_TRANSFER"] as const),
  ...(["WM_CLASS", "WM_NAME", "WM_PROTOCOLS", "WM_CHANGE_STATE", "_GTK_APPLICATION_ID", "_GTK_FRAME_EXTENTS"] as const),
  ...(["_NET_CLIENT_LIST", "_NET_ACTIVE_WINDOW", "_NET_CLOSE_WINDOW", "_NET_MOVERESIZE_WINDOW"] as const),
  ...(["_NET_CURRENT_DESKTOP", "_NET_WM_DESKTOP", "_NET_WM_NAME", "_NET_WM_PING", "_NET_FRAME_EXTENTS"] as const),
  ...(["_NET_WM_STATE", "_NET_WM_STATE_HIDDEN", "_NET_WM_STATE_FULLSCREEN"] as const),
  ...(["_NET_SUPPORTED", "_NET_REQUEST_FRAME_EXTENTS"] as const),
  ...(["_NET_WM_STATE_MAXIMIZED_VERT", "_NET_WM_STATE_MAXIMIZED_HORZ"] as const),
  ...(["_NET_WM_WINDOW_TYPE", "_NET_WM_WINDOW_TYPE_DOCK", "_NET_WM_WINDOW_TYPE_DESKTOP"] as const),
  ...(["_NET_WM_WINDOW_TYPE_TOOLTIP", "_NET_WM_WINDOW_TYPE_NOTIFICATION"] as const),
];

export type Atom = (typeof ATOMS)[number];

/** The X protocol as promises. No request outlives the connection, or a server that has gone silent. */
export class Connection {
  readonly x: Client;
  readonly setup: Setup;
  readonly root: number;
  /** A window that is never shown, to own selections and receive properties. */
  readonly helper: number;
  private readonly atoms = new Map<string, number>();
  private readonly listeners = new Set<(event: XEvent) => void>();
  private readonly waiting = new Set<(error: Error) => void>();
  private readonly watchdog: NodeJS.Timeout;
  private lost: HandrailError | undefined;

  static async open({ DISPLAY = "", XAUTHORITY }: DisplayEnvironment): Promise<Connection> {
    // The library reads the cookie's place from nowhere else.
    if (XAUTHORITY) process.env.XAUTHORITY = XAUTHORITY;
    else delete process.env.XAUTHORITY;
    const setup = await connect(DISPLAY).catch((error: Error) => {
      throw new HandrailError(
        "DISPLAY_MISSING",
        `The X display ${DISPLAY} cannot be opened (${error.message.trim()}). Check that the desktop is running, and ` +
          "that DISPLAY and XAUTHORITY in the MCP client's environment are its own.",
      );
    });
    const connection = new Connection(setup, DISPLAY);
    await Promise.all(ATOMS.map((name) => connection.intern(name)));
    return connection;
  }

  private constructor(setup: Setup, display: string) {
    this.setup = setup;
    this.x = setup.client;
    // The library shares one table of atoms among its connections, though each server numbers them in its own way.
    this.x.atoms = {};
    this.root = setup.screen[Number(/\.(\d+)$/.exec(display)?.[1] ?? 0)]?.root ?? 0;
    this.helper = this.x.AllocID();
    const inputOnly = 2;
    this.x.CreateWindow(this.helper, this.root, 0, 0, 1, 1, 0, 0, inputOnly, 0, {
      eventMask: x11.eventMask.PropertyChange,
    });
    this.x.on("event", (event) => {
      for (const listener of this.listeners) listener(event);
    });
    this.x.stream?.on("close", () => this.close("The connection to the X display was lost."));
    this.watchdog = setTimeout(() => {
      if (this.waiting.size > 0) this.close("The X display has stopped answering.");
    }, SILENCE_MS).unref();
  }

  alive(): boolean {
    return this.lost === undefined;
  }

  close(why = "The connection to the X display was closed."): void {
    this.lost ??= new HandrailError("DISPLAY_MISSING", `${why} Check that the desktop is running, then try again.`);
    for (const reject of this.waiting) reject(this.lost);
    this.waiting.clear();
    this.x.stream?.destroy();
  }

  async intern(name: string): Promise<number> {
    const atom = this.atoms.get(name) ?? (await this.ask<number>((done) => this.x.InternAtom(false, name, done)));
    this.atoms.set(name, atom);
    return atom;
  }

  atom(name: Atom): number {
    return this.atoms.get(name) ?? 0;
  }

  ask<Reply>(send: (done: Callback<Reply>) => void): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.lost) throw this.lost;
      if (this.waiting.size === 0) this.watchdog.refresh();
      this.waiting.add(reject);
      send((error, reply) => {
        this.waiting.delete(reject);
        if (error) reject(error);
        else resolve(reply);
        return true;
      });
    });
  }

  /** For a request about a window, which may have gone at any moment. */
  askAbout<Reply>(send: (done: Callback<Reply>) => void): Promise<Reply | undefined> {
    return this.ask(send).catch((error: unknown) => {
      if (error instanceof HandrailError) throw error;
      return undefined;
    });
  }

  /** Resolves once the server has dealt with all that was sent. */
  async sync(): Promise<void> {
    await this.ask((done) => this.x.GetInputFocus(done));
  }

  /** Resolves once all that was sent is on its way. The server deals with it before any later request. */
  flush(): Promise<void> {
    return this.ask((done) => this.x.flush(() => done(null, undefined)));
  }

  extension<Name extends keyof Extensions>(name: Name): Promise<Extensions[Name]> {
    return this.ask<Extensions[Name]>((done) => this.x.require(name, done)).catch(() => {
      throw this.lost ?? new HandrailError("UNSUPPORTED", `This X server lacks the extension ${name}. Enable it.`);
    });
  }

  /** With its border, relative to its parent. */
  async geometry(window: number): Promise<Rect | undefined> {
    const found = await this.askAbout<Geometry>((done) => this.x.GetGeometry(window, done));
    if (!found) return undefined;
    const borders = 2 * found.borderWidth;
    return { x: found.xPos, y: found.yPos, width: found.width + borders, height: found.height + borders };
  }

  async property(window: number, name: Atom, remove = false): Promise<Property | undefined> {
    const found = await this.askAbout<Property>((done) =>
      this.x.GetProperty(Number(remove), window, this.atom(name), 0, 0, WHOLE_PROPERTY, done),
    );
    return found?.type ? found : undefined;
  }

  async numbers(window: number, name: Atom): Promise<number[]> {
    return numbersOf((await this.property(window, name))?.data);
  }

  async text(window: number, name: Atom): Promise<string | undefined> {
    const found = await this.property(window, name);
    return found?.data.toString(found.type === this.atom("STRING") ? "latin1" : "utf8");
  }

  /** Gives the function that ends the listening. */
  listen(listener: (event: XEvent) => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  /** The next event that matches. Undefined once `ms` have passed. */
  next(matches: (event: XEvent) => boolean, ms: number): Promise<XEvent | undefined> {
    return new Promise((resolve) => {
      const finish = (event?: XEvent): void => {
        clearTimeout(timer);
        stopListening();
        resolve(event);
      };
      const timer = setTimeout(finish, ms);
      const stopListening = this.listen((event) => matches(event) && finish(event));
    });
  }
}

export function numbersOf(data: Buffer = Buffer.alloc(0)): number[] {
  return Array.from({ length: data.length >> 2 }, (_, index) => data.readUInt32LE(index * 4));
}

function connect(display: string): Promise<Setup> {
  return new Promise((resolve, reject) => {
    // With no socket for a local display, the library would go on to try a TCP port.
    const number = /^:(\d+)/.exec(display)?.[1];
    if (number && !existsSync(`/tmp/.X11-unix/X${number}`)) throw new Error("no X server runs there");
    const client = x11.createClient({ display, shm: false, bufferRequests: true }, (error, setup) => {
      clearTimeout(timer);
      if (error) reject(error);
      else resolve(setup);
    });
    const timer = setTimeout(() => {
      client.stream?.destroy();
      reject(new Error("it does not answer"));
    }, SILENCE_MS);
    // Later errors are about windows that have gone, and a lost connection shows as a closed stream.
    client.on("error", reject);
  });
}
