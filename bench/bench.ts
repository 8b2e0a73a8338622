import { join } from "node:path";
import { createWorld, program, type World } from "../test/support/world.ts";
import { Inputs } from "./inputs.ts";
import { type PeerName, peerLaunch } from "./peers.ts";
import { type Launch, type Server, startServer } from "./server.ts";
import { medians, type Trial } from "./timing.ts";

export interface Settings {
  seed: string;
  /** The folder that the peers are installed in. */
  peers: string;
  /** Replaces each row's own count. */
  samples?: number;
  runs?: number;
}

export type ServerName = "handrail" | "bare" | PeerName;
type WorldOptions = Parameters<typeof createWorld>[0];

/** A server, and the scratch home that it has to itself. */
export interface Host extends Server {
  name: ServerName;
  world: World;
}

/** What one row works with. All that it makes ends with the row. */
export class Bench {
  readonly inputs: Inputs;
  private readonly cleanUps: (() => unknown)[] = [];

  constructor(private readonly settings: Settings) {
    this.inputs = new Inputs(settings.seed);
  }

  world(options?: WorldOptions): World {
    const world = createWorld(options);
    this.defer(world.destroy);
    return world;
  }

  /** Handrail gets no flag but its workspace, so every guard is on. */
  async start(name: ServerName, world: World, more: Partial<Pick<Launch, "args" | "modern">> = {}): Promise<Host> {
    const launch = this.launchOf(name, world);
    const server = startServer({ ...launch, ...more, args: [...launch.args, ...(more.args ?? [])] });
    this.defer(server.close);
    await server.ready;
    return { ...server, name, world };
  }

  private launchOf(name: ServerName, world: World): Launch {
    const { env, workspace: cwd } = world;
    if (name === "handrail") return { args: [program, "--workspace", cwd], env, cwd };
    if (name === "bare") return { args: [...process.execArgv, join(import.meta.dirname, "bare.ts")], env, cwd };
    return peerLaunch(this.settings.peers, name, world);
  }

  /** A server in a new world, after the `tools/list` that every client starts with. */
  async host(name: ServerName, options?: WorldOptions): Promise<Host> {
    const host = await this.start(name, this.world(options));
    await host.listTools();
    return host;
  }

  medians<Name extends string>(samples: number, trials: Record<Name, Trial>): Promise<Record<Name, number>> {
    return medians(this.settings.samples ?? samples, trials);
  }

  defer(cleanUp: () => unknown): void {
    this.cleanUps.push(cleanUp);
  }

  async cleanUp(): Promise<void> {
    while (this.cleanUps.length > 0) await this.cleanUps.pop()?.();
  }
}
