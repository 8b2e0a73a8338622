import { heldConnections, showHeldConnection } from "../gate/approvals/connection.ts";
import type { Form } from "../gate/approvals/wait.ts";
import { stopLatch, stoppedError } from "../gate/stop.ts";
import { within } from "../shell/within.ts";
import { freshController } from "../state/abort.ts";
import { HandrailError } from "../state/errors.ts";

const TICK_MS = 100;
const HEARTBEAT_MS = 2000;
const LEAST_TIME_TO_ACT_MS = 5000;
/** A tool that was told to end gets this long to clean up: a killed tree has 5 s between its two signals. */
const WIND_DOWN_MS = 7000;

/** Whoever made the call: an MCP client, or the human through `handrail call`. */
export interface Caller {
  name: string;
  form(): Form | undefined;
  /** Calls back if they cancel. */
  onCancel(cancel: () => void): void;
  progress(message: string): void;
  /** True while their request is closed because its form is with the human. That time does not count. */
  parked(): boolean;
}

/** One call's clock and its ways to end early. */
export class Control {
  readonly caller: Caller;
  readonly signal: AbortSignal;
  /** Once this is set, a stop ends the call. */
  acting = false;
  private readonly controller: AbortController;
  private readonly sessionId: string;
  private readonly limitMs: number;
  private deadline: number;
  private lastProgress: number = Date.now();
  private status = "Still working";
  private finished = false;
  private timer: NodeJS.Timeout | undefined;
  private giveUp: ((reason: unknown) => void) | undefined;
  private prompts: AbortController | undefined;
  private offered: Set<string> | undefined;

  constructor(caller: Caller, sessionId: string, limitMs: number) {
    this.caller = caller;
    this.sessionId = sessionId;
    this.limitMs = limitMs;
    this.deadline = this.lastProgress + limitMs;
    // Most calls are over by then, and never need a timer.
    this.controller = freshController(() => {
      if (!this.finished) this.timer = setInterval(() => this.tick(), TICK_MS);
    });
    this.signal = this.controller.signal;
    caller.onCancel(() => this.abort(new HandrailError("CANCELLED", "The client cancelled the call.")));
  }

  readonly msLeft = (): number => {
    const left = this.caller.parked() ? this.limitMs : this.deadline - Date.now();
    return Math.max(left - Math.min(1000, this.limitMs / 4), 0);
  };

  readonly progress = (message: string): void => {
    this.status = message;
    this.lastProgress = Date.now();
    this.caller.progress(message);
  };

  /** A tool that ignores its signal must not keep the client waiting for ever. */
  bound<T>(work: Promise<T>): Promise<T> {
    const { signal } = this;
    return new Promise((resolve, reject) => {
      this.giveUp = reject;
      work.then(resolve, (error: unknown) =>
        reject(signal.aborted && !(error instanceof HandrailError) ? signal.reason : error),
      );
    });
  }

  /** A late yes must leave time to do what was approved. */
  ensureTimeToAct(): void {
    this.status = "Still working";
    this.deadline = Math.max(this.deadline, Date.now() + Math.min(LEAST_TIME_TO_ACT_MS, this.limitMs));
  }

  /** Puts a held connection to the human, and waits for the answer for up to half of the call's time. */
  async showWaitingConnection(): Promise<void> {
    await within(this.offerConnections(), this.limitMs / 2, this.signal);
  }

  finish(): void {
    this.finished = true;
    if (this.timer) clearInterval(this.timer);
    this.prompts?.abort();
  }

  private abort(reason: HandrailError): void {
    if (this.signal.aborted) return;
    this.controller.abort(reason);
    setTimeout(() => this.giveUp?.(reason), WIND_DOWN_MS).unref();
  }

  /** Only an open call can reach the client's form, so it shows the connections that the proxy holds. */
  private async offerConnections(): Promise<void> {
    const approval = heldConnections(this.sessionId).find(({ id }) => !this.offered?.has(id));
    if (!approval || this.prompts) return;
    this.offered = new Set(this.offered).add(approval.id);
    this.prompts = new AbortController();
    await showHeldConnection(approval, this.caller.form(), this.prompts.signal).catch(() => {});
    this.prompts = undefined;
  }

  private tick(): void {
    const { limitMs, status } = this;
    try {
      if (this.caller.parked()) this.deadline = Date.now() + limitMs;
      if (Date.now() > this.deadline) {
        const message = `The call was ended at its limit of ${limitMs / 1000} s (${status}). Try again, or ask for less at once.`;
        this.abort(new HandrailError("TIMEOUT", message));
      }
      if (Date.now() - this.lastProgress > HEARTBEAT_MS) this.progress(status);
      const latch = this.acting ? stopLatch() : undefined;
      if (latch) this.abort(stoppedError(latch));
      this.offerConnections().catch(() => {});
    } catch {
      // An unreadable state folder fails the next call; it must not end the server.
    }
  }
}
