import type { Request } from "../broker/method.ts";
import { HandrailError } from "../state/errors.ts";

type Caller = Pick<Request, "signal" | "abort">;

/** There is one pointer and one keyboard, so the calls of every server take turns. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();
  private readonly open = new Set<Caller>();
  private readonly beforeActing: () => void | Promise<void>;

  /** `beforeActing` throws to refuse a turn that acts. */
  constructor(beforeActing: () => void | Promise<void>) {
    this.beforeActing = beforeActing;
  }

  /**
   * `work` must end soon after the caller's signal aborts: on a stop, or when the caller goes away. Work that `acts`
   * changes something, and is refused after a stop and while an approval is pending.
   */
  run<T>(caller: Caller, acts: boolean, work: () => Promise<T>): Promise<T> {
    this.open.add(caller);
    const result = this.last.then(async () => {
      caller.signal.throwIfAborted();
      if (acts) await this.beforeActing();
      return work();
    });
    const forget = (): void => void this.open.delete(caller);
    this.last = result.then(forget, forget);
    return result;
  }

  /** Cancels the running work and all that waits, and resolves once that has ended. */
  async stop(): Promise<void> {
    const stopped = new HandrailError("STOPPED", "Everything was stopped. Only the human can resume.");
    for (const caller of this.open) caller.abort(stopped);
    await this.last;
  }
}
