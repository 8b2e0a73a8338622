import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { masksOf } from "../../src/desktop/capture.ts";
import { contains } from "../../src/desktop/geometry.ts";
import { commandLine } from "../../src/desktop/linux/entries.ts";
import { cropAndMask } from "../../src/desktop/pixels.ts";
import { judgeDesktop } from "../../src/gate/desktop.ts";
import { isSensitive } from "../../src/state/apps.ts";
import { configSchema } from "../../src/state/config-schema.ts";
import { foldChord } from "../../src/state/keys.ts";
import { world } from "../support/world.ts";

const SEEDED = { seed: 7, numRuns: 200 };

function asks(effect, { mode = "restricted", grants = [], config = {} } = {}) {
  return judgeDesktop({ kind: "desktop", acts: true, ...effect }, { mode, grants, config: configSchema.parse(config) })
    .asks;
}

describe("chords", () => {
  const asked = (keys, facts) => asks({ action: "chord", chord: foldChord(keys) }, facts).length > 0;

  test.each([
    [["cmd", "q"]],
    [["Q", "Command"]],
    [["cmd+w"]],
    [["cmd", "shift", "w"]],
    [["cmd", "cmd", "Back_Space"]],
    [["command", "delete"]],
  ])("%j asks even in full_auto", (keys) => expect(asked(keys, { mode: "full_auto" })).toBe(true));

  test.each([[["cmd", "s"]], [["q"]], [["delete"]], [["cmd", "+"]], [["cmd++"]], [["shift", "tab"]]])(
    "%j does not ask",
    (keys) => expect(asked(keys)).toBe(false),
  );

  test
    .runIf(process.platform === "linux")
    .each([[["ctrl", "q"]], [["super"]], [["ctrl", "alt", "t"]], [["alt", "F4"]], [["ctrl", "й"]]])(
    "%j asks on Linux",
    (keys) => expect(asked(keys)).toBe(true),
  );

  test("macOS's own screenshots, launchers and switchers ask", () => {
    const { platform } = process;
    Object.defineProperty(process, "platform", { value: "darwin" });
    onTestFinished(() => void Object.defineProperty(process, "platform", { value: platform }));
    const system = ["super+shift+3", "ctrl+super+shift+4", "super+#", "ctrl+up", "ctrl+f2", "alt+space", "super+tab"];
    const ordinary = ["super+3", "super+shift+s", "alt+left", "ctrl+a", "shift+3"];
    expect([...system, ...ordinary].filter((chord) => asked([chord]))).toEqual(system);
  });

  test("the user's list replaces the built-in one, and a wrong one fails closed", () => {
    const config = { dangerous_key_chords: [["option", "Return"]] };
    expect([asked(["alt", "enter"], { config }), asked(["cmd", "q"], { config })]).toEqual([true, false]);
    expect(() => asked(["a"], { config: { dangerous_key_chords: [["cmnd", "q"]] } })).toThrow("dangerous_key_chords");
  });

  test.each([[["a", "b"]], [["hyper"]], [["\u0011"]], [["constructor"]]])("%j is no chord", (keys) =>
    expect(() => foldChord(keys)).toThrow(/key/),
  );
});

describe("grants", () => {
  const app = { id: "org.xfce.mousepad", name: "Mousepad", aliases: ["mousepad"] };
  const granted = { grants: [{ kind: "app", id: "Mousepad.desktop" }] };

  test("an app's grant covers that app, and not the screen or reading the clipboard", () => {
    expect(asks({ action: "drive", app, what: "type" }, granted)).toEqual([]);
    expect(asks({ action: "inspect", app }, granted)).toEqual([]);
    expect(asks({ action: "drive", app: { id: "gimp", name: "GIMP" }, what: "type" }, granted)[0].grant).toEqual({
      kind: "app",
      id: "gimp",
    });
    expect(asks({ action: "see" }, granted)[0].grant).toEqual({ kind: "screen" });
    expect(asks({ action: "read_clipboard" }, granted)[0].grant).toEqual({ kind: "clipboard" });
  });

  test("a target that cannot be verified asks in every mode, and is never granted", () => {
    expect(asks({ action: "drive", app: undefined, what: "type" }, { mode: "full_auto" })).toEqual([
      { reason: expect.any(String) },
    ]);
  });

  test("opening asks unless it is a plain document", () => {
    const opens = (what, isPlainFile) => asks({ action: "open", what, isPlainFile }, granted).length;
    expect([opens("/a.pdf", true), opens("/a.pdf", false), opens("/a.desktop", true), opens("/a.html", true)]).toEqual([
      0, 1, 1, 1,
    ]);
  });

  test.each([
    "com.apple.systempreferences",
    "com.googlecode.iterm2",
    "XTerm",
    "org.keepassxc.KeePassXC",
    "com.anthropic.claudefordesktop",
    "com.microsoft.VSCode",
  ])("%s is sensitive", (id) => expect(isSensitive({ id, name: id }, [])).toBe(true));

  test("the whitelist grows only with the human's yes, and shrinks at once", async () => {
    const computer = world({ config: { app_whitelist: ["gimp"] } });
    const answers = ["deny", "once"];
    const agent = await computer.connect({ args: ["--tools", "desktop"], human: () => answers.shift() });
    const update = async (operation, id) => {
      await agent.call("update_app_whitelist", { operation, bundle_ids: [id] });
      return JSON.parse(computer.read(computer.configFile)).app_whitelist;
    };
    expect(await update("add", "inkscape")).toEqual(["gimp"]);
    expect(await update("add", "inkscape")).toEqual(["gimp", "inkscape"]);
    expect(await update("remove", "GIMP")).toEqual(["inkscape"]);
    expect(agent.prompts).toHaveLength(2);
  });

  test.each([
    ["text_input", { text: "\u0011" }],
    ["mouse_click", { x: 1, y: 1, modifiers: ["q"] }],
    ["mouse_scroll", { delta_x: 0, delta_y: 1, x: 1 }],
    ["mouse_scroll", {}],
    ["app_open_url", { url: "file:///etc/hostname" }],
    ["ui_act", { ref: "e1", action: "set_value" }],
  ])("%s refuses %j before it reaches a desktop", async (tool, args) => {
    const agent = await world().connect({ args: ["--tools", "desktop"] });
    expect((await agent.call(tool, args)).code).toBe("INVALID_ARGUMENT");
  });
});

describe("masks", () => {
  const side = fc.integer({ min: 1, max: 20 });
  const place = fc.integer({ min: -12, max: 12 });
  const windows = fc.array(
    fc.record({ secret: fc.boolean(), frame: fc.record({ x: place, y: place, width: side, height: side }) }),
    { maxLength: 5 },
  );

  test("a pixel is black exactly where a sensitive window is on top, at any scale and origin", async () => {
    const frame = { x: -10, y: -10, width: 20, height: 20 };
    const region = { x: -6, y: -4, width: 12, height: 10 };
    const property = fc.asyncProperty(windows, fc.constantFrom(1, 2), async (stack, scale) => {
      const listed = stack.map(({ secret, frame }) => ({ app: { id: secret ? "xterm" : "gimp" }, title: "", frame }));
      const size = 20 * scale;
      const pixels = {
        frame,
        format: "bgrx",
        width: size,
        height: size,
        data: Buffer.alloc(size * size * 4, "\x03\x02\x01\x00"),
      };
      const { data, width } = await cropAndMask(
        pixels,
        region,
        masksOf(listed, region).map((mask) => mask.rect),
      );
      const expected = Array.from({ length: 120 * scale * scale }, (_, index) => {
        const point = { x: region.x + (index % width) / scale, y: region.y + Math.floor(index / width) / scale };
        return stack.find((window) => contains(window.frame, point))?.secret ? [0, 0, 0] : [1, 2, 3];
      });
      expect(data.equals(Buffer.from(expected.flat()))).toBe(true);
    });
    await fc.assert(property, SEEDED);
  });
});

test("what is opened is one word of a desktop file's command, and never part of a script", () => {
  const words = (exec, opened) => commandLine({ file: "/a.desktop", keys: new Map([["Exec", exec]]) }, opened);
  expect(words('"/opt/my app" --title="a \\"b\\"" 100%% %i %U')).toEqual(["/opt/my app", '--title=a "b"', "100%"]);
  fc.assert(
    fc.property(fc.string({ minLength: 1 }), (name) => {
      expect(words("edit %f --new", name)).toEqual(["edit", name, "--new"]);
      expect(words('sh -c "view %u"', name)).toEqual(["sh", "-c", "view ", name]);
    }),
    SEEDED,
  );
});
