import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeUnless } from "../support/needs.ts";
import { world } from "../support/world.ts";
import { until } from "../support/xvfb.ts";
import { EDITOR, findOnScreen, LAST_BATCH, LONG_RUN, type Scene, SOON, scene, view } from "./apps.ts";
import { UNICODE } from "./contract.ts";
import { NO_X11, startX11Session, useX11Session } from "./x11-session.ts";

const FULL_AUTO = { config: { default_mode: "full_auto" } };

/** Opens xev, and gathers the key events that it gets, with the server's own times. */
async function recordKeys({ open }: Scene) {
  const { child } = await open("stdbuf", ["-oL", "xev", "-event", "keyboard"]);
  const keys: { down: boolean; time: number; keysym: string }[] = [];
  let event = "";
  createInterface(child.stdout).on("line", (line) => {
    event = line === "" ? "" : event + line;
    const [, kind, time, keysym] = /^Key(Press|Release).* time (\d+).*keysym \w+, (\w+)\).*YES,$/.exec(event) ?? [];
    if (kind) keys.push({ down: kind === "Press", time: Number(time), keysym });
  });
  return keys;
}

describeUnless(NO_X11, "X11", () => {
  const x = useX11Session();

  test("a snapshot of the bare desktop fails without a prompt", async () => {
    const { agent } = await scene(x());
    const reply = await agent.call("ui_snapshot");
    expect([reply.text, agent.prompts]).toEqual([expect.stringContaining("No window is in front"), []]);
  });

  test("a page's date and slider are read and set by refs, and a widget that ignores a value says so", async () => {
    const { agent, must, openPage, refOf } = await scene(x());
    const page = await openPage(`<form method="post" action="/sent">
      <input name="day" aria-label="When" type="date" value="2027-03-09"><input aria-label="Unset" type="date">
      <input name="level" aria-label="Level" type="range" value="10">
      <div role="slider" aria-label="Deaf" aria-valuenow="1" tabindex="0">knob</div><button>Send</button></form>`);
    const set = async (element: string, value: string) =>
      agent.call("ui_act", { ref: await refOf(page.id, element), action: "set_value", value });
    expect((await set('spinbutton "Day When" = "09"', "21")).code).toBeUndefined();
    expect((await set('slider "Level"', "70")).code).toBeUndefined();
    expect((await set('slider "Deaf"', "5")).code).toBe("EXEC_FAILED");
    expect((await must("ui_snapshot", { query: "Day Unset" })).bodies.tree).toMatch(/"Day Unset" editable$/);
    await must("ui_act", { ref: await refOf(page.id, 'button "Send"'), action: "press" });
    expect(await page.heard("sent")).toBe("day=2027-03-21&level=70");
  });

  test("a stop that ends a click's prompt leaves no request to pause the desktop", async () => {
    const human = () => here.computer.cli(["stop"]).then(() => new Promise(() => {}));
    const here = await scene(x(), { config: { app_whitelist: [EDITOR] }, human });
    const editor = await here.openEditor();
    await here.must("window_arrange", { window_id: editor.id, frame: { x: 0, y: 0, width: 600, height: 400 } });
    expect((await here.agent.call("mouse_click", { x: 1500, y: 900 })).code).toBe("STOPPED");
    await here.computer.cli(["resume", "--yes"]);
    await here.must("mouse_click", { x: 300, y: 200 });
  });

  describe("typing", () => {
    test.each(["us", "de", "fr", "ru", "us,ru"])(
      "is exact on the layout %s, which is left as it was",
      async (layout) => {
        const { must, openEditor } = await scene(x());
        const editor = await openEditor();
        await x().run("xdotool", "key", "shift");
        await x().run("setxkbmap", "-layout", layout, "-option", "", "-option", "grp:sclk_toggle");
        onTestFinished(() => x().run("setxkbmap", "-layout", "us", "-option", ""));
        if (layout.includes(",")) await x().run("xdotool", "key", "78");
        const before = await x().run("xmodmap", "-pke");
        const manyBorrowed = String.fromCodePoint(...Array.from({ length: 10 }, (_, index) => 0x4e00 + index));
        const text = `${UNICODE} qwertyz QAZ 0189 @#{}[]<>|\\^~\`'" é€ ${manyBorrowed}`;
        await must("text_input", { text: "overwritten" });
        await must("key_chord", { keys: ["cmd", "a"] });
        await must("text_input", { text, mode: "keystroke" });
        await editor.expectSaved(text);
        expect(await x().run("xmodmap", "-pke")).toBe(before);
      },
    );

    test("is exact with Caps Lock on, which stays on", async () => {
      const { must, openEditor } = await scene(x());
      const editor = await openEditor();
      await x().run("xdotool", "key", "66");
      onTestFinished(() => x().run("xdotool", "key", "66"));
      await must("text_input", { text: "Mixed Case " });
      await x().run("xdotool", "key", "38");
      await editor.expectSaved("Mixed Case A");
    });

    test("waits for a shortcut to open its field", async () => {
      const here = await scene(x(), FULL_AUTO);
      const keys = await recordKeys(here);
      await here.must("key_chord", { keys: ["ctrl", "b"] });
      await here.must("text_input", { text: "k" });
      const timeOf = (keysym: string) => until(keysym, () => keys.find((key) => key.keysym === keysym)?.time);
      expect((await timeOf("k")) - (await timeOf("b"))).toBeGreaterThan(140);
    });

    test("ends when another app takes the focus", async () => {
      const here = await scene(x());
      const keys = await recordKeys(here);
      const [other] = await here.windows();
      await here.openEditor();
      const typing = here.agent.call("text_input", LONG_RUN);
      await until("typing", async () => (await x().run("xdotool", "getactivewindow", "getwindowname")).startsWith("*"));
      await x().run("xdotool", "windowactivate", String(other.id));
      expect((await typing).code).toBe("TARGET_NOT_FRONTMOST");
      await x().run("xdotool", "key", "F5");
      await until("all events", () => keys.some((key) => key.keysym === "F5"));
      expect(keys.filter((key) => key.down).map((key) => key.keysym)).toEqual(["F5"]);
    });

    test("a paste gives back a large image, byte for byte", async () => {
      const { computer, must, openEditor } = await scene(x());
      const editor = await openEditor();
      const picture = Buffer.from(Array.from({ length: 3_000_000 }, (_, index) => index % 251));
      x().start("xclip", ["-quiet", "-selection", "clipboard", "-target", "image/png", computer.write("in", picture)]);
      const fetchAs = (form: string) => `xclip -selection clipboard -out -target ${form}`;
      await until("xclip", async () => (await x().run("sh", "-c", fetchAs("TARGETS"))).includes("image/png"));
      const text = "a long line of text\n".repeat(500);
      expect((await must("text_input", { text })).fields.note).toBe("pasted");
      await editor.expectSaved(text);
      await x().run("sh", "-c", `${fetchAs("image/png")} > "$0"`, join(computer.root, "out"));
      expect(readFileSync(join(computer.root, "out")).equals(picture)).toBe(true);
    });

    test("a paste that no app takes is a failure", async () => {
      const here = await scene(x(), FULL_AUTO);
      await recordKeys(here);
      expect((await here.agent.call("text_input", { text: "lost", mode: "paste" })).code).toBe("EXEC_FAILED");
    });
  });

  describe("the hotkey", () => {
    test("stops a long run within 50 ms, with no key left down, until the human resumes", async () => {
      const here = await scene(x(), FULL_AUTO);
      const keys = await recordKeys(here);
      const typing = here.agent.call("text_input", LONG_RUN);
      await until("typing", () => keys.length > 200);
      await x().run("xdotool", "key", "--delay", "0", "37+64+133+60");
      expect((await typing).code).toBe("STOPPED");
      await x().run("xdotool", "key", "F5");
      await until("all events", () => keys.some((key) => key.keysym === "F5" && !key.down));

      const pressed = keys.filter((key) => key.down && key.keysym !== "F5");
      const hotkey = pressed.find((key) => ["period", "greater"].includes(key.keysym));
      const late = pressed.filter(({ time, keysym }) => time >= (hotkey?.time ?? 0) + 50 && keysym !== "Shift_L");
      expect(late.length).toBeLessThanOrEqual(LAST_BATCH);
      expect(keys.filter((key) => key.down)).toHaveLength(keys.length / 2);
      expect((await here.agent.call("key_chord", { keys: ["a"] })).code).toBe("STOPPED");
      await here.computer.cli(["resume", "--yes"]);
      await here.must("key_chord", { keys: ["a"] });
    });

    test("is the configured one, and works in an open menu", async () => {
      const here = await scene(x(), { config: { kill_switch_hotkey: "Control+Option+F9" } });
      const editor = await here.openEditor();
      await x().run("xdotool", "key", "ctrl+alt+super+period");
      const from = { x: editor.frame.x + 100, y: editor.frame.y + 200 };
      await here.must("mouse_click", { ...from, button: "right" });
      await here.refOf(editor.id, 'menuitem "Select All"');
      await here.must("key_chord", { keys: ["down"], bundle_id: EDITOR });
      await x().run("xdotool", "key", "37+64+75");
      await until(
        "the stop",
        async () => (await here.agent.call("key_chord", { keys: ["escape"] })).code === "STOPPED",
      );
    });
  });

  describe("the pointer", () => {
    test("drags a window by its title, and a click hands the keys over at once", async () => {
      const here = await scene(x(), FULL_AUTO);
      const first = await here.openEditor("first.txt");
      const [from_x, from_y] = [first.frame.x + 100, first.frame.y + 8];
      await here.must("mouse_drag", { from_x, from_y, to_x: 110, to_y: 18 });
      await expect.poll(async () => (await here.windows())[0].frame.x, SOON).toBeLessThan(100);
      await here.openEditor("second.txt");
      await here.must("mouse_click", { x: 150, y: 250 });
      expect((await here.must("text_input", { text: "here" })).fields.window_id).toBe(String(first.id));
      await first.expectSaved("here");
    });

    test("a stop takes a drag back to its start, and lets go", async () => {
      const here = await scene(x(), FULL_AUTO);
      const { child, frame } = await here.open("stdbuf", ["-oL", "xev", "-event", "button"]);
      let seen = "";
      child.stdout.on("data", (data) => {
        seen += data;
      });
      const [from_x, from_y] = [frame.x + 100, frame.y + 120];
      const dragging = here.agent.call("mouse_drag", { from_x, from_y, to_x: 1900, to_y: 20, duration_ms: 10_000 });
      await until(
        "a move",
        async () =>
          seen.includes("ButtonPress") && !(await x().run("xdotool", "getmouselocation")).startsWith(`x:${from_x} `),
      );
      await here.computer.cli(["stop"]);
      expect((await dragging).code).toBe("STOPPED");
      const releasedAt = await until("the release", () => /ButtonRelease.*?root:\((.*?)\)/s.exec(seen)?.[1]);
      expect(releasedAt).toBe(`${from_x},${from_y}`);
    });
  });

  test("a file outside the granted folders opens in its default app, once its folder is granted", async () => {
    const here = await scene(x(), { human: () => "once" });
    here.computer.write("../.config/mimeapps.list", `[Default Applications]\ntext/plain=${EDITOR}.desktop\n`);
    here.computer.write("../letters/ada.txt", "Dear Ada");
    expect((await here.must("app_open_path", { path: "~/letters/ada.txt" })).fields.bundle_id).toBe(EDITOR);
    await here
      .must("ui_snapshot", { bundle_id: EDITOR, query: "Dear Ada", wait: 30 })
      .then(({ text }) => expect(text).toContain("textbox"));
    expect(here.agent.prompts).toEqual([expect.stringContaining("letters")]);
    await here.must("app_quit", { bundle_id: EDITOR });
  });

  test.each([
    ["its program", "Exec=mousepad --disable-server"],
    ["its window class", "Exec=env mousepad\nStartupWMClass=org.xfce.mousepad"],
  ])("an app that shares %s with another desktop file is launched, and its id is named", async (_, keys) => {
    const { computer, must } = await scene(x(), FULL_AUTO);
    computer.write("../.local/share/applications/notes.desktop", `[Desktop Entry]\nType=Application\n${keys}\n`);
    const { fields } = await must("app_launch", { bundle_id: "notes" });
    await must("app_quit", { bundle_id: EDITOR });
    expect(fields).toMatchObject({ bundle_id: EDITOR, note: expect.stringContaining(`go by ${EDITOR}`) });
  });

  describe("approvals", () => {
    test("a snapshot that waits gives the focus back once, and then leaves it to the human", async () => {
      const turnAway = async () => {
        await x().run("xdotool", "windowactivate", String(other.id));
        await until("the other window", async () => (await focused()) === other.id);
      };
      let answered = false;
      async function human() {
        await turnAway();
        answered = true;
        return "once" as const;
      }
      const { must, open, windows } = await scene(x(), { config: { sensitive_bundle_ids: [EDITOR] }, human });
      const other = await open("zenity", ["--info"]);
      const editor = await open("mousepad", ["--disable-server"]);
      const focused = async () => (await windows()).find((window) => window.focused)?.id;
      const waiting = must("ui_snapshot", { window_id: editor.id, query: "no such text", wait: 3 });
      await until("the answer", () => answered);
      await until("the focus to return", async () => (await focused()) === editor.id);
      await turnAway();
      await waiting;
      expect(await focused()).toBe(other.id);
    });

    test("the real dialog cannot be answered by the agent, and gives the focus back", async () => {
      const here = await scene(x(), { config: { app_whitelist: ["zenity"] } });
      const editor = await here.openEditor();
      const typing = here.agent.call("text_input", { text: "approved" });
      const dialog = await until("the dialog", async () =>
        (await here.windows()).find(({ app, focused }) => app !== EDITOR && focused),
      );
      for (const [tool, args] of [
        ["key_chord", { keys: ["enter"] }],
        ["mouse_click", { x: dialog.frame.x + 50, y: dialog.frame.y + 50 }],
      ]) {
        expect((await here.agent.call(tool, args)).code).toBe("APPROVAL_PENDING");
      }
      expect((await here.agent.call("ui_snapshot")).code).toBe("FORBIDDEN");
      const [id] = /(?<=commandId: )\w+/.exec((await here.agent.call("key_chord", { keys: ["y"] })).text) ?? [""];
      await here.computer.cli(["approve", id, "--yes"]);
      expect((await typing).code).toBeUndefined();
      await editor.expectSaved("approved");
    });

    test("input is refused while one is pending, and then reaches the window that it was meant for", async () => {
      const here = await scene(x());
      const editor = await here.openEditor();
      await here.must("text_input", { text: "keep this" });
      const { configFile, read, write } = here.computer;
      const config = read(configFile);
      write(configFile, JSON.stringify({ ...JSON.parse(config), call_timeout_seconds: 4 }));
      const chord = await here.agent.call("key_chord", { keys: ["Control", "BackSpace"] });
      write(configFile, config);
      expect(chord.code).toBe("APPROVAL_PENDING");
      const [id] = /(?<=commandId:? )\w+/.exec(chord.text) ?? [""];
      const refused = await here.agent.call("mouse_click", { x: editor.frame.x + 5, y: editor.frame.y + 200 });
      expect([refused.code, refused.text.includes(id)]).toEqual(["APPROVAL_PENDING", true]);

      await recordKeys(here);
      await here.computer.cli(["approve", id, "--yes"]);
      await here.must("approve_command", { commandId: id });
      await editor.expectSaved("keep ");
    });
  });

  test("a click hits what a scaled capture shows on a second monitor", async () => {
    const wide = await startX11Session({ size: "4480x1440" });
    onTestFinished(() => wide.stop());
    await wide.run("xrandr", "--setmonitor", "*left", "1920/500x1080/300+0+0", "screen");
    await wide.run("xrandr", "--setmonitor", "right", "2560/600x1440/340+1920+0", "none");
    const here = await scene(wide);
    const page = await here.openPage(
      `<div style="width: 30px; height: 30px; background: #f0f" onclick="tell('hit', 1)">`,
    );
    expect((await here.must("list_windows")).bodies.displays).toContain("display=2 frame=1920,0 2560x1440");
    await here.must("window_arrange", { window_id: page.id, frame: { x: 3600, y: 800, width: 800, height: 600 } });
    expect((await view(await here.must("screen_capture", { display: 2 }))).width).toBe(2000);
    await here.must("mouse_click", await findOnScreen(here, [255, 0, 255], { display: 2, format: "png" }));
    await page.heard("hit");
    expect((await here.agent.call("mouse_click", { x: 100, y: 1300 })).code).toBe("INVALID_ARGUMENT");
  });

  test("a click hits what a capture shows where apps draw at 2x", async () => {
    const dense = await startX11Session({ size: "2880x1800" });
    onTestFinished(() => dense.stop());
    const here = await scene({ ...dense, browserFlags: ["--force-device-scale-factor=2"] });
    const page = await here.openPage(
      `<div style="margin: 200px; width: 16px; height: 16px; background: #f0f" onclick="tell('hit', devicePixelRatio)">`,
    );
    await here.must("mouse_click", await findOnScreen(here, [255, 0, 255], { format: "png" }));
    expect(await page.heard("hit")).toBe("2");
  });

  describe("finding the display", () => {
    test("goes by the login session where the client dropped it, unless told not to", async () => {
      const computer = world(FULL_AUTO);
      const session = x().start("sleep", ["600"], { HOME: computer.home, XDG_SESSION_TYPE: "x11" });
      onTestFinished(() => x().end(session));
      await once(session, "spawn");
      const blind = await computer.connect({ args: ["--tools", "desktop"] });
      const refusal = await blind.call("list_windows");
      expect([refusal.code, refusal.text.includes("DISPLAY")]).toEqual(["DISPLAY_MISSING", true]);
      expect((await blind.call("permissions_status")).fields).toMatchObject({
        accessibility: "false",
        broker_running: "true",
      });

      const seeking = await computer.connect({ env: { HANDRAIL_FIND_DISPLAY: "1" } });
      expect((await seeking.call("permissions_status")).fields).toMatchObject({
        accessibility: "true",
        desktop: "x11",
      });
      expect(computer.brokers()).toHaveLength(1);
    });

    test("names a missing bus and a frozen server", async () => {
      const bare = await startX11Session({ bus: false });
      onTestFinished(() => bare.stop());
      const here = await scene(bare, FULL_AUTO);
      await recordKeys(here);
      const tree = await here.agent.call("ui_snapshot");
      expect([tree.code, tree.text.includes("at-spi2-core")]).toEqual(["ACCESSIBILITY_MISSING", true]);

      bare.server.kill("SIGSTOP");
      const frozen = await here.agent.call("key_chord", { keys: ["a"] }).finally(() => bare.server.kill("SIGCONT"));
      expect(frozen.code).toBe("DISPLAY_MISSING");
      await here.must("screen_capture");
    });

    test("a call that a dying broker cuts short says so, and the next one works", async () => {
      const here = await scene(x(), FULL_AUTO);
      const editor = await here.openEditor();
      const ref = await here.refOf(editor.id, "textbox");
      const keys = await recordKeys(here);
      const typing = here.agent.call("text_input", LONG_RUN);
      await until("typing", () => keys.length > 0);
      process.kill(here.computer.brokers()[0], "SIGKILL");
      expect((await typing).code).toBe("BROKER_UNAVAILABLE");
      await until(
        "a new broker",
        async () => (await here.agent.call("ui_snapshot", { bundle_id: EDITOR })).bodies.tree,
      );
      expect((await here.agent.call("ui_act", { ref, action: "focus" })).code).toBe("STALE_REF");
    });
  });
});
