import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { engineOfApp } from "../../src/state/browsers.ts";
import { signIn, startDashboard, withBrowser } from "../dashboard/support.ts";
import { describeUnless } from "../support/needs.ts";
import { type Scene, scene } from "./apps.ts";
import { NO_X11, useX11Session } from "./x11-session.ts";

const CHROME = { "user-agent": "Mozilla/5.0 (X11) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0 Safari/537.36" };
const FIREFOX = { "user-agent": "Mozilla/5.0 (X11; rv:140.0) Gecko/20100101 Firefox/140.0" };

let requests = 0;

/** Has the agent ask to write outside its workspace, through a server that has no display to show a dialog on. */
async function ask({ computer }: Scene) {
  const agent = await computer.connect({ env: { DISPLAY: "" } });
  const path = `${computer.home}/outside-${++requests}/file`;
  return { agent, path, id: (await agent.call("write_file", { path, content: "x" })).fields.commandId };
}

/** Whether a call with this tab's token can allow a request. */
async function canAllow(here: Scene, { call }: Awaited<ReturnType<typeof signIn>>) {
  const { agent, id, path } = await ask(here);
  const answer = await call("answer", JSON.stringify({ id, choice: "once" }));
  if (answer.status !== 200) {
    expect(answer.text).toMatch(new RegExp(`FORBIDDEN.*driven this browser.* approve ${id}`));
    expect((await call("answer", JSON.stringify({ id, choice: "always" }))).status).toBe(400);
    expect((await call("answer", JSON.stringify({ id, choice: "deny" }))).status).toBe(200);
  }
  await agent.call("approve_command", { commandId: id });
  return existsSync(path);
}

describeUnless(NO_X11, "the dashboard, and a browser that the agent drives", () => {
  const x = useX11Session();
  const open = withBrowser();
  const tabIn = async ({ computer }: Scene, browser: object) =>
    signIn((await startDashboard(computer)).addresses()[0], browser);

  test.each([
    ["key_chord", { keys: ["alt", "f"] }],
    ["text_input", { text: "a" }],
    ["mouse_click", {}],
    ["ui_act", { action: "press" }],
  ])("after %s in any of its windows, no token of that browser says yes", async (tool, args) => {
    const here = await scene(x());
    const [same, another] = [await tabIn(here, CHROME), await tabIn(here, FIREFOX)];
    const { id, frame } = await here.openPage("<button>Go</button>");
    const ref = await here.refOf(id, 'button "Go"');
    expect(await canAllow(here, same)).toBe(true);
    const place = { mouse_click: { x: frame.x + 300, y: frame.y + 400 }, ui_act: { ref } }[tool];
    await here.must(tool, { ...args, ...place });
    expect(await canAllow(here, same)).toBe(false);
    expect(await canAllow(here, another)).toBe(true);
  });

  test("driving another app changes nothing, and a new dashboard starts afresh", async () => {
    const here = await scene(x());
    await here.openPage("A page");
    await here.must("text_input", { text: "a" });
    const tab = await tabIn(here, CHROME);
    await here.openEditor();
    await here.must("text_input", { text: "a" });
    expect(await canAllow(here, tab)).toBe(true);
  });

  test("the page says why and what to do, and neither undo nor a later sign-in gets around it", async () => {
    const here = await scene(x());
    const { page, see, button, addresses } = await open(here.computer);
    await here.must("write_file", { path: "kept.txt", content: "kept" });
    await here.openPage("A page");
    await here.must("text_input", { text: "a" });
    await see("The agent has driven this browser");

    const later = await signIn(addresses()[1], FIREFOX);
    expect(await canAllow(here, later)).toBe(false);
    expect((await later.call("undo", '{"id": 1, "force": true}')).text).toMatch(/FORBIDDEN.* undo 1/);
    expect(here.computer.read("kept.txt")).toBe("kept");

    const { id } = await ask(here);
    await see(`approve ${id}`);
    expect(await page.getByRole("article").getByRole("button").allTextContents()).toEqual(["Deny"]);
    await button("Stop the agent").click();
    await see("Every action is refused");
  });
});

test.each([
  ["gecko", ["org.mozilla.firefox", "firefox-esr", "app.zen-browser.zen", "io.gitlab.librewolf-community"]],
  ["blink", ["com.google.Chrome", "chromium", "com.microsoft.edgemac", "microsoft-edge", "com.operasoftware.Opera"]],
  ["blink", ["com.brave.Browser", "company.thebrowser.Browser", "crx_agimnkijcaahngcdmfeangaknmldooml"]],
  ["webkit", ["com.apple.Safari", "org.gnome.Epiphany"]],
  ["other", ["org.qutebrowser.qutebrowser"]],
  [undefined, ["org.xfce.mousepad", "zenity", "org.mozilla.thunderbird", "com.example.operator"]],
])("the engine is %s for %j", (engine, ids) => {
  expect(ids.map((id) => engineOfApp({ id, name: id }))).toEqual(ids.map(() => engine));
});

test("a desktop file's categories say whether an unknown app is a browser", () => {
  expect(engineOfApp({ id: "falkon", name: "", categories: ["WebBrowser"] })).toBe("other");
  expect(engineOfApp({ id: "sqlitebrowser", name: "", categories: ["Database"] })).toBeUndefined();
});
