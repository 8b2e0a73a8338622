import { expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { until } from "../support/xvfb.ts";
import { type Scene, SOON, scene, serve } from "./apps.ts";
import { UNICODE } from "./contract.ts";
import { NO_X11, useX11Session } from "./x11-session.ts";

/** No welcome pages, and no way off loopback: the proxy is the page's own server, which is never a tunnel. */
const preferences = (port: number) => ({
  ...{ "browser.aboutwelcome.enabled": false, "browser.preonboarding.enabled": false },
  ...{ "termsofuse.bypassNotification": true, "datareporting.policy.dataSubmissionEnabled": false },
  ...{ "browser.shell.checkDefaultBrowser": false, "general.smoothScroll": false },
  ...{ "network.proxy.type": 1, "network.proxy.failover_direct": false, "network.proxy.allow_bypass": false },
  ...{ "network.proxy.http": "127.0.0.1", "network.proxy.http_port": port },
  ...{ "network.proxy.ssl": "127.0.0.1", "network.proxy.ssl_port": port },
  ...{ "network.dns.disabled": true, "network.trr.mode": 5, "network.connectivity-service.enabled": false },
  ...{ "network.captive-portal-service.enabled": false },
});

describeUnless(NO_X11 ?? missing("firefox-esr"), "Firefox", () => {
  const x = useX11Session();

  async function openPage(html: string) {
    const here: Scene = await scene(x(), { config: { app_whitelist: ["firefox-esr"] } });
    const site = await serve(html);
    const lines = Object.entries(preferences(Number(new URL(site.url).port))).map(
      ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});\n`,
    );
    here.computer.write("../firefox/user.js", lines.join(""));
    const words = ["firefox-esr", "--no-remote", "--profile", `${here.computer.home}/firefox`, site.url];
    const { id } = await here.open("env", ["GNOME_ACCESSIBILITY=1", ...words], "Test page");
    await site.heard("painted");
    const ref = (line: string) => here.refOf(id, line);
    const tree = async () => (await here.must("ui_snapshot", { window_id: id })).bodies.tree.replace(/\[e\d+\] /g, "");
    return { ...here, ...site, ref, tree };
  }

  test("shows a page's text in order, and of a long page what is in view", async () => {
    const rows = Array.from({ length: 2000 }, (_, row) => `Row ${row} <a href="#">go</a><br>`);
    const { must, ref, tree } = await openPage(`<p>Read <b>the</b> <a href="#">terms</a> 🙂 first</p>Loose
      <section aria-label="Note 10">0</section><div>${rows.join("")}</div>`);
    await ref("Row 1");
    const top = await tree();
    expect(top).toMatch(/text = "Read the"\s+link "terms"\s+text = "🙂 first"\s+text = "Loose"/);
    expect(top).toMatch(/"Note 10"\s+text = "0"\s+text = "Row 0"\s+link "go"\s+text = "Row 1"/);
    expect(top).not.toContain("Row 1999");
    await must("key_chord", { keys: ["end"] });
    await ref("Row 1999");
    await expect.poll(tree, SOON).not.toContain('"Row 1"');
  });

  test("has its form filled by refs", async () => {
    const { agent, must, ref, tree, heard } = await openPage(`<form method="post" action="/sent">
      <input name="name" aria-label="Name" value="old"><input name="secret" aria-label="Secret" type="password" value="hunter2">
      <select name="size" aria-label="Size"><option>small<option disabled>gone<optgroup label="Big"><option>large</select>
      <input name="day" type="date"><input name="agree" type="checkbox" aria-label="Agree"><button>Send</button></form>`);
    await must("ui_act", { ref: await ref('checkbox "Agree"') });
    expect(await tree()).not.toMatch(/hunter2|●|menuitem/);
    const values = { 'textbox "Name"': UNICODE, '"Secret"': "new", '"Year"': "2031", '"Month"': "3", '"Day"': "14" };
    for (const [line, value] of Object.entries(values)) {
      expect((await must("ui_act", { ref: await ref(line), action: "set_value", value })).fields.note).toBeUndefined();
    }
    const choose = async (value: string) => agent.call("ui_act", { ref: await ref('"Size"'), action: "select", value });
    expect((await choose("gone")).code).toBe("EXEC_FAILED");
    expect((await choose("large")).code).toBeUndefined();
    await must("ui_act", { ref: await ref('button "Send"') });
    const sent = Object.fromEntries(new URLSearchParams(await heard("sent")));
    expect(sent).toEqual({ name: UNICODE, secret: "new", size: "large", day: "2031-03-14", agree: "on" });
  });

  test("refuses a ref to text that has changed, and one behind an alert", async () => {
    const { agent, must, ref } = await openPage(`<div onclick="this.textContent = 'Delete all'">Keep draft</div>
      <button onclick="alert('Wait')">Warn</button>`);
    const keep = await ref("Keep draft");
    await must("ui_act", { ref: keep });
    await ref("Delete all");
    expect((await agent.call("ui_act", { ref: keep })).code).toBe("STALE_REF");
    await must("ui_act", { ref: await ref('button "Warn"') });
    await ref('button "OK"');
    expect((await agent.call("ui_act", { ref: await ref('button "Warn"') })).code).toBe("STALE_REF");
  });

  test("refuses a ref of a page in another tab, until its tab is selected", async () => {
    const { agent, must, ref, tree, heard } = await openPage(`<button onclick="tell('pressed', true)">Buy</button>`);
    const buy = await ref('button "Buy"');
    await must("key_chord", { keys: ["ctrl", "t"] });
    await until("the new tab", async () => !(await tree()).includes('"Buy"'));
    expect((await agent.call("ui_act", { ref: buy })).code).toBe("STALE_REF");
    await must("ui_act", { ref: await ref('tab "Test page"'), action: "select" });
    await must("ui_act", { ref: await ref('button "Buy"') });
    await heard("pressed");
  });
});
