// The whole path, as an agent and its human meet it.

import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { isAlive } from "../../src/state/process.ts";
import { describeUnless, missing } from "../support/needs.ts";
import { freePort } from "../support/ports.ts";
import { users, worldOf } from "../support/users.ts";
import { echoMock, fetchText, httpMock, serve, upstreamMock, webServer } from "./mocks.ts";
import { registryMock } from "./registry.ts";

const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 50 });
const sh = (agent, command) => agent.call("run_command", { command });

/** The host is inside a script, where the gate cannot see it, so it is only asked for when the connection is made. */
const files = {
  "fetch.sh": "curl -sS --proxytunnel http://example.test/",
  "package.json": "{}",
  ".npmrc": "audit=false\nfund=false\nupdate-notifier=false\n",
};

for (const user of users) {
  describeUnless(missing("bwrap", "nsenter", "curl", "npm"), `the network, as ${user.name}`, () => {
    async function behindProxy(config = {}) {
      const upstream = await upstreamMock();
      const env = { http_proxy: `http://me:hunter2@127.0.0.1:${upstream.port}` };
      return { here: worldOf(user, { files, env, config }), seen: upstream.seen };
    }

    async function startServer(here, agent, port) {
      const { job_id } = (await agent.call("run_background", { command: `node -e '${webServer(port)}'` })).fields;
      onTestFinished(async () => void (await (await here.connect()).call("kill_background", { job_id })));
      const waited = await agent.call("read_background", { job_id, wait_port: port, wait: 30 });
      expect(waited.fields.port).toBe(`${port} is open`);
      return { job_id, note: waited.fields.port_note };
    }

    test("once holds the connection for one prompt, and covers that server only", async () => {
      const { here, seen } = await behindProxy();
      const agent = await here.connect({ human: () => "once" });
      expect((await sh(agent, "sh fetch.sh & sh fetch.sh; wait")).bodies.stdout).toMatch(
        /(tunnelled to example.test){2}/,
      );
      const again = await sh(agent, "sh fetch.sh; env");
      expect(again.text).toContain("tunnelled to example.test");
      expect(again.text).not.toContain("hunter2");
      expect(again.fields.network).toBeUndefined();
      expect(agent.prompts).toEqual([expect.stringContaining("example.test")]);

      const other = await here.connect({ human: () => "deny" });
      const denied = await sh(other, "sh fetch.sh");
      expect(denied.fields.network).toMatch(/^example.test:80: DENIED/);
      expect([other.prompts.length, seen.length]).toEqual([1, 3]);
    });

    test("one denial answers a command's retries, and request_access still asks", async () => {
      const { here, seen } = await behindProxy();
      const agent = await here.connect({ human: (prompt) => (prompt.includes("request_access") ? "once" : "deny") });
      const denied = await sh(agent, "sh fetch.sh || sh fetch.sh || sh fetch.sh");
      expect(denied.fields.network).toMatch(/DENIED.*request_access/);
      expect([agent.prompts.length, seen.length]).toEqual([1, 0]);
      await agent.call("request_access", { host: "example.test", reason: "they said yes after all" });
      expect((await sh(agent, "sh fetch.sh")).bodies.stdout).toContain("tunnelled to example.test");
    });

    test("always is saved, and taking it from the config revokes it", async () => {
      const { here } = await behindProxy();
      await sh(await here.connect({ human: () => "always", modern: true }), "sh fetch.sh");
      expect(JSON.parse(here.read(here.configFile)).grants).toEqual([{ kind: "host", host: "example.test" }]);
      const later = await here.connect({ human: () => "deny" });
      expect((await sh(later, "sh fetch.sh")).bodies.stdout).toContain("tunnelled");
      here.write(here.configFile, "{}");
      expect((await sh(later, "sh fetch.sh")).fields.network).toContain("DENIED");
    });

    test("where no prompt can be shown, the reply gives the line that the human can run", async () => {
      const { here, seen } = await behindProxy();
      const agent = await here.connect();
      const { network } = (await sh(agent, "sh fetch.sh")).fields;
      expect(network).toMatch(/APPROVAL_PENDING.* run the command again/);
      expect(seen).toEqual([]);
      expect((await here.cli(["approve", / approve (\w+)/.exec(network)[1], "--yes"])).code).toBe(0);
      expect((await sh(agent, "sh fetch.sh")).text).toContain("tunnelled to example.test");
    });

    test("a job that connects between calls is held until the next call can ask", async () => {
      const { here } = await behindProxy();
      const agent = await here.connect({ human: () => "once" });
      const command = "until [ -e go ]; do sleep 0.05; done; sh fetch.sh";
      const { job_id } = (await agent.call("run_background", { command })).fields;
      here.write("go", "");
      await eventually(async () => expect((await here.cli(["pending"])).stdout).toContain("example.test"));
      // Longer than the broker waits before it looks for a dialog.
      await new Promise((resolve) => setTimeout(resolve, 2000));
      await agent.call("read_background", { job_id });
      expect(agent.prompts).toEqual([expect.stringContaining("example.test")]);
      expect((await agent.call("read_background", { job_id, wait: 30 })).text).toContain("tunnelled to example.test");
    });

    test("npm installs from the user's registry after one grant", async () => {
      const here = worldOf(user, { files });
      here.write("../.npmrc", "registry=http://npm.example.test/\n");
      // The mock answers as the user's proxy would, so the name is never looked up.
      const env = { http_proxy: `http://127.0.0.1:${await registryMock(here.root)}` };
      const agent = await here.connect({ human: () => "once", env });
      const reply = await sh(agent, `npm install greeting && node -p 'require("greeting")'`);
      expect(reply.bodies.stdout).toMatch(/^hello$/m);
      expect(agent.prompts).toEqual([expect.stringContaining("registries")]);
    });

    test("where the registry needs a token, the reply points to the hidden .npmrc", async () => {
      const here = worldOf(user, { files });
      const registry = `//127.0.0.1:${await registryMock(here.root, "t0ken")}/`;
      const npmrc = here.write("../.npmrc", `registry=http:${registry}\n${registry}:_authToken=t0ken\n`);
      const agent = await here.connect({ human: () => "once" });
      expect((await sh(agent, "npm install greeting")).text).toContain(`The tokens in ${npmrc} are hidden`);
      await agent.call("request_access", { path: npmrc, reason: "The registry needs a token." });
      await sh(agent, "npm install greeting");
      expect(agent.prompts).toEqual([expect.stringContaining("registries"), expect.stringContaining(npmrc)]);
      expect(here.read("node_modules/greeting/index.js")).toContain("hello");
    });

    test("a host service is out of reach until its port is granted", async () => {
      const [site, echo] = [await httpMock("host service"), await echoMock()];
      const agent = await worldOf(user).connect({ human: () => "once" });
      const refused = await sh(agent, `curl -sS http://127.0.0.1:${site}/`);
      expect(refused.fields.network).toContain(`request_access with host "localhost:${site}"`);
      await agent.call("request_access", { host: `localhost:${echo}`, reason: "The tests need the database." });
      const talk = `node -e 'net.connect(${echo}, "localhost").end("ping").pipe(process.stdout)'`;
      expect((await sh(agent, talk)).bodies.stdout).toContain("ping");
      expect((await sh(agent, `curl -sS http://127.0.0.1:${site}/`)).fields.exit_code).toBe("7");
      expect(agent.prompts).toHaveLength(1);
    });

    test("a dev server answers a second command and the host, across a server restart, until it is killed", async () => {
      const [here, port] = [worldOf(user), await freePort()];
      const first = await here.connect();
      const { job_id } = await startServer(here, first, port);
      expect(await fetchText(port)).toBe("dev server");
      expect((await sh(first, `curl -sS localhost:${port}`)).bodies.stdout).toContain("dev server");
      await first.close();
      expect(await fetchText(port)).toBe("dev server");

      const second = await here.connect();
      expect((await sh(second, `curl -sS localhost:${port}`)).bodies.stdout).toContain("dev server");
      await second.call("kill_background", { job_id });
      await serve(createServer(), "127.0.0.1", port);
      await second.close();
      await eventually(() => expect(readdirSync(join(here.state, "network"))).toEqual([]));
    });

    test("waiting for a port that is taken on the host says so", async () => {
      const [here, port] = [worldOf(user), await httpMock("host service")];
      expect((await startServer(here, await here.connect(), port)).note).toContain("it is taken on this computer");
      expect(await fetchText(port)).toBe("host service");
    });

    test("a job keeps its ports, its proxy and its short grant when its server exits and the broker is killed", async () => {
      const [{ here }, port] = [await behindProxy(), await freePort()];
      const first = await here.connect({ human: () => "once" });
      await first.call("request_access", { host: "example.test", reason: "It serves the data." });
      await startServer(here, first, port);
      const late = await first.call("run_background", { command: "until [ -e go ]; do sleep 0.05; done; sh fetch.sh" });
      const killBroker = async () => {
        const [identity] = readdirSync(join(here.state, "brokers")).filter(isAlive);
        process.kill(Number.parseInt(identity, 10), "SIGKILL");
        await eventually(() => expect(isAlive(identity)).toBe(false));
      };
      await killBroker();
      await eventually(async () => expect(await fetchText(port)).toBe("dev server"));
      await first.close();
      await killBroker();

      const second = await here.connect();
      expect((await sh(second, `curl -sS localhost:${port} && touch go`)).bodies.stdout).toContain("dev server");
      expect(await fetchText(port)).toBe("dev server");
      expect((await second.call("read_background", { job_id: late.fields.job_id, wait: 30 })).text).toContain(
        "tunnelled",
      );
    });
  });
}
