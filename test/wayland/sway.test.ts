import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { EDITOR, findOnScreen, LAST_BATCH, LONG_RUN, type Scene, SOON, scene, view } from "../desktop/apps.ts";
import { describeUnless } from "../support/needs.ts";
import { startSway } from "../support/wayland.ts";
import { until } from "../support/xvfb.ts";
import { NO_SWAY, useSway } from "./sway-session.ts";

const FULL_AUTO = { config: { default_mode: "full_auto" } };
const HOTKEY = ["-M", "ctrl", "-M", "alt", "-M", "logo", "-k", "period"];
const BLACK = [0, 0, 0];
const ASCII = String.fromCodePoint(...Array.from({ length: 95 }, (_, index) => 32 + index));
/** More than one keymap can hold. */
const MANY = String.fromCodePoint(...Array.from({ length: 250 }, (_, index) => 0x4e00 + index));

/** Opens wev, and gathers the keys and buttons that it gets, with their times. */
async function recordInput({ open }: Scene) {
  const window = await open("stdbuf", ["-oL", "wev"]);
  const events: { kind: string; code: number; time: number; down: boolean }[] = [];
  createInterface(window.child.stdout as NodeJS.ReadableStream).on("line", (line) => {
    const [, time, kind, code, state] = /time: (\d+); (key|button): (\d+).* state: (\d)/.exec(line) ?? [];
    if (kind) events.push({ kind, code: Number(code), time: Number(time), down: state === "1" });
  });
  return { ...window, events };
}

async function ownSway(options: Parameters<typeof startSway>[0]) {
  const session = await startSway(options);
  onTestFinished(() => session.stop());
  return session;
}

describeUnless(NO_SWAY, "sway", () => {
  const sway = useSway({ config: 'for_window [title=".*"] floating enable\nmode resize bindsym Escape mode default' });

  describe("typing", () => {
    test("is exact from its first character, on any layout", async () => {
      const session = await ownSway({ config: "input * xkb_layout ru" });
      const { computer, must, refOf } = await scene(session);
      session.start("mousepad", ["--disable-server", computer.write("note.txt", "")]);
      computer.own();
      await until("the editor", async () => (await session.swaymsg("-t", "get_tree")).includes("note.txt"));
      const text = `É ñ ß Привет € ${ASCII} ${MANY}`;
      await must("text_input", { text, mode: "keystroke" });
      await must("key_chord", { keys: ["ctrl", "s"] });
      await expect.poll(() => computer.read("note.txt"), SOON).toBe(text);
      expect(await refOf(Number((await must("ui_snapshot")).fields.window_id), "textbox")).toMatch(/^e/);
    });

    test("is exact in a browser, and what keys cannot give is pasted or refused", async () => {
      const { agent, must, openPage } = await scene(sway());
      const page = await openPage(`Notes <textarea autofocus onblur="tell('text', value)"></textarea><input>`);
      await must("text_input", { text: ASCII + MANY, mode: "keystroke" });
      expect((await agent.call("text_input", { text: "lost 🙂", mode: "keystroke" })).code).toBe("UNSUPPORTED");
      expect((await must("text_input", { text: "🙂" })).fields.note).toBe("pasted");
      await must("key_chord", { keys: ["tab"] });
      expect(await page.heard("text")).toBe(`${ASCII}${MANY}🙂`);
    });

    test("is exact in an X11 app, which is listed beside the others", async () => {
      const { computer, must, open, windows } = await scene(sway());
      await open("mousepad", ["--disable-server"]);
      const file = computer.write("old.txt", "");
      computer.own();
      await sway().swaymsg(`exec GDK_BACKEND=x11 mousepad --disable-server ${file}`);
      onTestFinished(async () => {
        await sway().swaymsg('[shell="xwayland"] kill');
        await until("the X11 window to go", async () => !(await sway().swaymsg("-t", "get_tree")).includes("old.txt"));
      });
      await until("the X11 window", async () =>
        (await windows()).some((w) => w.title.includes("old.txt") && w.focused),
      );
      expect((await windows()).map(({ app }) => app)).toEqual([EDITOR, EDITOR]);
      await must("text_input", { text: ASCII });
      expect((await must("text_input", { text: "Привет" })).fields.note).toBe("pasted");
      await must("key_chord", { keys: ["ctrl", "s"] });
      await expect.poll(() => computer.read(file), SOON).toBe(`${ASCII}Привет`);
    });

    test("waits for an app that has stalled, which would else be disconnected", async () => {
      const { agent, openEditor } = await scene(sway());
      const editor = await openEditor();
      const text = "a line of text\n".repeat(250);
      const typing = agent.call("text_input", { text, mode: "keystroke" });
      await until("typing", async () => (await sway().swaymsg("-t", "get_tree")).includes('"*'));
      editor.child.kill("SIGSTOP");
      await new Promise((done) => setTimeout(done, 1500));
      editor.child.kill("SIGCONT");
      expect((await typing).text).toContain("note: typed");
      await editor.expectSaved(text);
    });

    test("a paste gives back a large image, and fails where only a clipboard manager reads it", async () => {
      const here = await scene(sway(), FULL_AUTO);
      const picture = Buffer.from(Array.from({ length: 3_000_000 }, (_, index) => index % 251));
      const file = here.computer.write("in", picture);
      await recordInput(here);
      sway().start("sh", ["-c", 'wl-copy --foreground --type image/png < "$0"', file]);
      await until("wl-copy", async () => (await sway().run("wl-paste", "--list-types")).includes("image/png"));
      const manager = sway().start("wl-paste", ["--watch", "wc"]);
      onTestFinished(() => sway().end(manager));
      expect((await here.agent.call("text_input", { text: "lost", mode: "paste" })).code).toBe("EXEC_FAILED");
      await sway().run("sh", "-c", 'wl-paste --type image/png > "$0"', join(sway().root, "out"));
      expect(readFileSync(join(sway().root, "out")).equals(picture)).toBe(true);
    });
  });

  describe("the hotkey", () => {
    test("stops a long run within 50 ms, with no key left down, until the human resumes", async () => {
      const here = await scene(sway(), FULL_AUTO);
      const { events } = await recordInput(here);
      const typing = here.agent.call("text_input", LONG_RUN);
      await until("typing", () => events.length > 200);
      await sway().run("wtype", ...HOTKEY);
      const pressedBy = Number(process.hrtime.bigint() / 1_000_000n) % 2 ** 32;
      expect((await typing).code).toBe("STOPPED");
      expect((await here.agent.call("key_chord", { keys: ["a"] })).code).toBe("STOPPED");
      await here.computer.cli(["resume", "--yes"]);
      await here.must("key_chord", { keys: ["f5"] });
      const [f5, shift] = [71, 50];
      await until("all events", () => events.some(({ code, down }) => code === f5 && !down));
      const late = events.filter(
        ({ code, down, time }) => down && time >= pressedBy + 50 && ![f5, shift].includes(code),
      );
      expect(late.length).toBeLessThanOrEqual(LAST_BATCH);
      expect(events.filter(({ down }) => down)).toHaveLength(events.length / 2);
    });

    test("is the configured one, works after a reload and in any mode, and lets go of a drag", async () => {
      const here = await scene(sway(), { config: { ...FULL_AUTO.config, kill_switch_hotkey: "ctrl+alt+f9" } });
      const { events, frame } = await recordInput(here);
      expect((await here.must("permissions_status")).fields).toMatchObject({
        desktop: "wayland (sway)",
        kill_switch_hotkey: "ctrl+alt+f9",
      });
      await sway().swaymsg("reload");
      await sway().run("wtype", ...HOTKEY);
      await sway().swaymsg("mode resize");
      onTestFinished(async () => void (await sway().swaymsg("mode default")));
      const ends = { from_x: frame.x + 50, from_y: frame.y + 90, to_x: frame.x + 200, to_y: frame.y + 90 };
      const dragging = here.agent.call("mouse_drag", { ...ends, duration_ms: 5000 });
      const buttons = () => events.filter(({ kind }) => kind === "button").map(({ down }) => down);
      await until("the press", () => buttons().length > 0);
      await sway().run("wtype", "-M", "ctrl", "-M", "alt", "-k", "F9");
      expect((await dragging).code).toBe("STOPPED");
      await expect.poll(buttons, SOON).toEqual([true, false]);
    });
  });

  test("a launcher that holds the keyboard makes the gate ask, and stops captures", async () => {
    const here = await scene(sway(), { ...FULL_AUTO, human: () => "deny" });
    const { frame } = await here.openEditor();
    const launcher = sway().start("sh", ["-c", "echo choice | wofi --dmenu"]);
    onTestFinished(() => sway().end(launcher));
    await until("the launcher", async () => !(await here.windows())[0].focused);
    expect((await here.agent.call("text_input", { text: "a", bundle_id: EDITOR })).code).toBe("DENIED");
    expect((await here.agent.call("mouse_click", { x: frame.x + 99, y: frame.y + 99 })).code).toBe("DENIED");
    expect(here.agent.prompts).toEqual(Array(2).fill(expect.stringContaining("cannot tell which app")));
    expect((await here.agent.call("screen_capture")).code).toBe("FORBIDDEN");
  });

  test("an open menu, whose place is unknown, is neither captured nor clicked unasked", async () => {
    const config = { ...FULL_AUTO.config, sensitive_bundle_ids: [EDITOR] };
    const here = await scene(sway(), { config, human: () => "once" });
    const { frame } = await here.open("mousepad", ["--disable-server"]);
    await here.must("mouse_click", { x: frame.x + frame.width - 40, y: frame.y + 200, button: "right" });
    await until("the menu", async () => (await here.agent.call("screen_capture")).code === "FORBIDDEN");
    await here.must("mouse_move", { x: frame.x + frame.width + 20, y: frame.y + 220 });
    expect(here.agent.prompts.at(-1)).toContain("cannot tell which app");
  });

  test("a tiled sensitive window is blacked out with its title, and so is its tab", async () => {
    const tiled = await ownSway({ config: "output * bg #336699 solid_color" });
    const here = await scene(tiled, { config: { sensitive_bundle_ids: ["wev"], default_mode: "full_auto" } });
    const secret = await recordInput(here);
    await tiled.swaymsg("border normal");
    await here.openEditor();
    const colours = async (...points: number[][]) => {
      const picture = await view(await here.must("screen_capture", { format: "png" }));
      return points.map(([x, y]) => picture.colourAt(x, y).join() === BLACK.join());
    };
    expect(await colours([0, 0], [959, 1079], [500, 10], [965, 500])).toEqual([true, true, true, false]);
    await tiled.swaymsg("layout tabbed");
    expect(await colours([500, 10], [1900, 10], [500, 500])).toEqual([true, false, false]);
    await tiled.swaymsg("layout stacking");
    expect(await colours([1900, 10], [1900, 35], [500, 500])).toEqual([true, false, false]);
    await tiled.swaymsg(`[con_id=${secret.id}] focus, fullscreen enable`);
    expect(await colours([0, 0], [1919, 1079])).toEqual([true, true]);
  });

  test("a click hits what a capture shows, on displays of other scales", async () => {
    const outputs = ["1 position 0 0", "2 mode 2560x1440 scale 2 position 1920 200", "3 scale 1.5 position -1280 0"];
    const config = ['for_window [title=".*"] floating enable', ...outputs.map((line) => `output HEADLESS-${line}`)];
    const here = await scene(await ownSway({ outputs: 3, config: config.join("\n") }));
    const page = await here.openPage(
      `<div style="width: 30px; height: 30px; background: #f0f" onclick="tell('hit' + (++self.hits), 1)"></div>
       <script>hits = 0</script>`,
    );
    expect((await here.must("list_windows")).bodies.displays.trim().split("\n")).toEqual([
      "display=1 frame=0,0 1920x1080 scale=1",
      "display=2 frame=-1280,0 1280x720 scale=1.5",
      "display=3 frame=1920,200 1280x720 scale=2",
    ]);
    for (const [index, x] of [-1100, 2200].entries()) {
      await here.must("window_arrange", { window_id: page.id, frame: { x, y: 250, width: 700, height: 400 } });
      await here.must("mouse_click", await findOnScreen(here, [255, 0, 255], { display: index + 2, format: "png" }));
      await page.heard(`hit${index + 1}`);
    }
    const region = { x: 2000, y: 300, width: 300, height: 200 };
    expect((await view(await here.must("screen_capture", { region }))).width).toBe(600);
    expect((await here.agent.call("mouse_click", { x: 2000, y: 100 })).code).toBe("INVALID_ARGUMENT");
  });

  test("XWayland alone, a frozen compositor and a dead one are named", async () => {
    const session = await ownSway({});
    const { agent, must, computer } = await scene(session, FULL_AUTO);
    const file = join(session.root, "display");
    await session.swaymsg(`exec echo $DISPLAY > ${file}`);
    const DISPLAY = await until("XWayland", () => existsSync(file) && readFileSync(file, "utf8").trim());
    const partial = await (await computer.connect({ env: { DISPLAY, WAYLAND_DISPLAY: "" } })).call("list_windows");
    expect([partial.code, partial.text.includes("XWayland")]).toEqual(["DISPLAY_MISSING", true]);

    await must("list_windows");
    session.compositor.kill("SIGSTOP");
    const frozen = await agent.call("key_chord", { keys: ["a"] }).finally(() => session.compositor.kill("SIGCONT"));
    expect(frozen.code).toBe("DISPLAY_MISSING");
    await must("screen_capture");
    await session.end(session.compositor);
    expect((await agent.call("screen_capture")).code).toBe("DISPLAY_MISSING");
  });
});
