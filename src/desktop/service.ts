import { type Handler, handle, type Service } from "../broker/method.ts";
import { act } from "./act.ts";
import { openDesktop } from "./backend.ts";
import { capture } from "./capture.ts";
import { macosHandlers } from "./macos/handlers.ts";
import * as methods from "./methods.ts";
import { Queue } from "./queue.ts";
import { type OpenDesktop, Seats, type Turn } from "./seat.ts";
import { aim } from "./targets.ts";
import { withoutSecrets } from "./windows.ts";

/** The hotkey only works while the broker lives, so it stays through an agent's pauses. */
const LINGER_MS = 15 * 60_000;

export interface DesktopHooks {
  /** Sets the stop latch. */
  stop(by: string): void;
  /** Throws `STOPPED` while the latch is set, and `APPROVAL_PENDING`, naming the commandId, while one is pending. */
  assertMayAct(): void;
}

export function desktopService(hooks: DesktopHooks, open: OpenDesktop = openDesktop): Service {
  const queue = new Queue(async () => {
    // A script needs no desktop, but the hotkey that can stop it does.
    if (process.platform === "darwin") await seats.get(undefined).catch(() => {});
    hooks.assertMayAct();
  });
  const seats = new Seats(open, () => {
    void queue.stop();
    hooks.stop("the hotkey");
  });
  let lastUsed = 0;

  function serve<Args, Result>(
    method: methods.DesktopMethod<Args, Result>,
    acts: (args: Args) => boolean,
    work: (turn: Turn, args: Args) => Promise<Result>,
  ): Handler {
    return handle(method, ({ environment, args }, request) =>
      queue.run(request, acts(args), async () => {
        const { signal } = request;
        const seat = await seats.get(environment);
        lastUsed = Date.now();
        const assertMayAct = (): void => {
          signal.throwIfAborted();
          hooks.assertMayAct();
        };
        return work({ seat, desktop: seat.desktop, signal, assertMayAct }, args);
      }),
    );
  }

  const never = (): boolean => false;
  const changes = ({ action }: methods.Intent): boolean => action.type !== "snapshot";
  const handlers = [
    serve(methods.aimMethod, changes, aim),
    serve(methods.actMethod, changes, async (turn, intent) => {
      const outcome = await act(turn, intent);
      if (outcome.window) outcome.window = withoutSecrets(outcome.window);
      return outcome;
    }),
    serve(methods.captureMethod, never, capture),
    serve(methods.maskingMethod, never, async ({ desktop }) => ({ unmasked: desktop.cannotMask === true })),
    serve(methods.windowsMethod, never, async ({ desktop }) => ({
      windows: (await desktop.windows()).filter((window) => !window.overlay).map(withoutSecrets),
      displays: await desktop.displays(),
    })),
    serve(
      methods.clipboardMethod,
      ({ text }) => text !== undefined,
      async ({ desktop: { clipboard } }, { text }) =>
        text === undefined ? { text: await clipboard.read() } : clipboard.write(text).then(() => ({})),
    ),
    serve(methods.statusMethod, never, async ({ desktop, seat: { hotkey } }) => ({
      ...(await desktop.permissions()),
      desktop: desktop.name,
      hotkey: hotkey?.fault ? `off. ${hotkey.fault}` : (hotkey?.keys ?? "off"),
    })),
  ];
  return {
    handlers: [...handlers, ...macosHandlers(queue)],
    busy: () => Date.now() - lastUsed < LINGER_MS || seats.held(),
    stop: () => void queue.stop(),
    close: async () => {
      // The running action releases what it holds before the connection goes.
      await queue.stop();
      await seats.close();
    },
  };
}
