import { setMaxListeners } from "node:events";
import { fuzzArguments } from "./arguments.ts";
import { fuzzConfig } from "./config.ts";
import { damage } from "./damage.ts";
import { disks } from "./disks.ts";
import { kills } from "./kills.ts";
import { limits } from "./limits/index.ts";
import { load } from "./load.ts";
import type { Part } from "./plan.ts";
import { fuzzSockets } from "./sockets.ts";
import { Trial } from "./trial.ts";

const parts: Record<Part, (trial: Trial) => Promise<void>> = {
  ...{ load, kills, damage, disks, limits },
  ...{ arguments: fuzzArguments, config: fuzzConfig, sockets: fuzzSockets },
};

// The client adds a listener for each large call that waits to be sent.
setMaxListeners(1000);

const [part, sizes = ""] = process.argv.slice(2);
const trial = new Trial(JSON.parse(sizes));
const interrupted = new Promise<never>((_resolve, reject) => {
  for (const signal of ["SIGTERM", "SIGINT"]) process.once(signal, () => reject(new Error(`Ended by ${signal}`)));
});
await Promise.race([parts[part as Part](trial), interrupted]).catch((error: Error) => trial.fail(`${error.stack}`));
await trial.end();
process.stdout.write(JSON.stringify(trial.report), () => process.exit(0));
