import { readFileSync } from "node:fs";
import { Variant } from "dbus-native";
import { writeAtomic } from "../../../state/atomic.ts";
import { HandrailError, ignoring } from "../../../state/errors.ts";
import { ensureStateFolder, statePath } from "../../../state/folders.ts";
import { removeFile } from "../../../state/remove.ts";
import type { Rect } from "../../desktop.ts";
import { type Options, type Portal, within } from "./portal.ts";

const KEYBOARD_AND_POINTER = 3;
const MONITORS = 1;
const UNTIL_REVOKED = 2;
/** A dialog that nobody answers, or whose portal has died, must not block input for good. */
const DIALOG_MS = 5 * 60_000;
const TOKEN_FILE = statePath("desktop", "portal-token");

interface Started {
  devices?: number;
  restore_token?: string;
  streams?: [node: number, { position?: [number, number]; size?: [number, number] }][];
}

export interface RemoteSession {
  path: string;
  /** The displays that the human shared. The pointer is placed relative to one of them. */
  streams: { node: number; frame: Rect }[];
}

/** Asks the human for the keyboard and the pointer, unless an earlier consent can be restored. */
export async function startSession(portal: Portal, closed: () => void): Promise<RemoteSession> {
  const version = await portal.require("RemoteDesktop", "UNSUPPORTED");
  const path = await portal.createSession("RemoteDesktop");
  try {
    const devices = { types: new Variant("u", KEYBOARD_AND_POINTER), ...(version >= 2 ? persistence() : {}) };
    const sources = { types: new Variant("u", MONITORS), multiple: new Variant("b", true) };
    const started =
      (await portal.request<object>("RemoteDesktop.SelectDevices", "o", [path], devices)) &&
      (await portal.request<object>("ScreenCast.SelectSources", "o", [path], sources)) &&
      (await within(DIALOG_MS, portal.request<Started>("RemoteDesktop.Start", "os", [path, ""])));
    if (!started || ((started.devices ?? 0) & KEYBOARD_AND_POINTER) !== KEYBOARD_AND_POINTER) {
      forgetConsent();
      throw new HandrailError(
        "ACCESSIBILITY_MISSING",
        "The user did not allow remote interaction in the desktop's dialog. Ask them before trying again; ui_act " +
          "works without it.",
      );
    }
    // A token serves once, and each start gives the next.
    if (started.restore_token) {
      ensureStateFolder("desktop");
      writeAtomic(TOKEN_FILE, started.restore_token);
    } else forgetConsent();
    await portal.on(path, "Session.Closed", closed);
    const streams = (started.streams ?? []).map(
      ([node, { position: [x, y] = [0, 0], size: [width, height] = [0, 0] }]) => ({
        node,
        frame: { x, y, width, height },
      }),
    );
    return { path, streams };
  } catch (error) {
    await portal.closeSession(path);
    throw error;
  }
}

function forgetConsent(): void {
  removeFile(TOKEN_FILE);
}

function persistence(): Options {
  // The portal ends a session whose token is not a UUID.
  const token = /^[\da-f-]{36}$/i.exec(ignoring(["ENOENT"], () => readFileSync(TOKEN_FILE, "utf8")) ?? "")?.[0];
  return {
    persist_mode: new Variant("u", UNTIL_REVOKED),
    ...(token ? { restore_token: new Variant("s", token) } : {}),
  };
}
