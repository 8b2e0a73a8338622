// The broker's side, with a real namespace and a scripted gate.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { checks } from "../../src/sandbox/network/doctor.ts";
import { describeNetwork } from "../../src/sandbox/network/join.ts";
import { openEntrance } from "../../src/sandbox/network/namespace.ts";
import { obstaclesSince } from "../../src/sandbox/network/obstacles.ts";
import { networkService } from "../../src/sandbox/network/service.ts";
import { HandrailError } from "../../src/state/errors.ts";
import { statePath } from "../../src/state/folders.ts";
import { isGranted } from "../../src/state/hosts.ts";
import { identify, isAlive } from "../../src/state/process.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { freePort } from "../support/ports.ts";
import { echoMock, fetchText, httpMock, run, serve, upstreamMock, webServer } from "./mocks.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 25 });

function background([program, ...args]: string[], env = {}) {
  const child = spawn(program, args, { env, stdio: ["pipe", "pipe", "ignore"] });
  const closed = once(child, "close");
  const end = async () => {
    child.kill("SIGKILL");
    await closed;
  };
  onTestFinished(end);
  return { child, end, closed };
}

function startService() {
  const grants = new Map<string, string[]>();
  const service = networkService({
    grantedHosts: (sessionId) => grants.get(sessionId) ?? [],
    async authorize({ sessionId, ...destination }, signal) {
      if (destination.host === "unanswered.test") await once(signal, "abort");
      if (!isGranted(destination, grants.get(sessionId) ?? [])) throw new HandrailError("DENIED", "The user said no.");
    },
  });
  onTestFinished(() => service.close());
  const call = (name, params) => service.handlers.find((handler) => handler.name === name).serve(params, {});

  async function join({ granted = [], workspaces = ["/w"], upstream = {}, registries = [] } = {}) {
    const server = background(["/bin/cat"]);
    const sessionId = identify(server.child.pid);
    grants.set(sessionId, granted);
    const joined = await call("network.join", { workspaces, member: { sessionId, upstream, registries } });
    const entrance = process.platform === "linux" ? openEntrance(joined.holder) : undefined;
    onTestFinished(() => entrance?.close());
    const { prefix, env } = describeNetwork(joined, { grants: [], view: { writable: [] } }, entrance?.prefix);
    return {
      ...{ sessionId, granted, holder: joined.holder, exit: server.end },
      sh: (line) => run([...prefix, "/bin/bash", "--norc", "-c", line], env),
      start: (...argv) => background([...prefix, ...argv], env),
      node: (code) => background([...prefix, process.execPath, "-e", code], env),
    };
  }
  return { service, join, ports: () => call("network.ports", { workspaces: ["/w"] }) };
}

describeUnless(missing("bwrap", "nsenter", "curl"), "a workspace's network", () => {
  test.each(["127.0.0.1", "0.0.0.0", "127.0.0.2", "::", "::1"])(
    "a listener on %s is published, then closed",
    async (host) => {
      const { join, ports } = startService();
      const port = await freePort();
      const job = (await join()).node(webServer(port, host));
      await eventually(async () => expect(await fetchText(port)).toBe("dev server"));
      await job.end();
      expect(await ports()).toEqual({});
      expect(await fetchText(port)).toBeUndefined();
    },
  );

  test("a port that is taken on the host is left to its owner, with a note", async () => {
    const { join, ports } = startService();
    const port = await serve(createServer(), "::1");
    const agent = await join();
    agent.node(webServer(port));
    await eventually(async () => expect((await ports())[port]?.note).toContain("it is taken on this computer"));
    expect(await agent.sh(`curl -sS 127.0.0.1:${port}`)).toBe("dev server");
    expect(await agent.sh(`curl -sS --noproxy '' localhost:${port}`)).toBe("dev server");
    expect(await fetchText(port)).toBeUndefined();
  });

  test("servers on one workspace share a loopback, and another workspace does not", async () => {
    const { join } = startService();
    const port = await freePort();
    const [first, second, other] = await Promise.all([join(), join(), join({ workspaces: ["/other"] })]);
    first.node(webServer(port));
    await eventually(async () => expect(await fetchText(port)).toBe("dev server"));
    expect(await second.sh(`curl -sS localhost:${port}`)).toBe("dev server");
    expect(await other.sh(`curl -sS localhost:${port}`)).toContain("Failed to connect");
  });

  test("a granted port serves plain TCP for the server that has the grant, and for no other", async () => {
    const { join } = startService();
    const port = await echoMock();
    const line = `env -i bash --norc -c 'exec 3<>/dev/tcp/127.0.0.1/${port}; echo ping >&3; head -1 <&3'; :`;
    const trusted = await join({ granted: [`localhost:${port}`] });
    const other = await join();
    expect(await trusted.sh(line)).toBe("ping\n");
    expect(await other.sh(line)).not.toContain("ping");
    expect(obstaclesSince(other.sessionId, 0)).toMatchObject([{ target: `localhost:${port}` }]);
  });

  test.each(["revoking", "a stop"])("%s closes a connection that is open", async (cause) => {
    const { join, service } = startService();
    const port = await echoMock();
    const agent = await join({ granted: [`localhost:${port}`] });
    const job = agent.node(`const s = net.connect(${port}, "127.0.0.1"); s.write("ping"); s.pipe(process.stdout)`);
    await once(job.child.stdout, "data");
    if (cause === "revoking") agent.granted.pop();
    else service.stop();
    await job.closed;
    expect(job.child.signalCode).toBeNull();
  });

  test("the user's proxy carries granted hosts only, with its own login", async () => {
    const { port, seen } = await upstreamMock();
    const proxy = `http://me:pw@127.0.0.1:${port}`;
    const agent = await startService().join({ granted: ["a.test"], upstream: { http: proxy, https: proxy } });
    expect(await agent.sh("curl -sS a.test/x; echo; curl -sSp a.test; echo; curl -sS b.test")).toBe(
      "forwarded to a.test\ntunnelled to a.test\nHandrail: DENIED: The user said no.\n",
    );
    const login = `Basic ${btoa("me:pw")}`;
    expect(seen).toEqual([
      { line: "GET http://a.test/x", login },
      { line: "CONNECT a.test:80", login },
    ]);
  });

  test("a command that tires of waiting for the human is told what to ask for", async () => {
    const agent = await startService().join();
    const job = agent.start("curl", "unanswered.test");
    await eventually(() => expect(obstaclesSince(agent.sessionId, 0)).toHaveLength(1));
    await job.end();
    expect(obstaclesSince(agent.sessionId, 0)[0].message).toContain('request_access with host "unanswered.test"');
  });

  test("an abstract socket of the host is out of reach", async () => {
    const name = `\0handrail-test-${process.pid}`;
    const server = createServer().listen(name);
    onTestFinished(() => void server.close());
    const code = `net.connect(${JSON.stringify(name)}, process.exit).on("error", (error) => console.log(error.code))`;
    expect(await run([process.execPath, "-e", code])).toBe("");
    const job = (await startService().join()).node(code);
    expect(String(await job.child.stdout.toArray())).toBe("ECONNREFUSED\n");
  });

  test("100 ports are published, and the next gets a note", async () => {
    const { join, ports } = startService();
    (await join()).node("for (let n = 0; n < 110; n++) net.createServer().listen(0)");
    await eventually(async () => expect(Object.keys(await ports())).toHaveLength(110));
    const notes = Object.values(await ports()).map(({ note }) => note);
    expect(notes.filter((note) => !note)).toHaveLength(100);
    expect(notes.join()).toContain("100 ports are published already");
  });

  test("1,024 connections are served, and the next is closed", async () => {
    const port = await echoMock();
    const agent = await startService().join({ granted: [`localhost:${port}`] });
    const job = agent.node(`(function next(open) {
      const socket = net.connect(${port}, "127.0.0.1").on("error", () => {});
      socket.once("data", () => (open < 1100 ? next(open + 1) : process.exit())).write("x");
      socket.on("close", () => process.stdout.write(String(open), () => process.exit()));
    })(0)`);
    expect(String(await job.child.stdout.toArray())).toBe("1024");
  });

  test("a killed door is replaced, and a running job keeps its network", async () => {
    const { join } = startService();
    const [site, port] = [await httpMock("site"), await freePort()];
    const agent = await join({ granted: [`localhost:${site}`] });
    agent.node(webServer(port));
    await eventually(async () => expect(await fetchText(port)).toBe("dev server"));
    process.kill(Number.parseInt(agent.holder, 10), "SIGKILL");
    await eventually(() => expect(isAlive(agent.holder)).toBe(false));
    await eventually(async () => expect(await fetchText(port)).toBe("dev server"));
    await eventually(async () => expect(await agent.sh(`curl -sS --noproxy '' localhost:${site}`)).toBe("site"));
  });

  test("it lasts while a server or a job does, and leaves nothing", async () => {
    const { join, service } = startService();
    const port = await freePort();
    const agent = await join({ workspaces: ["/last"] });
    const job = agent.node(webServer(port));
    await eventually(async () => expect(await fetchText(port)).toBe("dev server"));
    const other = await join({ workspaces: ["/other"] });
    await Promise.all([agent.exit(), other.exit()]);
    await eventually(() => expect(isAlive(other.holder)).toBe(false));
    expect([service.busy(), await fetchText(port)]).toEqual([true, "dev server"]);
    await job.end();
    await eventually(() => expect([service.busy(), isAlive(agent.holder)]).toEqual([false, false]));
    await eventually(() => expect(readdirSync(statePath("network"))).toEqual([]));
  });

  test("a process that only has the holder's pid is not joined", () => {
    expect(() => openEntrance(`${process.pid}-1.earlier`)).toThrow("ended");
  });

  test("the doctor finds it working", async () => {
    expect(await checks()).toMatchObject([{ status: "ok" }]);
  });

  test("set up as on macOS, the proxy is on the host's loopback and needs its password", async () => {
    const site = await httpMock("site");
    const platform = Object.getOwnPropertyDescriptor(process, "platform");
    onTestFinished(() => void Object.defineProperty(process, "platform", platform));
    Object.defineProperty(process, "platform", { value: "darwin" });
    const agent = await startService().join({ granted: [`localhost:${site}`] });
    expect(await agent.sh(`curl -sS localhost:${site}`)).toBe("site");
    expect(await agent.sh(`curl -sS -x "\${http_proxy#*@}" localhost:${site}`)).toContain("PERMISSION_DENIED");
  });
});
