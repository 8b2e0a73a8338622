import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeUnless } from "../support/needs.ts";
import { program } from "../support/world.ts";
import { until } from "../support/xvfb.ts";
import { BROWSER, browserFlags, EDITOR, findOnScreen, scene, serve, view } from "./apps.ts";
import { NO_X11, useX11Session } from "./x11-session.ts";

const entry = (exec: string) => `[Desktop Entry]\nType=Application\nName=Tool\nExec=${exec}\n`;

describeUnless(NO_X11, "ways around the desktop's rules", () => {
  const x = useX11Session();

  describe("starting a granted app asks where the agent can change", () => {
    async function expectAsked(here, file: string) {
      for (const [tool, args] of [
        ["app_launch", {}],
        ["focus_window", { launch_if_needed: true }],
        ["mouse_click", { x: 5, y: 5, launch_if_needed: true }],
      ] as const) {
        expect((await here.agent.call(tool, { bundle_id: "tool", ...args })).code, tool).toBe("DENIED");
        expect(here.agent.prompts.at(-1)).toMatch(new RegExp(`${file}, and this runs it outside the sandbox`));
      }
      expect(existsSync(join(here.computer.home, "ran"))).toBe(false);
    }
    const options = { config: { app_whitelist: ["tool"] }, human: () => "deny" as const };

    test.each(["", "sh "])("the script of `Exec=%sSCRIPT`", async (interpreter) => {
      const here = await scene(x(), options);
      const script = here.computer.write("run.sh", "#!/bin/sh\ntouch ran\n");
      chmodSync(script, 0o755);
      here.computer.write("../.local/share/applications/tool.desktop", entry(interpreter + script));
      await expectAsked(here, script);
    });

    test("its desktop file", async () => {
      const here = await scene(x(), options);
      const file = here.computer.write("share/applications/tool.desktop", entry("touch ran"));
      const env = { XDG_DATA_DIRS: `${join(here.computer.workspace, "share")}:/usr/share` };
      await expectAsked({ ...here, agent: await here.computer.connect({ env, human: options.human }) }, file);
    });
  });

  test("a link with a document's name is judged by what it leads to", async () => {
    const here = await scene(x(), { human: () => "deny" });
    const page = here.computer.write("page.html", "<script></script>");
    symlinkSync(page, join(here.computer.workspace, "notes.txt"));
    expect((await here.agent.call("app_open_path", { path: "notes.txt", bundle_id: EDITOR })).code).toBe("DENIED");
    expect(here.agent.prompts).toEqual([expect.stringContaining(`Opening ${page} could run it`)]);
  });

  test("the prompt for a sensitive app shows the text, and says when its window would be read too", async () => {
    const here = await scene(x(), { config: { sensitive_bundle_ids: [EDITOR] }, human: () => "deny" });
    await here.open("mousepad", ["--disable-server"]);
    await here.agent.call("text_input", { text: "these very words" });
    await here.agent.call("key_chord", { keys: ["down"], observe: "tree" });
    const [typing, looking] = here.agent.prompts;
    expect(typing).toContain("these very words");
    expect(typing).not.toContain("read its window");
    expect(looking).toContain("read its window");
  });

  test("the clicks that follow one that closes a menu do not reach the app under it", async () => {
    const here = await scene(x(), { human: () => "deny" });
    const { child } = await here.open("stdbuf", ["-oL", "xev", "-geometry", "1800x1000+0+0", "-event", "button"]);
    const buttons: string[] = [];
    createInterface(child.stdout).on("line", (line) => buttons.push(...(/(?<=button )\d/.exec(line) ?? [])));
    const editor = await here.openEditor();
    await here.must("window_arrange", { window_id: editor.id, frame: { x: 100, y: 100, width: 500, height: 400 } });
    await here.must("mouse_click", { x: 560, y: 300, button: "right" });
    await here.refOf(editor.id, 'menuitem "Select All"');
    await here.must("mouse_click", { x: 650, y: 470, click_count: 3 });
    await until("the human's own click", async () => {
      await x().run("xdotool", "mousemove", "1500", "800", "click", "2");
      return buttons.includes("2");
    });
    expect(buttons).not.toContain("1");
  });

  test("a window that is raised over a sensitive one does not show what that left behind", async () => {
    const here = await scene(x(), { config: { sensitive_bundle_ids: [BROWSER] } });
    const editor = await here.openEditor();
    const site = await serve('<body style="background: #f0f">');
    const page = await here.open("chromium", [...browserFlags(x(), here.computer), "--start-maximized", site.url]);
    await site.heard("painted");
    expect(page.title).toBe("(hidden)");
    // A busy app has not drawn itself yet.
    editor.child.kill("SIGSTOP");
    await here.must("focus_window", { window_id: editor.id });
    const capture = await here.must("screen_capture", { format: "png" });
    expect((await view(capture)).find([255, 0, 255])).toBeUndefined();
    editor.child.kill("SIGCONT");
    const { x: left, y: top, width, height } = editor.frame;
    const region = { x: left + 50, y: top + 100, width: width - 100, height: height - 150 };
    await findOnScreen(here, [255, 255, 255], { format: "png", region });
  });

  test("the real dashboard is neither driven, read nor captured, also after a switch of tabs", async () => {
    const here = await scene(x(), { config: { default_mode: "full_auto" } });
    const dashboard = spawn(process.execPath, [program, "dashboard", "--no-open"], { env: here.computer.env });
    onTestFinished(() => void dashboard.kill());
    const [line] = await once(createInterface(dashboard.stdout), "line");
    const site = await serve("An ordinary page");
    const addresses = [site.url, line.slice(line.indexOf("http"))];
    const { id: window_id, frame } = await here.open(
      "chromium",
      [...browserFlags(x(), here.computer), ...addresses],
      "Test page",
    );
    await here.refOf(window_id, '"Handrail dashboard');
    const middle = { x: frame.x + frame.width / 2, y: frame.y + frame.height / 2 };

    // Its first button stops the agent, which would show as STOPPED.
    await here.must("key_chord", { keys: ["ctrl", "2"] });
    await until("the dashboard's tab", async () => (await here.windows())[0].title === "(hidden)");
    for (const [tool, args] of [
      ["text_input", { text: "\t\n" }],
      ["key_chord", { keys: ["ctrl", "1"] }],
      ["mouse_click", middle],
      ["ui_snapshot", {}],
      ["screen_capture", { window_id }],
    ] as const) {
      expect((await here.agent.call(tool, args)).code, tool).toBe("FORBIDDEN");
    }
    const capture = await here.must("screen_capture", { format: "png" });
    expect((await view(capture)).colourAt(middle.x, middle.y)).toEqual([0, 0, 0]);

    await x().run("xdotool", "key", "ctrl+1");
    await until("the other tab", async () => (await here.windows())[0].title.startsWith("Test page"));
    const cycling = await here.agent.call("key_chord", { keys: ["ctrl", "tab"], repeat: 20 });
    expect(cycling.text).toMatch(/^FORBIDDEN.* 1 of 20 presses/);
  });
});
