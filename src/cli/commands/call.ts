import { writeFileSync } from "node:fs";
import { text as readAll } from "node:stream/consumers";
import type { Command } from "commander";
import { openPipeline } from "../../mcp/pipeline.ts";
import { HandrailError } from "../../state/errors.ts";
import { parseJson } from "../../state/records.ts";
import { makeVisible } from "../../state/text.ts";
import { addServerFlags, type ServerFlags, settingsFrom } from "../server-flags.ts";
import { askOnTerminal } from "../terminal.ts";

const EXAMPLES = `
It exits with 1 where the call fails. A command that ran is a result, whatever its own exit code.

Examples:
  handrail call run_command '{"command": "git status"}'
  handrail call read_file '{"path": "README.md", "limit": 20}'
  handrail call screen_capture --image screen.jpg`;

export function callCommand(program: Command): void {
  addServerFlags(program.command("call"))
    .description("make one tool call, through the same gate as an agent's")
    .argument("<tool>")
    .argument("[json]", "the arguments, or - to read them from standard input", "{}")
    .option("--image <file>", "where to save an image in the reply")
    .addHelpText("after", EXAMPLES)
    .action(call);
}

async function call(tool: string, json: string, flags: ServerFlags & { image?: string }): Promise<void> {
  const input = parseJson(json === "-" ? await readAll(process.stdin) : json);
  if (input === undefined) {
    throw new HandrailError("INVALID_ARGUMENT", `The arguments are not JSON. Write them as '{"name": "value"}'.`);
  }
  const { text, isError, image } = await openPipeline(settingsFrom(flags)).call(tool, input, {
    name: "handrail call",
    form: () => (process.stdin.isTTY ? { channel: "cli", ask: askOnTerminal } : undefined),
    onCancel: (cancel) => process.once("SIGINT", cancel),
    progress: () => {},
    parked: () => false,
  });
  if (image && flags.image) writeFileSync(flags.image, image.data, "base64");
  else if (image) process.stderr.write("The reply has an image. Pass --image FILE to save it.\n");
  const shown = process.stdout.isTTY ? makeVisible(text) : text;
  // A command's ending is stored one turn after its reply.
  process.stdout.write(shown.endsWith("\n") ? shown : `${shown}\n`, () => setImmediate(process.exit, isError ? 1 : 0));
}
