import { freshController } from "../state/abort.ts";
import { HandrailError } from "../state/errors.ts";

interface Turn {
  /** Whether the work changes anything. If so it is refused after a stop, and while an approval is pending. */
  acts: boolean;
  /** Serves this turn alone. */
  signal: AbortSignal;
}

/** There is one pointer and one keyboard, so the calls of every server take turns. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();
  private readonly open = new Set<AbortController>();
  private readonly beforeActing: () => void | Promise<void>;

  /** `beforeActing` throws to refuse a turn that acts. */
  constructor(beforeActing: () => void | Promise<void>) {
    this.beforeActing = beforeActing;
  }

  /** `work` must end soon after its signal aborts: on a stop, or when the caller goes away. */
  run<T>(turn: Turn, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const controller = freshController();
    const cancel = (): void => controller.abort(turn.signal.reason);
    if (turn.signal.aborted) cancel();
    turn.signal.addEventListener("abort", cancel);
    this.open.add(controller);
    const result = this.last.then(async () => {
      controller.signal.throwIfAborted();
      if (turn.acts) await this.beforeActing();
      return work(controller.signal);
    });
    const forget = (): void => void this.open.delete(controller);
    this.last = result.then(forget, forget);
    return result;
  }

  /** Cancels the running work and all that waits. */
  stop(): void {
    const stopped = new HandrailError("STOPPED", "Everything was stopped. Only the human can resume.");
    for (const controller of this.open) controller.abort(stopped);
  }
}
