import { HandrailError } from "../../state/errors.ts";
import type { Connection } from "./connection.ts";

/** Keeps input from a window that takes its target's place between the check of that target and the sending. */
export class TargetLock {
  private readonly connection: Connection;
  private noted: { look(): Promise<number>; seen: Promise<number> } | undefined;

  constructor(connection: Connection) {
    this.connection = connection;
  }

  /** Notes the window that a check starts from, and how to look for it again. */
  note(look: () => Promise<number>): Promise<number> {
    this.noted = { look, seen: look() };
    return this.noted.seen;
  }

  /** Calls `send` only if the window is as noted. The server serves no other client meanwhile, so none can move it. */
  async ifUnmoved(send: () => void): Promise<boolean> {
    const { connection, noted } = this;
    connection.x.GrabServer();
    try {
      if (!noted || (await noted.look()) !== (await noted.seen)) return false;
      send();
      return true;
    } finally {
      if (connection.alive()) connection.x.UngrabServer();
    }
  }

  /** As `ifUnmoved`, and throws where nothing was sent. */
  async insist(send: () => void): Promise<void> {
    if (await this.ifUnmoved(send)) return;
    throw new HandrailError(
      "TARGET_NOT_FRONTMOST",
      "Another window came in just then, so that was not sent. Look again.",
    );
  }
}
