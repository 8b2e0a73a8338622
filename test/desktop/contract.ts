import { readlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { ignoring } from "../../src/state/errors.ts";
import { until } from "../support/xvfb.ts";
import { BROWSER, browserFlags, EDITOR, findOnScreen, type Session, SOON, scene, serve, view } from "./apps.ts";
import { rulesContract } from "./contract-rules.ts";

export const UNICODE = "É ñ ß Привет 你好 🙂";
const [MAGENTA, GREEN, ORANGE] = [
  [255, 0, 255],
  [0, 200, 0],
  [255, 128, 0],
];

const FORM = `<form method="post" action="/sent" style="display: grid; gap: 20px; width: 300px">
  <input name="name" aria-label="Name" value="old" style="background: rgb(${MAGENTA}); height: 40px">
  <input name="secret" aria-label="Secret" type="password" value="hunter2">
  <select name="size" aria-label="Size"><option>small<option>large</select>
  <input name="count" aria-label="Count" type="number">
  <label><input name="agree" type="checkbox">Agree</label>
  <button type="button" onclick="this.remove()">Vanish</button>
  <button style="background: rgb(${GREEN}); height: 40px">Send</button>
</form>`;

const PLAYGROUND = `<body style="height: 5000px" onscroll="tell('scrolled', scrollY)">
  <div draggable="true" style="width: 90px; height: 90px; background: rgb(${MAGENTA})"
    ondragstart="event.dataTransfer.setData('text', 'parcel')"></div>
  <div style="width: 90px; height: 90px; margin-left: 300px; background: rgb(${GREEN})" ondragover="return false"
    ondrop="tell('dropped', event.dataTransfer.getData('text')); return false"></div>
  <div style="width: 90px; height: 90px; background: rgb(${ORANGE})" onmouseenter="tell('hovered', true)"
    ondblclick="tell('double', event.shiftKey)" oncontextmenu="tell('context', true); return false"></div>`;

/**
 * What every back end must do, judged by the effects on real apps. Without `managesWindows`, what needs a window's
 * frame, or needs it closed, is left out.
 */
export function desktopContract(session: () => Session, { managesWindows = true } = {}) {
  const managing = (name: string, body: () => Promise<void>) => managesWindows && test(name, body);
  describe("an editor", () => {
    managing("is launched, typed into, saved by its menu and quit", async () => {
      const { computer, must, windows, refOf, expectSaved } = await scene(session());
      const started = await must("app_launch", { app_name: "Mousepad" });
      expect(started.fields.bundle_id).toBe(EDITOR);
      expect((await must("app_launch", { bundle_id: EDITOR })).fields.note).toBe("already open");

      const path = computer.write("a $(file).txt", "");
      const opened = await must("app_open_path", { path, bundle_id: EDITOR, activate: true });
      await until("the file", async () => (await windows()).some(({ title }) => title.includes("a $(file).txt")));
      await refOf(Number(opened.fields.window_id), "textbox");
      const text = `Hello, World! ${UNICODE}\n\tsecond line ~^\`"'`;
      await must("text_input", { text, bundle_id: EDITOR });
      await expectSaved(Number(opened.fields.window_id), path, text);
      expect(JSON.stringify(computer.audit())).not.toContain("second line");

      await must("app_quit", { bundle_id: EDITOR });
      await expect.poll(windows, SOON).toEqual([]);
    });

    test("takes chords, and a paste that leaves the clipboard as it was", async () => {
      const { must, openEditor } = await scene(session());
      const editor = await openEditor("note.txt", "old text");
      await session().writeClipboard("the human's own");
      await must("key_chord", { keys: ["command", "A"] });
      await must("text_input", { text: `${UNICODE}abc`, mode: "paste" });
      await must("key_chord", { keys: ["delete"], repeat: 3 });
      const seen = await must("text_input", { text: "!", observe: "tree" });
      expect(seen.bodies.tree).toContain(`textbox = "${UNICODE}`);
      await editor.expectSaved(`${UNICODE}!`);
      expect(await session().readClipboard()).toBe("the human's own");
    });

    test("has its text set by ref, and names its menu items when one is missed", async () => {
      const { agent, must, openEditor, refOf } = await scene(session());
      const editor = await openEditor("note.txt", "old");
      await must("ui_act", { ref: await refOf(editor.id, "textbox"), action: "set_value", value: "new\nvalue" });
      await editor.expectSaved("new\nvalue");
      const missed = await agent.call("ui_act", { menu: ["File", "Preserve"] });
      expect(missed.code).toBe("NOT_FOUND");
      expect(missed.text).toContain("Save As");
    });

    test("can still be read and typed into while a menu item's dialog is open", async () => {
      const { computer, must, windows, openEditor, refOf } = await scene(session());
      await openEditor("note.txt", "copy me");
      await must("ui_act", { menu: ["file", "Save As"] });
      const dialog = await until("the dialog", async () =>
        (await windows()).find(({ title, focused }) => title === "Save As" && focused),
      );
      await must("ui_act", { ref: await refOf(dialog.id, '= "note.txt"'), action: "set_value", value: "copy" });
      await must("key_chord", { keys: ["end"] });
      await must("text_input", { text: ".txt" });
      await refOf(dialog.id, '= "copy.txt"');
      await must("ui_act", { ref: await refOf(dialog.id, 'button "Save"') });
      await expect.poll(() => computer.read("copy.txt"), SOON).toBe("copy me");
    });

    managing("with unsaved work is not forced to quit", async () => {
      const { must, openEditor } = await scene(session());
      const editor = await openEditor();
      await must("text_input", { text: "unsaved" });
      expect((await must("app_quit", { bundle_id: EDITOR })).fields.note).toContain("Still open");
      expect(editor.child.exitCode).toBeNull();
    });
  });

  describe("a browser", () => {
    test("has its form filled by refs", async () => {
      const { agent, must, openPage, refOf } = await scene(session());
      const page = await openPage(FORM);
      const vanish = await refOf(page.id, 'button "Vanish"');
      const { tree } = (await must("ui_snapshot", { bundle_id: BROWSER })).bodies;
      expect(tree).toMatch(/\[e\d+\] textbox "Name" = "old"/);
      expect(tree).toMatch(/\[e\d+\] password "Secret"$/m);
      expect(tree).toContain(`[${vanish}] button "Vanish"`);
      expect(tree).not.toMatch(/hunter2|•/);
      expect(tree.length).toBeLessThan(3000);

      await must("ui_act", { ref: vanish, action: "press" });
      await until("the button to go", async () => !(await must("ui_snapshot", { query: "Vanish" })).bodies.tree);
      expect((await agent.call("ui_act", { ref: vanish, action: "press" })).code).toBe("STALE_REF");

      await must("ui_act", { ref: await refOf(page.id, 'textbox "Name"'), action: "set_value", value: UNICODE });
      await must("ui_act", { ref: await refOf(page.id, 'combobox "Size"'), action: "select", value: "large" });
      await refOf(page.id, 'combobox "Size" = "large"');
      await must("ui_act", { ref: await refOf(page.id, 'spinbutton "Count"'), action: "set_value", value: "7" });
      await must("ui_act", { ref: await refOf(page.id, 'checkbox "Agree"'), action: "press" });
      await must("ui_act", { ref: await refOf(page.id, 'button "Send"'), action: "press" });
      const sent = Object.fromEntries(new URLSearchParams(await page.heard("sent")));
      expect(sent).toEqual({ name: UNICODE, secret: "hunter2", size: "large", count: "7", agree: "on" });
    });

    managing("has its form filled by coordinates from a capture", async () => {
      const here = await scene(session());
      const page = await here.openPage(FORM);
      await here.must("mouse_click", { ...(await findOnScreen(here, MAGENTA)), click_count: 3, bundle_id: BROWSER });
      await here.must("text_input", { text: "Anna Bell 1000" });
      await here.must("mouse_click", await findOnScreen(here, GREEN, { window_id: page.id, format: "png" }));
      expect(await page.heard("sent")).toContain("name=Anna+Bell+1000&");
    });

    test("shows what is in view of a very long page", async () => {
      const { must, openPage, refOf } = await scene(session());
      const page = await openPage(Array.from({ length: 4000 }, (_, row) => `<p>Row ${row}.`).join(""));
      await must("key_chord", { keys: ["end"] });
      await refOf(page.id, "Row 3999.");
      expect((await must("ui_snapshot")).bodies.tree).not.toContain("Row 1.");
    });

    test("is hovered, clicked, dragged in and scrolled", async () => {
      const here = await scene(session());
      const { must } = here;
      const page = await here.openPage(PLAYGROUND);
      const [from, to, pad] = await Promise.all([MAGENTA, GREEN, ORANGE].map((colour) => findOnScreen(here, colour)));
      await must("mouse_move", { ...pad, duration_ms: 50 });
      await page.heard("hovered");
      await must("mouse_click", { ...pad, click_count: 2, modifiers: ["shift"] });
      expect(await page.heard("double")).toBe("true");
      await must("mouse_click", { ...to });
      await must("mouse_click", { ...pad, button: "right" });
      await page.heard("context");
      await must("mouse_drag", { from_x: from.x, from_y: from.y, to_x: to.x, to_y: to.y, duration_ms: 1000 });
      expect(await page.heard("dropped")).toBe("parcel");
      await must("mouse_scroll", { delta_y: -600, ...pad });
      await expect.poll(() => Number(page.reports.get("scrolled")), SOON).toBeGreaterThan(300);
      await must("mouse_scroll", { delta_x: 0, delta_y: 2000, bundle_id: BROWSER });
      await expect.poll(() => page.reports.get("scrolled"), SOON).toBe("0");
    });

    managing("is given a URL once its host is granted", async () => {
      const { computer, agent, must, windows } = await scene(session(), { human: () => "once" });
      const flags = browserFlags(session(), computer).filter((flag) => !flag.includes("accessibility"));
      const exec = ["chromium", ...flags].map((word) => `"${word}"`).join(" ");
      computer.write(
        "../.local/share/applications/chromium.desktop",
        `[Desktop Entry]\nType=Application\nName=Chromium\nExec=${exec} %U\n`,
      );
      const site = await serve("<h1>Welcome</h1>");
      await must("app_open_url", { url: site.url, bundle_id: BROWSER, activate: true });
      const pid = Number(
        /\d+$/.exec(await until("the profile", () => readlinkSync(join(computer.root, "browser/SingletonLock")))),
      );
      // Its helpers write to the profile for a while after its window has gone.
      onTestFinished(() => void ignoring(["ESRCH"], () => process.kill(-pid, "SIGKILL")));
      expect(agent.prompts).toHaveLength(1);
      expect(agent.prompts[0]).toContain(new URL(site.url).port);
      expect((await must("ui_snapshot", { query: "Welcome", wait: 30 })).bodies.tree).toContain('heading "Welcome"');
      await must("app_quit", { bundle_id: BROWSER });
      await expect.poll(windows, SOON).toEqual([]);
    });
  });

  describe("windows", () => {
    managing("are arranged, focused and closed", async () => {
      const { agent, must, windows, openEditor } = await scene(session());
      const first = await openEditor("first.txt");
      const second = await openEditor("second.txt");
      const now = async () => (await windows()).find(({ id }) => id === first.id);
      const frame = { x: 100, y: 120, width: 700, height: 500 };
      await must("window_arrange", { window_id: first.id, frame });
      await expect.poll(async () => (await now())?.frame, SOON).toEqual(frame);
      await must("window_arrange", { window_id: first.id, state: "maximized" });
      await expect.poll(async () => (await now())?.frame.width, SOON).toBeGreaterThan(1000);
      await must("window_arrange", { window_id: first.id, state: "minimized" });
      await expect.poll(async () => (await must("list_windows")).text, SOON).not.toContain("first.txt");

      expect((await agent.call("text_input", { text: "lost", window_id: first.id })).code).toBe("TARGET_NOT_FRONTMOST");
      await must("text_input", { text: "found", window_id: first.id, auto_focus: true });
      await first.expectSaved("found");
      await must("focus_window", { window_id: second.id });
      expect((await now())?.focused).toBe(false);
      await must("window_arrange", { window_id: second.id, state: "closed" });
      await expect.poll(async () => (await windows()).map(({ id }) => id), SOON).toEqual([first.id]);
      expect((await agent.call("focus_window", { window_id: second.id })).code).toBe("TARGET_UNRESOLVED");
    });

    test("are captured within the image budget, whole or by region", async () => {
      const { agent, must } = await scene(session());
      const whole = await view(await must("screen_capture", { format: "png" }));
      expect(Math.max(whole.width, whole.height)).toBeLessThanOrEqual(2000);
      expect(whole.bytes).toBeLessThan(1_000_000);
      const part = await must("screen_capture", { region: { x: 10, y: 20, width: 300, height: 200 } });
      expect(part.fields.to_points).toMatch(/^x = 10 \+ .* y = 20 \+/);
      expect(await view(part).then(({ width, height }) => width / height)).toBe(1.5);
      const outside = { region: { x: 50_000, y: 0, width: 10, height: 10 } };
      expect((await agent.call("screen_capture", outside)).code).toBe("INVALID_ARGUMENT");
      expect((await agent.call("mouse_click", { x: 50_000, y: 0 })).code).toBe("INVALID_ARGUMENT");
    });
  });

  test("the clipboard is set, and is read under a grant of its own", async () => {
    const { agent, must } = await scene(session(), { human: () => "once" });
    await must("clipboard", { text: UNICODE });
    expect(await session().readClipboard()).toBe(UNICODE);
    expect(agent.prompts).toEqual([]);
    await session().writeClipboard("copied by hand");
    expect((await must("clipboard")).bodies.text).toBe("copied by hand");
    expect(agent.prompts).toEqual([expect.stringContaining("read the clipboard")]);
  });

  rulesContract(session, managing);
}
