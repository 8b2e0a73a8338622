import type { Command } from "commander";
import { keepHeapSmall } from "../../state/heap.ts";
import { hostBroker } from "../broker.ts";

/** Servers start this by themselves, so it is not in the help. */
export function brokerCommand(program: Command): void {
  program.command("broker", { hidden: true }).action(async () => {
    // One service's fault must not take down the terminals and networks of every job.
    for (const fault of ["uncaughtException", "unhandledRejection"]) {
      process.on(fault, (error) => console.error(new Date().toISOString(), error));
    }
    keepHeapSmall();
    const broker = await hostBroker();
    for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => broker?.retire());
    await broker?.done;
    process.exit(0);
  });
}
