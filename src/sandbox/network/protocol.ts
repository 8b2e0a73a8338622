import * as z from "zod";
import type { Method } from "../../broker/method.ts";
import type { ProcessIdentity } from "../../state/process.ts";
import type { View } from "../../view/view.ts";

const text = z.string().max(10_000);
const workspaces = z.array(text).max(1000);

/** The user's own proxies, as their login environment gives them. */
const upstreamSchema = z.object({ http: text.optional(), https: text.optional(), except: text.optional() });
export type Upstream = z.infer<typeof upstreamSchema>;

export const memberSchema = z.object({
  /** The server's identity. */
  sessionId: z.string().regex(/^[\w.-]{1,100}$/),
  upstream: upstreamSchema,
  /** The registries that the user configured, as `host:port`. */
  registries: z.array(text).max(100),
});

/** A server whose commands use a network. They show its `token` to the proxy. */
export type Member = z.infer<typeof memberSchema> & { token: string };

export interface Joined {
  proxyPort: number;
  token: string;
  /** The network works while this process lives. On Linux it is inside the namespace. */
  holder: ProcessIdentity;
}

export interface PortState {
  open: boolean;
  /** Why the user, or a command, cannot reach it. */
  note?: string;
}

const joinParams = z.object({ workspaces, member: memberSchema });
export const joinMethod: Method<z.infer<typeof joinParams>, Joined> = { name: "network.join", params: joinParams };

/** Brings the published ports up to date, and tells the state of each that listens. */
export const portsMethod: Method<{ workspaces: string[] }, Record<number, PortState>> = {
  name: "network.ports",
  params: z.object({ workspaces }),
};

/** Servers that were given the same workspaces share a network. */
export function networkKey({ workspaces }: Pick<View, "workspaces">): string {
  return JSON.stringify(workspaces.toSorted());
}
