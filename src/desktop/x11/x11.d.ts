/** The parts of the `x11` package that are used. It ships no types. */
declare module "x11" {
  import type { Socket } from "node:net";

  export interface XEvent {
    name: string;
    wid: number;
    atom: number;
    state: number;
    time: number;
    /** A keycode, in raw key events. */
    detail: number;
    message_type: number;
    data: number[];
    requestor: number;
    selection: number;
    target: number;
    property: number;
  }

  export interface Property {
    type: number;
    format: number;
    bytesAfter: number;
    data: Buffer;
  }

  export type Geometry = Record<"xPos" | "yPos" | "width" | "height" | "borderWidth", number>;
  export type Translated = Record<"child" | "destX" | "destY", number>;

  /** It returns true where it has dealt with the error. */
  export type Callback<Reply> = (error: Error | null | undefined, reply: Reply) => boolean;

  export interface Extensions {
    xtest: { FakeInput(type: number, detail: number, time: number, root: number, x: number, y: number): void };
    xinerama: { QueryScreens(done: Callback<{ x: number; y: number; width: number; height: number }[]>): void };
    res: { QueryClientIds(specs: { client: number; mask: number }[], done: Callback<{ value: number[] }[]>): void };
    randr: {
      GetScreenResourcesCurrent(window: number, done: Callback<{ outputs: number[] }>): void;
      GetOutputInfo(output: number, time: number, done: Callback<{ name: string }>): void;
    };
    xinput: { XISelectEvents(window: number, masks: { deviceId: number; mask: string[] }): void };
    xkb: {
      GetState(device: number, done: Callback<{ baseMods: number; lockedMods: number; group: number }>): void;
      LatchLockState(device: number, affect: number, locks: number, ...unchanged: number[]): void;
    };
  }

  export interface Client {
    stream?: Socket;
    atoms: Record<string, number>;
    on(name: "event", listener: (event: XEvent) => void): void;
    on(name: "error", listener: (error: Error) => void): void;
    require<Name extends keyof Extensions>(name: Name, done: Callback<Extensions[Name]>): void;
    AllocID(): number;
    flush(done: () => void): void;

    QueryExtension(name: string, done: Callback<{ present: number }>): void;
    InternAtom(onlyIfExists: boolean, name: string, done: Callback<number>): void;
    CreateWindow(id: number, parent: number, ...geometryAndValues: (number | { eventMask: number })[]): void;
    ChangeWindowAttributes(window: number, values: { eventMask: number }): void;
    GetWindowAttributes(
      window: number,
      done: Callback<{ mapState: number; overrideRedirect: number; klass: number }>,
    ): void;
    GetGeometry(window: number, done: Callback<Geometry>): void;
    QueryTree(window: number, done: Callback<{ parent: number; children: number[] }>): void;
    TranslateCoordinates(from: number, to: number, x: number, y: number, done: Callback<Translated>): void;
    GetProperty(
      remove: number,
      window: number,
      name: number,
      type: number,
      offset: number,
      words: number,
      done: Callback<Property>,
    ): void;
    ChangeProperty(
      mode: number,
      window: number,
      name: number,
      type: number,
      format: number,
      data: Buffer | number[],
    ): void;
    SendEvent(window: number, propagate: number, mask: number, event: Partial<XEvent>): void;
    SendClientMessage(to: number, window: number, type: number, format: number, data: number[], mask?: number): void;
    GetImage(
      format: number,
      window: number,
      x: number,
      y: number,
      width: number,
      height: number,
      planes: number,
      done: Callback<{ depth: number; data: Buffer }>,
    ): void;

    GetInputFocus(done: Callback<{ focus: number }>): void;
    QueryPointer(window: number, done: Callback<{ rootX: number; rootY: number; child: number }>): void;
    GrabServer(): void;
    UngrabServer(): void;
    GrabKeyboard(
      window: number,
      ownerEvents: number,
      time: number,
      pointerMode: number,
      keyboardMode: number,
      done: Callback<number>,
    ): void;
    GetKeyboardMapping(first: number, count: number, done: Callback<number[][]>): void;
    ChangeKeyboardMapping(first: number, columns: number, keysyms: number[]): void;

    SetSelectionOwner(owner: number, selection: number, time: number): void;
    ConvertSelection(requestor: number, selection: number, target: number, property: number, time: number): void;
  }

  export interface Setup {
    client: Client;
    screen: { root: number }[];
    min_keycode: number;
    max_keycode: number;
  }

  const x11: {
    createClient(
      options: { display: string; shm: false; bufferRequests: true },
      done: (error: Error | undefined, setup: Setup) => void,
    ): Client;
    keySyms: Record<string, { code: number; description: string | null } | undefined>;
    eventMask: Record<"PropertyChange" | "SubstructureNotify" | "StructureNotify", number>;
  };
  export default x11;
}
