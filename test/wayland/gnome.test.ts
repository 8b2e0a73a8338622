import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { EDITOR, scene, view } from "../desktop/apps.ts";
import { describeUnless } from "../support/needs.ts";
import { startLogin } from "../support/wayland.ts";
import { until } from "../support/xvfb.ts";
import { NO_GNOME, useGnome } from "./gnome-session.ts";
import { startPortalDouble } from "./portal-double.ts";

const ALLOWING = { config: { default_mode: "full_auto" }, human: () => "once" as const };

describeUnless(NO_GNOME, "GNOME", () => {
  const gnome = useGnome();

  describe("with its own portals", () => {
    test("nothing is sent until the human consents, and the agent cannot do that for them", async () => {
      const { agent, must, windows, openEditor } = await scene(gnome(), ALLOWING);
      const editor = await openEditor();
      const dialog = () => until("the dialog", async () => (await windows()).find(({ app }) => app.includes("portal")));
      expect((await agent.call("text_input", { text: "lost" })).code).toBe("ACCESSIBILITY_MISSING");
      const { id: window_id } = await dialog();
      expect((await agent.call("ui_snapshot", { window_id })).code).toBe("FORBIDDEN");
      expect((await agent.call("screen_capture")).code).toBe("FORBIDDEN");

      await gnome().person.press("button", /Cancel$/);
      const nudge = () => agent.call("key_chord", { keys: ["end"] });
      await until("the refusal", async () => (await nudge()).text.includes("did not allow"));
      await Promise.all([nudge(), gnome().person.allowInput()]);
      await until("consent", async () => (await nudge()).code === undefined);

      const typable = String.fromCodePoint(...Array.from({ length: 95 }, (_, index) => 32 + index));
      await must("text_input", { text: typable, mode: "keystroke" });
      expect((await agent.call("text_input", { text: "é", mode: "keystroke" })).code).toBe("UNSUPPORTED");
      expect((await agent.call("key_chord", { keys: ["shift", "é"] })).code).toBe("UNSUPPORTED");
      expect((await must("text_input", { text: "é你" })).fields.note).toBe("pasted");
      await must("text_input", { text: "z" });
      await editor.expectSaved(`${typable}é你z`);
    });

    test("each capture and click asks, says that nothing is hidden, and leaves no picture behind", async () => {
      const { agent, must, computer, openEditor } = await scene(gnome(), ALLOWING);
      await gnome().person.consent(computer);
      await openEditor();
      const first = agent.call("screen_capture");
      await gnome().person.allowScreenshots();
      expect((await first).fields.blacked_out).toMatch(/^nothing/);
      const { width, height } = await view(await must("mouse_click", { x: 640, y: 400, observe: "screen" }));
      expect([width, height]).toEqual([1280, 800]);
      expect(agent.prompts).toEqual([
        expect.stringContaining("cannot black out"),
        expect.stringMatching(/cannot tell which app.*cannot black out/s),
      ]);
      const files = readdirSync(gnome().home, { recursive: true, encoding: "utf8" });
      expect(files.filter((name) => name.endsWith(".png"))).toEqual([]);
    });

    test("Handrail's own dialog is never driven, read or captured", async () => {
      const { agent, computer, open } = await scene(gnome(), ALLOWING);
      await gnome().person.consent(computer);
      const { id: window_id, child } = await open("zenity", ["--question", "--title=Handrail approval"]);
      const attempts: [string, Record<string, unknown>][] = [
        ["mouse_click", { x: 700, y: 450 }],
        ["key_chord", { keys: ["enter"] }],
        ["ui_snapshot", { window_id }],
        ["screen_capture", {}],
      ];
      for (const [tool, args] of attempts) expect((await agent.call(tool, args)).code, tool).toBe("FORBIDDEN");
      expect(child.exitCode).toBeNull();
    });

    test("a prompt of the shell itself is never driven", async () => {
      const { agent, computer } = await scene(gnome(), ALLOWING);
      await gnome().person.consent(computer);
      await gnome().person.chord(0xffe9, 0xffbf);
      onTestFinished(() => gnome().person.chord(0xff1b));
      await gnome().person.see("dialog", /.*/);
      for (const [tool, args] of [
        ["key_chord", { keys: ["escape"] }],
        ["mouse_click", { x: 9, y: 400 }],
        ["ui_snapshot", {}],
      ] as const) {
        expect((await agent.call(tool, args)).code, tool).toBe("FORBIDDEN");
      }
    });

    test("an app is launched, and what the desktop cannot do is named", async () => {
      const { agent, must, open } = await scene(gnome(), ALLOWING);
      const window_id = Number((await must("app_launch", { bundle_id: EDITOR })).fields.window_id);
      onTestFinished(async () => void (await agent.call("ui_act", { window_id, menu: ["File", "Quit"] })));
      await open("zenity", ["--info"]);
      const attempts: [string, Record<string, unknown>][] = [
        ["focus_window", { window_id }],
        ["window_arrange", { window_id, frame: { x: 0, y: 0, width: 500, height: 500 } }],
        ["app_quit", { bundle_id: EDITOR }],
        ["screen_capture", { window_id }],
      ];
      for (const [tool, args] of attempts) expect((await agent.call(tool, args)).code, tool).toBe("UNSUPPORTED");
      expect((await must("permissions_status")).fields.kill_switch_hotkey).toMatch(/^off\. .*handrail stop/);
    });
  });

  describe("with newer portals, played by a double", () => {
    /** The same compositor, with a bus that has no portal yet. */
    async function onOtherBus() {
      const { env, stop } = await startLogin();
      onTestFinished(() => stop());
      const address = env.DBUS_SESSION_BUS_ADDRESS;
      const here = await scene({ ...gnome(), env: { ...gnome().env, DBUS_SESSION_BUS_ADDRESS: address } }, ALLOWING);
      async function startDouble() {
        const double = await startPortalDouble(address);
        onTestFinished(double.close);
        return double;
      }
      const click = (x: number, y: number) =>
        until("the session", async () => {
          const reply = await here.agent.call("mouse_click", { x, y });
          return reply.code !== "ACCESSIBILITY_MISSING" && reply;
        });
      return { ...here, startDouble, click };
    }

    test("consent is asked once, for any number of brokers", async () => {
      const { computer, startDouble, click } = await onOtherBus();
      const double = await startDouble();
      double.shared = [
        [7, 0, 0, 400, 800],
        [9, 400, 100, 500, 700],
      ];
      for (let round = 0; round < 3; round++) {
        await click(450, 120);
        expect(double.input.splice(0).slice(-3)).toEqual([
          "PointerMotionAbsolute 9 50 20",
          "PointerButton 272 1",
          "PointerButton 272 0",
        ]);
        process.kill(computer.brokers()[0], "SIGTERM");
        await until("the broker to end", () => computer.brokers().length === 0);
      }
      expect(double.dialogs).toBe(1);
      expect(statSync(join(computer.state, "desktop/portal-token")).mode & 0o777).toBe(0o600);
      expect((await click(1000, 100)).text).toContain("has not shared");
    });

    test("the hotkey stops the agent, and so does ending the sharing", async () => {
      const { agent, computer, must, startDouble, click } = await onOtherBus();
      const double = await startDouble();
      await until(
        "the hotkey",
        async () => !(await must("permissions_status")).fields.kill_switch_hotkey.startsWith("off"),
      );
      for (const stop of [double.pressShortcut, double.stopSharing]) {
        expect((await click(5, 5)).code).toBeUndefined();
        stop();
        await until("the stop", async () => (await agent.call("mouse_move", { x: 5, y: 5 })).code === "STOPPED");
        await computer.cli(["resume", "--yes"]);
      }
      expect([double.triggers, double.notifications]).toEqual([["CTRL+ALT+LOGO+period"], []]);
    });

    test("the human is told once where the hotkey is off", async () => {
      const { startDouble, click } = await onOtherBus();
      const double = await startDouble();
      double.bindsShortcuts = false;
      await until("the notice", () => click(5, 5).then(() => double.notifications.length > 0));
      for (let round = 0; round < 3; round++) await click(5, 5);
      expect(double.notifications).toEqual([expect.stringMatching(/hotkey.*is off.*handrail stop/)]);
    });

    test("a missing portal is named", async () => {
      const { agent, must, click } = await onOtherBus();
      expect((await click(5, 5)).text).toMatch(/^UNSUPPORTED: .*no RemoteDesktop portal/);
      expect((await agent.call("screen_capture")).code).toBe("SCREEN_RECORDING_MISSING");
      expect((await must("permissions_status")).fields.remediation).toContain("xdg-desktop-portal");
    });
  });
});
