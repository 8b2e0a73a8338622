import { execFileSync } from "node:child_process";
import { Argument, Command, InvalidArgumentError } from "commander";
import { FULL, PARTS, type Part, QUICK, type Sizes } from "./plan.ts";
import { runPart } from "./run-part.ts";

function positive(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number from 1.");
}

const program = new Command("npm run stress --")
  .description("Looks for faults under load, kills, broken storage and bad input. See docs/stress.md.")
  .addArgument(new Argument("[parts...]", "default: all").choices(PARTS))
  .option("--quick", "start from the sizes that the tests use");
for (const [name, size] of Object.entries(FULL)) program.option(`--${name} <n>`, `default: ${size}`, positive);
program.parse();
if (process.platform !== "linux") program.error("The stress run reads /proc and mounts disks, so it needs Linux.");

const { quick, ...chosen } = program.opts<Partial<Sizes>>();
const sizes: Sizes = { ...(quick ? QUICK : FULL), ...chosen };
const parts: readonly Part[] = program.args.length > 0 ? program.processedArgs[0] : PARTS;

execFileSync("npm", ["run", "--silent", "build"], { stdio: "inherit" });
for (const part of parts) {
  const { counts, faults } = await runPart(part, sizes);
  console.log(`${faults.length > 0 ? "FAILED" : "ok"} ${part} (seed ${sizes.seed})`);
  for (const [name, count] of Object.entries(counts).sort()) console.log(`  ${name}: ${count}`);
  for (const fault of faults) console.log(`  FAULT ${fault}`);
  if (faults.length > 0) process.exitCode = 1;
}
