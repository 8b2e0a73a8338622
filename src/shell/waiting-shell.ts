import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { truncateSync } from "node:fs";
import { Socket } from "node:net";
import type { Launch } from "../sandbox/launch.ts";
import { HandrailError } from "../state/errors.ts";
import { identify, type ProcessIdentity } from "../state/process.ts";
import { createJobFolder, removeJob } from "./folder.ts";
import { jobFile, readText } from "./record.ts";
import { findNamespace, holdMounts } from "./tree.ts";
import { openUnnamed } from "./unnamed.ts";
import { within } from "./within.ts";
import { COMMAND_IN_FILE, JOB_VARIABLE, type WrapperOptions, wrapperArgv } from "./wrapper.ts";

/** A single-use shell that is in its place, with its job folder made, and waits for a command. */
export interface WaitingShell {
  id: string;
  wrapper: ProcessIdentity;
  init: ProcessIdentity | undefined;
  pid: number;
  /** The command's exit status. Undefined where the wrapper was killed. */
  exited: Promise<number | undefined>;
  /** Nothing holds the output open any more, and all of it is in the files, unless `outputLost`. */
  drained: Promise<{ outputLost: boolean }>;
  usable(): boolean;
  /** This fails on a full disk, so it comes before the job is recorded. */
  load(cwd: string, text: string): void;
  run(): void;
  /** Ends a shell that got no command. Its wrapper removes the folder, as it does when the server dies. */
  discard(): void;
}

const START_LIMIT_MS = 20_000;

/** `stdin` is an open descriptor. Nothing here keeps the process alive once the shell is ready. */
export async function startShell(
  launch: Omit<Launch, "key">,
  options: WrapperOptions,
  stdin?: number,
): Promise<WaitingShell> {
  const textFile = COMMAND_IN_FILE ? openUnnamed() : undefined;
  const { id, child } = await spawnWrapper(launch, options, textFile?.reader, stdin).catch((error: unknown) => {
    textFile?.close();
    throw error;
  });
  const [commands, reports] = [channel(child, 3), channel(child, 4)];
  const wrapper = identify(child.pid ?? 0);
  const { exited, drained } = listen(reports);
  let gone = false;
  let ownPid = 0;
  let toSend = "\n";
  let releaseMounts: (() => void) | undefined;
  const discard = (): void => {
    textFile?.close();
    releaseMounts?.();
    commands.destroy();
    reports.destroy();
  };
  const ready = new Promise<void>((resolve) => {
    commands.once("data", (data: Buffer) => {
      ownPid = Number(data.toString());
      resolve();
    });
    exited.then(() => {
      gone = true;
      resolve();
    });
  });
  await within(ready, START_LIMIT_MS);
  const messages = readText(id, "launcher").trim().slice(0, 500);
  if (!ownPid || !wrapper) {
    discard();
    const cause = messages || "it gave no reason";
    throw new HandrailError("EXEC_FAILED", `The shell did not start (${cause}). Nothing ran. Try again.`);
  }
  // From here on a message means a signal, so a warning such as that of a missing locale must go.
  if (messages) truncateSync(jobFile(id, "launcher"));
  for (const handle of [child, commands, reports]) handle.unref();
  const inside = launch.prefix.length > 0 ? findNamespace(wrapper) : undefined;
  if (inside?.init) releaseMounts = holdMounts(inside.init);
  return {
    id,
    wrapper,
    init: inside?.init,
    pid: inside?.shell ?? ownPid,
    exited,
    drained,
    usable: () => !gone,
    load(cwd, text): void {
      if (textFile) textFile.fill(`${cwd}\0${text}\0`);
      else toSend += `${cwd}\0${text}\0`;
    },
    run(): void {
      commands.write(toSend);
      textFile?.close();
    },
    discard,
  };
}

/** The wrapper reports the exit status as a line, and each `tee` its errors. */
function listen(reports: Socket): Pick<WaitingShell, "exited" | "drained"> {
  let report = "";
  const drained = new Promise<{ outputLost: boolean }>((resolve) => {
    const finish = (): void => resolve({ outputLost: report.includes("tee:") });
    reports.once("end", finish).once("close", finish);
  });
  const exited = new Promise<number | undefined>((resolve) => {
    reports.on("data", (data: Buffer) => {
      report = (report + data.toString()).slice(-1000);
      const status = /^\d+$/m.exec(report);
      if (status) resolve(Number(status[0]));
    });
    drained.then(() => resolve(undefined));
  });
  return { exited, drained };
}

async function spawnWrapper(
  launch: Omit<Launch, "key">,
  options: WrapperOptions,
  textFile: number | undefined,
  stdin?: number,
): Promise<{ id: string; child: ChildProcess }> {
  const id = createJobFolder();
  try {
    const [program = "", ...args] = wrapperArgv(id, launch.prefix, options);
    const child = spawn(program, args, {
      cwd: "/",
      env: { ...launch.env, [JOB_VARIABLE]: id },
      detached: true,
      stdio: [
        stdin ?? "ignore",
        "ignore",
        "ignore",
        "pipe",
        "pipe",
        options.terminal?.slave ?? "ignore",
        "ignore",
        "ignore",
        textFile ?? "ignore",
      ],
    });
    await once(child, "spawn");
    return { id, child };
  } catch (error) {
    removeJob(id);
    throw error;
  }
}

function channel(child: ChildProcess, descriptor: number): Socket {
  const socket = child.stdio[descriptor];
  if (!(socket instanceof Socket)) throw new Error(`Descriptor ${descriptor} is not a socket`);
  // It is closed with the shell, after the reply.
  socket.allowHalfOpen = true;
  // A broken channel closes, and that is what its readers act on.
  return socket.on("error", () => {});
}
