import { describe, expect, test } from "vitest";
import { BROWSER, EDITOR, findOnScreen, type Session, scene, view } from "./apps.ts";

const GREEN = [0, 200, 0];

/** The rules that must hold on every back end. */
export function rulesContract(session: () => Session, managing: (name: string, body: () => Promise<void>) => void) {
  describe("the rules", () => {
    test("an app is driven only once it is granted", async () => {
      const answers = ["deny", "once"] as const;
      let asked = 0;
      const config = { app_whitelist: [] };
      const { agent, must, openEditor } = await scene(session(), { config, human: () => answers[asked++] });
      const editor = await openEditor();
      expect((await agent.call("text_input", { text: "denied " })).code).toBe("DENIED");
      await must("text_input", { text: "one " });
      await must("text_input", { text: "two" });
      await editor.expectSaved("one two");
      expect(agent.prompts).toEqual([expect.stringContaining(EDITOR), expect.stringContaining(EDITOR)]);
    });

    managing("a click does not reach an ungranted window that overlaps a granted one", async () => {
      const config = { app_whitelist: [EDITOR] };
      const here = await scene(session(), { config, human: () => "deny" });
      const editor = await here.openEditor();
      await here.must("window_arrange", { window_id: editor.id, frame: { x: 0, y: 0, width: 1900, height: 1000 } });
      const page = await here.openPage(
        `<div style="height: 300px; background: rgb(${GREEN})" onmousedown="hits++"></div>
        <script>let hits = 0; setInterval(() => tell("hits", hits), 100)</script>`,
      );
      const spot = await findOnScreen(here, GREEN);
      expect((await here.agent.call("mouse_click", spot)).code).toBe("DENIED");
      expect(here.agent.prompts).toEqual([expect.stringContaining(BROWSER)]);
      expect((await here.agent.call("mouse_click", { ...spot, bundle_id: EDITOR })).code).toBe("TARGET_NOT_FRONTMOST");
      const drag = { from_x: 1890, from_y: 900, to_x: spot.x, to_y: spot.y };
      expect((await here.agent.call("mouse_drag", drag)).code).toBe("DENIED");
      page.reports.delete("hits");
      expect(await page.heard("hits")).toBe("0");
    });

    managing("a sensitive app asks every time, even in full_auto, and is blacked out", async () => {
      const config = { default_mode: "full_auto", sensitive_bundle_ids: ["mousepad"] };
      const { agent, must, open } = await scene(session(), { config, human: () => "once" });
      const { title, frame } = await open("mousepad", ["--disable-server"]);
      expect(title).toBe("(hidden)");
      await must("text_input", { text: "a" });
      await must("text_input", { text: "b" });
      expect(agent.prompts).toEqual([expect.stringContaining("sensitive"), expect.stringContaining("sensitive")]);
      const capture = await must("screen_capture", { format: "png" });
      expect(capture.fields.blacked_out).toBe(EDITOR);
      expect((await view(capture)).colourAt(frame.x + frame.width / 2, frame.y + frame.height / 2)).toEqual([0, 0, 0]);
    });

    for (const title of ["Handrail approval", "Handrail dashboard - Chromium"])
      managing(`${title} is never driven or read`, async () => {
        const { agent, must, open } = await scene(session(), { config: { default_mode: "full_auto" } });
        const { id: window_id, frame, child } = await open("zenity", ["--question", `--title=${title}`]);
        const button = { x: frame.x + frame.width - 30, y: frame.y + frame.height - 20 };
        const attempts: [string, Record<string, unknown>][] = [
          ["mouse_click", button],
          ["key_chord", { keys: ["enter"] }],
          ["text_input", { text: " ", window_id, auto_focus: true }],
          ["ui_snapshot", { window_id }],
          ["ui_act", { menu: ["Yes"] }],
          ["screen_capture", { window_id }],
          ["window_arrange", { window_id, state: "closed" }],
          ["app_quit", { bundle_id: "zenity" }],
        ];
        for (const [tool, args] of attempts) expect((await agent.call(tool, args)).code, tool).toBe("FORBIDDEN");
        expect((await view(await must("screen_capture", { format: "png" }))).colourAt(button.x, button.y)).toEqual([
          0, 0, 0,
        ]);
        expect(child.exitCode).toBeNull();
      });

    test("a stop ends a long run of typing, and latches", async () => {
      const { agent, must, openPage } = await scene(session());
      const page = await openPage(`<script>addEventListener("keydown", () => tell("key", 1), { once: true })</script>`);
      const typing = agent.call("text_input", { text: "word\n".repeat(20_000), mode: "keystroke" });
      await page.heard("key");
      const queued = agent.call("key_chord", { keys: ["x"] });
      await must("automation_stop");
      expect((await typing).code).toBe("STOPPED");
      expect((await queued).code).toBe("STOPPED");
      expect((await agent.call("mouse_move", { x: 5, y: 5 })).code).toBe("STOPPED");
      await must("list_windows");
    });
  });
}
