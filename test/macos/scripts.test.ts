import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { loadCocoa } from "../../src/desktop/macos/cocoa.ts";
import { macosHandlers } from "../../src/desktop/macos/handlers.ts";
import { probeAutomation } from "../../src/desktop/macos/permissions.ts";
import { Queue } from "../../src/desktop/queue.ts";
import { HandrailError } from "../../src/state/errors.ts";
import { identify } from "../../src/state/process.ts";
import { macosTools } from "../../src/tools/desktop/macos.ts";
import { describeUnless } from "../support/needs.ts";
import { until } from "../support/xvfb.ts";
import { joinByHand } from "./calls.ts";
import { EDITOR, noDouble, pretendMac, SAFARI, TERMINAL } from "./mac.ts";

vi.mock("../../src/broker/client.ts");

const ODD = { pid: 110, id: 'a"\\b', name: 'x" to quit', path: '/Applications/x" to quit.app' };
const HANGS = 'sleep 600 & echo $! > "$0.child"; wait';

function setUp(osascript = "") {
  const mac = pretendMac({ osascript }, [EDITOR, SAFARI, TERMINAL, ODD]);
  const mayAct = vi.fn();
  const queue = new Queue(mayAct);
  const child = () => until("the child", () => Number(readFileSync(join(mac.folder, "osascript.child"), "utf8")));
  return { mac, queue, mayAct, child, ...joinByHand(macosTools, macosHandlers(queue, mac.system)) };
}

describeUnless(noDouble, "macOS scripts", () => {
  test("go on stdin, without the broker's environment", async () => {
    vi.stubEnv("X_TOKEN", "secret");
    const { mac, call } = setUp('echo "résultat$X_TOKEN"; echo logged >&2');
    const script = 'return "$(é)" -- \'\n'.repeat(10_000);
    expect((await call("applescript_run", { script })).text).toBe("--- stdout\nrésultat\n--- stderr\nlogged\n");
    await call("applescript_run", { script: "1", language: "javascript" });
    expect(mac.calls()).toEqual([
      { program: "osascript", args: ["-l", "AppleScript", "-"], input: script },
      { program: "osascript", args: ["-l", "JavaScript", "-"], input: "1" },
    ]);
  });

  test("name their app by the system's id, as a literal", async () => {
    const { mac, call } = setUp();
    await call("applescript_app_command", { command: "count windows", app_name: "Safari", activate: true });
    await call("applescript_app_command", { command: "beep", app_name: ODD.name });
    const injected = { command: "beep", app_name: 'Safari" to quit\ntell application "Finder' };
    await expect(call("applescript_app_command", injected)).rejects.toMatchObject({ code: "TARGET_UNRESOLVED" });
    await expect(call("applescript_app_command", { command: "beep" })).rejects.toThrow("Give bundle_id or app_name");
    expect(mac.calls().map((each) => each.input)).toEqual([
      'tell application id "com.apple.Safari"\nactivate\ncount windows\nend tell',
      'tell application id "a\\"\\\\b"\nbeep\nend tell',
    ]);
  });

  test("ask outside full_auto, and there too for a sensitive app", async () => {
    const { mac, asks } = setUp();
    for (const mode of ["whitelist", "restricted"]) {
      expect(await asks("applescript_run", { script: "1" }, mode)).toEqual([expect.stringContaining("do anything")]);
    }
    const inFullAuto = (app) => asks("applescript_app_command", { command: "1", app_name: app.name }, "full_auto");
    expect(await inFullAuto(SAFARI)).toEqual([]);
    expect(await inFullAuto(TERMINAL)).toEqual([expect.stringContaining("sensitive")]);
    expect(mac.calls()).toEqual([]);
  });

  test.each([
    [
      "execution error: Not authorized to send Apple events to Safari. (-1743)",
      "AUTOMATION_NOT_ALLOWED",
      /Terminal .* control Safari/,
    ],
    [
      "System Events got an error: osascript is not allowed assistive access. (-1719)",
      "ACCESSIBILITY_MISSING",
      /Terminal/,
    ],
    ["Safari got an error: Invalid index. (-1719)", "EXEC_FAILED", /failed/],
    ["execution error: (-1743) is not defined (-2753)", "EXEC_FAILED", /failed/],
  ])("%s is named, and not tried again", async (said, code, message) => {
    const { mac, call } = setUp(`echo '${said}' >&2; exit 1`);
    mac.set({ accessibility: 0 });
    const failure = { code, message: expect.stringMatching(message), detail: said };
    await expect(call("applescript_run", { script: "1", target_bundle_id: SAFARI.id })).rejects.toMatchObject(failure);
    expect(mac.calls()).toHaveLength(1);
  });

  test("have their output bounded, and the rest counted", async () => {
    const { text } = await setUp("yes | head -c 21000000").call("applescript_run", { script: "1" });
    expect(text).toMatch(/^cut: the last 19 MB/);
    expect(text.length).toBeLessThanOrEqual(30_000);
  });

  test("end with all that they started, on a timeout", async () => {
    const { call, child } = setUp(HANGS);
    await expect(call("applescript_run", { script: "1" }, { ms: 2500 })).rejects.toMatchObject({ code: "TIMEOUT" });
    const pid = await child();
    await until("it to end", () => !identify(pid));
  });

  test("end on a stop, and the one that waits never starts", async () => {
    const { mac, queue, mayAct, call, child } = setUp(HANGS);
    const outcomes = Promise.all(
      ["1", "2"].map((script) => call("applescript_run", { script }).catch((error) => error.code)),
    );
    const pid = await child();
    void queue.stop();
    expect(await outcomes).toEqual(["STOPPED", "STOPPED"]);
    await until("it to end", () => !identify(pid));

    mayAct.mockImplementation(() => {
      throw new HandrailError("APPROVAL_PENDING", "Wait.");
    });
    await expect(call("applescript_run", { script: "3" })).rejects.toMatchObject({ code: "APPROVAL_PENDING" });
    expect(mac.calls().map((each) => each.input)).toEqual(["1"]);
  });

  test("return although something that they started holds the output open", async () => {
    const { call, child } = setUp('sleep 600 & echo $! > "$0.child"; echo done');
    const { text } = await call("applescript_run", { script: "1" });
    process.kill(await child());
    expect(text).toBe("--- stdout\ndone\n");
  });
});

describeUnless(noDouble, "macOS permissions", () => {
  test.each([
    [0, /^status: granted$/],
    [-1743, /^status: denied\nremediation: .*Terminal .* Safari.*> Automation/],
    [-1744, /^status: not_determined\n.*will ask/],
    [-600, /^status: error\n.*Launch Safari/],
    [-50, /^status: error\n.*error -50/],
  ])("the automation probe reads %i", async (code, reply) => {
    const { mac, call, asks } = setUp();
    mac.set({ automation: { [SAFARI.id]: code } });
    expect(await asks("permissions_probe_automation", { app_name: "Safari" })).toEqual([]);
    expect((await call("permissions_probe_automation", { app_name: "Safari" })).text).toMatch(reply);
    expect([mac.calls(), mac.outstanding()]).toEqual([[], 0]);
  });

  test("a probe that hangs is given up", async () => {
    const { mac } = setUp();
    mac.set({ automationDelayMs: 500 });
    const { remediation } = await probeAutomation(await loadCocoa(mac.system.libraries), SAFARI, 1);
    expect(remediation).toContain("no answer");
    await until("its descriptor to be released", () => mac.outstanding() === 0);
  });

  test("each settings page has its address", async () => {
    const { mac, call } = setUp();
    for (const section of ["accessibility", "screen_recording", "automation"])
      await call("permissions_open_settings", { section });
    expect(mac.calls("open").map((each) => each.args)).toEqual(
      ["Accessibility", "ScreenCapture", "Automation"].map((page) => [
        `x-apple.systempreferences:com.apple.preference.security?Privacy_${page}`,
      ]),
    );
  });
});
