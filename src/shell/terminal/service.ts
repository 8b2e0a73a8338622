import { setTimeout as sleep } from "node:timers/promises";
import { handle, type Service } from "../../broker/method.ts";
import { HandrailError } from "../../state/errors.ts";
import { markBackground } from "../folder.ts";
import type { OversightHooks } from "../oversight.ts";
import type { Job } from "../record.ts";
import { recordJob, watchJob } from "../start.ts";
import { commandLives } from "../tree.ts";
import { startShell, type WaitingShell } from "../waiting-shell.ts";
import { TICK_MS } from "../watch.ts";
import { attach, pressAsHuman } from "./human.ts";
import * as protocol from "./protocol.ts";
import { Session } from "./session.ts";
import { currentPrompt, typeAndWait } from "./type.ts";

/** Each costs the broker two descriptors, and up to about 8 MB of scrollback. */
const MAX_TERMINALS = 64;

/** Owns the terminals, and watches their jobs, so that both outlive the server that asked for them. */
export function terminalService(hooks: OversightHooks): Service {
  const sessions = new Map<string, Session>();
  let starting = 0;

  async function start(request: protocol.StartRequest, signal: AbortSignal): Promise<{ job: Job; pid: number }> {
    const { launch, outline } = request;
    let session: Session | undefined;
    let shell: WaitingShell | undefined;
    if (sessions.size + starting >= MAX_TERMINALS)
      throw new HandrailError("LIMIT_REACHED", `${MAX_TERMINALS} terminals are open. End one with kill_background.`);
    starting++;
    try {
      session = await Session.open();
      shell = await startShell(launch, { split: false, maxLogBytes: outline.maxLogBytes, terminal: session.pty });
      session.logTo(shell.id, outline.maxLogBytes);
      signal.throwIfAborted();
      shell.load(request.cwd, request.text);
      const job = recordJob(outline, shell);
      markBackground(job.id);
      shell.run();
      sessions.set(job.id, session);
      const { closed } = watchJob(job, { ...shell, drained: drain(job, shell, session) }, hooks);
      void Promise.allSettled([closed]).then(() => sessions.delete(job.id));
      return { job, pid: shell.pid };
    } catch (error) {
      shell?.discard();
      session?.close();
      throw error;
    } finally {
      starting--;
    }
  }

  function using<Result>(id: string, action: (session: Session) => Result): Result | null {
    const session = sessions.get(id);
    return session && !session.ended ? action(session) : null;
  }

  const done = (action: unknown): Promise<true> => Promise.resolve(action).then(() => true);
  return {
    handlers: [
      handle(protocol.startMethod, (request, { signal }) => start(request, signal)),
      handle(protocol.viewMethod, ({ id, scrollback }) => using(id, (session) => session.view(scrollback))),
      handle(protocol.promptMethod, ({ id }) => using(id, async (session) => (await currentPrompt(session)).prompt)),
      handle(protocol.typeMethod, (input, { signal }) =>
        using(input.id, (session) => typeAndWait(session, input, signal)),
      ),
      handle(protocol.attachMethod, ({ id, size }, request) =>
        using(id, (session) => done(attach(session, size, request))),
      ),
      handle(protocol.resizeMethod, ({ id, size }) => using(id, (session) => done(session.resize(size)))),
      handle(protocol.pressMethod, ({ id, text }, { signal }) =>
        using(id, (session) => done(pressAsHuman(session, text, signal))),
      ),
    ],
    busy: () => sessions.size > 0,
  };
}

/** The wrapper is held until the last output is stored, so that nobody takes the job for ended before that. */
async function drain(job: Job, shell: WaitingShell, session: Session): Promise<{ outputLost: boolean }> {
  await shell.exited;
  for (let pause = 1; await commandLives(job).catch(() => true); pause = Math.min(pause * 2, TICK_MS))
    await sleep(pause);
  try {
    return session.finish(job.id);
  } finally {
    shell.discard();
  }
}
