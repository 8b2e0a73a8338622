import { oneLine } from "../../state/text.ts";
import { obstaclesSince } from "./obstacles.ts";

interface Job {
  sessionId: string;
  startedAt: number;
  failed: boolean;
  /** Why commands have no network at all. */
  fault: string | undefined;
  /** False on macOS without the `listen` grant. Undefined on Linux. */
  listen: boolean | undefined;
}

const SHOWN = 3;
const REFUSED =
  /ECONNREFUSED|connection refused|(couldn't|could not|can't|failed to) connect to(?! (\w+ ){0,2}bus\b)|connect EPERM/i;
const LOCAL_PORT = /(?:localhost|127\.0\.0\.1|::1)\b.{0,30}?(?::|port[ =]|[/,] ?)(\d{2,5})\b(?!\.\d)/i;
const NO_ROUTE =
  /EAI_AGAIN|\bENOTFOUND|ENETUNREACH|network is unreachable|could not resolve host|failure in name resolution|UnknownHostException|nodename nor servname/i;
const CANNOT_LISTEN = /listen EPERM|\b(bind|listen)\b[\s\S]{0,200}operation not permitted/i;

/** One line on why a command's connections failed, and what to ask for. */
export function explainOutput(output: string, job: Job): string | undefined {
  const obstacles = obstaclesSince(job.sessionId, job.startedAt);
  if (obstacles.length > 0) {
    const more = obstacles.length > SHOWN ? ` Connections to ${obstacles.length - SHOWN} more failed too.` : "";
    const lines = obstacles.slice(-SHOWN).map(({ target, message }) => `${target}: ${message}`);
    return oneLine(lines.join(" ") + more);
  }
  if (!job.failed) return undefined;
  if (job.listen === false && CANNOT_LISTEN.test(output)) {
    return 'The sandbox does not let commands listen on ports yet. Call request_access with host "localhost".';
  }
  const refused = REFUSED.test(output);
  if (!refused && !NO_ROUTE.test(output)) return undefined;
  if (job.fault) return oneLine(`Commands have no network, because it could not be set up. ${job.fault}`);
  if (refused) return explainRefusal(output);
  return (
    "The only way out of the sandbox is the proxy in $HTTPS_PROXY, and this program did not use it. " +
    "Point it there, use one that does (curl, git over https), or run it with sandbox: false."
  );
}

function explainRefusal(output: string): string {
  const lines = output.split("\n").filter((line) => REFUSED.test(line));
  const port = LOCAL_PORT.exec(lines.join("\n"))?.[1];
  return (
    `The sandbox has no listener on ${port ? `port ${port}` : "that port"}. If it is a service that runs on this ` +
    `computer outside the sandbox, call request_access with host "localhost:${port ?? "PORT"}".`
  );
}
