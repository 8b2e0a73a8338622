import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import sharp from "sharp";
import { expect, onTestFinished } from "vitest";
import { chromiumFlags } from "../support/browser.ts";
import { type User, worldOf } from "../support/users.ts";
import type { Agent, ConnectOptions, World } from "../support/world.ts";
import { until } from "../support/xvfb.ts";

export const EDITOR = "org.xfce.mousepad";
export const BROWSER = "chromium";
export const APP_PROGRAMS = ["mousepad", "chromium", "zenity"];
export const LONG_RUN = { text: "The Quick brown fox! ".repeat(4500), mode: "keystroke" };
/** A busy computer may hold the broker up between its last check and sending this many keys. */
export const LAST_BATCH = 16;
export const SOON = { timeout: 10_000 };

/** A running desktop of any kind, and the human's own ways into it. */
export interface Session {
  /** What a client passes on so that Handrail finds it. */
  env: Record<string, string>;
  start(program: string, args?: string[], env?: Record<string, string>): ChildProcess;
  end(child: ChildProcess): Promise<void>;
  readClipboard(): Promise<string>;
  writeClipboard(text: string): Promise<void>;
  /** What Chromium needs to run here. */
  browserFlags?: string[];
  /** Who is logged in, where that is not whoever runs the tests. */
  user?: User;
  /** Gives the consent that the desktop itself asks of each new broker. */
  consent?(computer: Pick<World, "connect">): Promise<void>;
  /** How the human answers, in tests that expect no prompt on other desktops. */
  human?: ConnectOptions["human"];
}

export type Scene = Awaited<ReturnType<typeof scene>>;
type Reply = Awaited<ReturnType<Agent["call"]>>;

/** An agent on the desktop. It may see the screen and drive the editor and the browser, unless `config` differs. */
export async function scene(session: Session, { config = {}, ...options }: ConnectOptions & { config?: object } = {}) {
  const computer = worldOf(session.user ?? { name: "this user" }, {
    env: session.env,
    config: { app_whitelist: [EDITOR, BROWSER], grants: [{ kind: "screen" }], ...config },
  });
  const agent = await computer.connect({ human: session.human, ...options });
  await session.consent?.(computer);

  /** A call that must succeed. */
  async function must(name: string, args: Record<string, unknown> = {}) {
    const reply = await agent.call(name, args);
    expect(reply.code, reply.text).toBeUndefined();
    return reply;
  }

  async function windows() {
    const { bodies } = await must("list_windows", { include_minimized: true });
    return (bodies.windows ?? "").split("\n").filter(Boolean).map(parseWindow);
  }

  /** Starts an app as the human would, and waits for its window. It ends with the test. */
  async function open(program: string, args: string[], title = "") {
    const before = (await windows()).map(({ id }) => id);
    const child = session.start(program, args, { ACCESSIBILITY_ENABLED: "1" });
    onTestFinished(() => session.end(child));
    const isNew = (window: Listed) => !before.includes(window.id) && window.title.includes(title) && window.focused;
    return { child, ...(await until(`the window of ${program}`, async () => (await windows()).find(isNew))) };
  }

  /** The ref on the first line of the window's tree that starts so. */
  async function refOf(window_id: number, line: string) {
    const { bodies, text } = await must("ui_snapshot", { window_id, query: line, wait: 30 });
    expect(bodies.tree, text).toBeDefined();
    return /\[(e\d+)\]/.exec(bodies.tree)?.[1] as string;
  }

  async function openEditor(name = "note.txt", content = "") {
    const window = await open("mousepad", ["--disable-server", computer.write(name, content)], name);
    await refOf(window.id, "textbox");
    return { ...window, expectSaved: (expected: string) => expectSaved(window.id, name, expected) };
  }

  /** Saves by the editor's menu until the file holds this, since a menu item may overtake the last keys. */
  async function expectSaved(window_id: number, path: string, expected: string) {
    const saved = () => agent.call("ui_act", { window_id, menu: ["File", "Save"] }).then(() => computer.read(path));
    await expect.poll(saved, { ...SOON, interval: 200 }).toBe(expected);
  }

  async function openPage(html: string) {
    const site = await serve(html);
    const window = await open("chromium", [...browserFlags(session, computer), site.url], "Test page");
    await site.heard("painted");
    return { ...window, ...site };
  }

  return { computer, agent, must, windows, open, refOf, openEditor, expectSaved, openPage };
}

type Listed = ReturnType<typeof parseWindow>;

function parseWindow(line: string) {
  const [, id, app, title] = /^window_id=(\d+) bundle_id=(.+?) app_name=".*?" title=(".*")/.exec(line) ?? [];
  const [x, y, width, height] = (/ frame=(-?\d+),(-?\d+) (\d+)x(\d+)/.exec(line) ?? []).slice(1).map(Number);
  return {
    ...{ id: Number(id), app, title: JSON.parse(title) as string, frame: { x, y, width, height } },
    ...{ focused: line.includes(" is_focused"), minimized: line.endsWith(" is_minimized") },
  };
}

export function browserFlags(session: Pick<Session, "browserFlags">, computer: Pick<World, "root">) {
  return [...chromiumFlags(join(computer.root, "browser")), ...(session.browserFlags ?? [])];
}

/** A page on loopback. It reports what happens to it by posting, or in order through `tell(name, value)`. */
export async function serve(html: string) {
  const reports = new Map<string, string>();
  const server = createServer(async (request, response) => {
    if (request.method === "POST") reports.set(request.url?.slice(1) ?? "", await text(request));
    response.setHeader("content-type", "text/html; charset=utf-8");
    response.end(
      request.method === "POST"
        ? "<title>Test page</title>Thank you"
        : `<!doctype html><title>Test page</title>${html}<script>
            let told = Promise.resolve();
            const post = (name, value) => fetch("/" + name, { method: "POST", body: String(value) });
            const tell = (name, value) => void (told = told.then(() => post(name, value)));
            requestAnimationFrame(() => requestAnimationFrame(() => tell("painted", true)));
          </script>`,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    reports,
    heard: (name: string) => until(`the page to report ${name}`, () => reports.get(name)),
  };
}

/** Reads a capture as a model would: it finds things in the image, and maps them by the reply's own formula. */
export async function view(reply: Reply) {
  const image = Buffer.from(reply.image?.data ?? "", "base64");
  const { data, info } = await sharp(image).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  const [left, across, top, down] = (reply.fields.to_points.match(/-?[\d.]+/g) ?? []).map(Number);
  const colourOf = (index: number) => [...data.subarray(index * 3, index * 3 + 3)];
  return {
    ...info,
    bytes: reply.image?.data.length ?? 0,
    colourAt: (x: number, y: number) =>
      colourOf(Math.floor((y - top) / down) * info.width + Math.floor((x - left) / across)),
    /** The middle, in points, of the patch of this colour. */
    find([red, green, blue]: number[]) {
      let [count, sumX, sumY] = [0, 0, 0];
      for (let at = 0; at < data.length; at += 3) {
        if (Math.abs(data[at] - red) + Math.abs(data[at + 1] - green) + Math.abs(data[at + 2] - blue) > 24) continue;
        [count, sumX, sumY] = [count + 1, sumX + ((at / 3) % info.width), sumY + Math.floor(at / 3 / info.width)];
      }
      return count > 200 ? { x: left + (across * sumX) / count, y: top + (down * sumY) / count } : undefined;
    },
  };
}

/** Captures until the colour shows. */
export function findOnScreen({ must }: Scene, colour: number[], options: Record<string, unknown> = {}) {
  return until(`the colour ${colour}`, async () => (await view(await must("screen_capture", options))).find(colour));
}
