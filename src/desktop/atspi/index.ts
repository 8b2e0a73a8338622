import { isApp } from "../../state/apps.ts";
import type { DisplayEnvironment } from "../../state/display.ts";
import { HandrailError, toHandrailError } from "../../state/errors.ts";
import type { Accessibility, UiNode, Window } from "../desktop.ts";
import type { Remote } from "../linux/bus.ts";
import { descendants } from "../tree-text.ts";
import { boxOf, call, identityOf, property, stateOf } from "./accessible.ts";
import { isGecko } from "./gecko.ts";
import { type Application, Registry } from "./registry.ts";
import { readTree, type Walk } from "./tree.ts";
import { hasState, type StateSet } from "./vocabulary.ts";

const MOST_MENU_ITEMS = 5000;
const MENU_BAR_DEPTH = 8;

/** A window as the accessibility bus knows it. */
export interface TopLevel {
  remote: Remote;
  role: string;
  name: string;
  state: StateSet;
}

/** Elements through AT-SPI. X11 and Wayland share this. */
export class Atspi implements Accessibility {
  private readonly environment: DisplayEnvironment;
  private opened: Registry | undefined;

  constructor(environment: DisplayEnvironment) {
    this.environment = environment;
  }

  close(): void {
    this.opened?.close();
  }

  held(): boolean {
    return this.opened?.held() ?? false;
  }

  /** Why no tree can be read, with the fix. */
  async fault(): Promise<string | undefined> {
    return this.registry()
      .then((registry) => registry.applications())
      .then(
        () => undefined,
        (error: unknown) => toHandrailError(error).message,
      );
  }

  async registry(): Promise<Registry> {
    if (this.opened?.alive()) return this.opened;
    this.opened?.close();
    this.opened = await Registry.open(this.environment);
    return this.opened;
  }

  async topLevels({ root }: Application): Promise<TopLevel[]> {
    const registry = await this.registry();
    const describe = async (remote: Remote): Promise<TopLevel[]> => {
      const [identity, state] = await Promise.all([identityOf(remote), stateOf(remote)]);
      return identity && state ? [{ remote, ...identity, state }] : [];
    };
    return (await Promise.all((await registry.childrenOf(await registry.directly(root))).map(describe))).flat();
  }

  async tree(window: Window, limit: number, signal: AbortSignal): Promise<UiNode> {
    const { own, popups } = await this.locate(window);
    // Chromium builds a page's tree only once it is asked something that a screen reader would ask.
    const [walk] = await Promise.all([
      this.walk(own, limit, false, signal),
      call(own.remote, "Accessible.GetAttributes"),
    ]);
    const [root, ...menus] = await Promise.all([own, ...popups].map(({ remote }) => readTree(remote, walk)));
    if (!root) throw new HandrailError("TARGET_UNRESOLVED", "The window closed while it was read. See list_windows.");
    root.children.push(...menus.flatMap((menu) => (menu && descendants(menu).some(({ name }) => name) ? [menu] : [])));
    return root;
  }

  async menuBar(window: Window, signal: AbortSignal): Promise<UiNode | undefined> {
    const { own } = await this.locate(window);
    const walk = await this.walk(own, MOST_MENU_ITEMS, true, signal);
    let level = [own.remote];
    let undrawn: Remote | undefined;
    for (let depth = 0; depth < MENU_BAR_DEPTH && level.length > 0; depth++) {
      const roles = (await Promise.all(level.map(identityOf))).map((identity) => identity?.role);
      const bar = level[roles.indexOf("menubar")];
      if (bar && (await boxOf(bar))?.height !== 0) return readTree(bar, walk);
      // LibreOffice has a second bar, of no height. A pick from that one leaves the keyboard grabbed.
      undrawn ??= bar;
      // A web page's menu bar is not the app's.
      const holders = level.filter((_, index) => roles[index] === "group" || depth === 0);
      level = (await Promise.all(holders.map((holder) => walk.registry.childrenOf(holder)))).flat();
    }
    return undrawn && readTree(undrawn, walk);
  }

  private async walk({ remote }: TopLevel, left: number, hidden: boolean, signal: AbortSignal): Promise<Walk> {
    return { left, hidden, signal, gecko: await isGecko(remote), registry: await this.registry() };
  }

  /** The window's own element, and the menus that its app has open. */
  private async locate(window: Window): Promise<{ own: TopLevel; popups: TopLevel[] }> {
    const all = (await Promise.all((await this.applicationsOf(window)).map((app) => this.topLevels(app)))).flat();
    const isPopup = ({ name, role }: TopLevel): boolean => name === "" && role !== "dialog" && role !== "alert";
    const candidates = all.length === 1 ? all : all.filter((top) => !isPopup(top) || window.title === "");
    const own = await pick(candidates, window);
    if (!own) {
      throw new HandrailError(
        "ACCESSIBILITY_MISSING",
        `${window.app.id} shows no elements for that window. Use screen_capture. If app_launch did not start it, ` +
          "quit it and use that, which turns its accessibility on.",
      );
    }
    const popups = window.focused
      ? all.filter((top) => top !== own && isPopup(top) && hasState(top.state, "showing"))
      : [];
    return { own, popups };
  }

  /** A Flatpak app reaches the bus through a proxy with a pid of its own, and is then known by its name. */
  private async applicationsOf({ pid, app }: Window): Promise<Application[]> {
    const all = await (await this.registry()).applications();
    const own = all.filter((each) => pid !== undefined && each.pid === pid);
    if (own.length > 0) return own;
    const names = await Promise.all(
      all.map(({ root }) => property<string>(root, "Accessible", "Name").catch(() => undefined)),
    );
    return all.filter((_, index) => isApp(app, names[index] ?? ""));
  }
}

/** Narrows by title, then focus, then place. Where several still fit, none is guessed. */
async function pick(candidates: TopLevel[], window: Window): Promise<TopLevel | undefined> {
  const narrowed = (from: TopLevel[], fits: (top: TopLevel, index: number) => boolean): TopLevel[] => {
    const fitting = from.filter(fits);
    return fitting.length > 0 ? fitting : from;
  };
  const title = window.title.trim();
  let left = narrowed(candidates, ({ name }) => name === title);
  left = narrowed(left, ({ name }) => title !== "" && name.startsWith(title));
  left = narrowed(left, ({ state }) => hasState(state, "active") === window.focused);
  const { frame } = window;
  if (left.length > 1 && frame) {
    const screen = 0;
    const boxes = await Promise.all(
      left.map(({ remote }) => call<number[]>(remote, "Component.GetExtents", "u", screen)),
    );
    const misses = boxes.map(([x = 0, y = 0, width = 0, height = 0] = []) =>
      Math.hypot(x - frame.x, y - frame.y, width - frame.width, height - frame.height),
    );
    left = left.filter((_, index) => misses[index] === Math.min(...misses));
  }
  return left.length === 1 ? left[0] : undefined;
}
