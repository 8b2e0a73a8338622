import { describe, expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { until } from "../support/xvfb.ts";
import { SOON, scene } from "./apps.ts";
import { NO_X11, useX11Session } from "./x11-session.ts";

const FULL_AUTO = { config: { default_mode: "full_auto" } };

describeUnless(NO_X11, "elements", () => {
  const x = useX11Session();

  describe("of a page", () => {
    test("are refused behind an alert and in another tab, where keys would go astray", async () => {
      const { agent, must, openPage, refOf } = await scene(x());
      const page = await openPage(`<input aria-label="Code"><button onclick="alert('Wait')">Warn</button>`);
      const [field, warn] = [await refOf(page.id, 'textbox "Code"'), await refOf(page.id, 'button "Warn"')];
      await must("ui_act", { ref: warn });
      const ok = await refOf(page.id, 'button "OK"');
      expect((await agent.call("ui_act", { ref: warn })).code).toBe("STALE_REF");
      // At once, which is sooner than Chromium takes a press.
      await must("ui_act", { ref: ok });
      await refOf(page.id, 'textbox "Code"');
      await must("ui_act", { ref: field, action: "set_value", value: "here" });
      await must("key_chord", { keys: ["ctrl", "t"] });
      await until("the new tab", async () => !(await must("ui_snapshot", { query: '"Code"' })).bodies.tree);
      expect((await agent.call("ui_act", { ref: field, action: "set_value", value: "away" })).code).toBe("STALE_REF");
    });

    test("take a value where they are a table's editable cells", async () => {
      const { must, openPage, refOf } = await scene(x());
      const page = await openPage(`<table role="grid"><tr><td contenteditable aria-label="Price"
        oninput="tell('price', this.textContent)">old</table>`);
      await refOf(page.id, 'cell "Price"');
      const ref = /\[(e\d+)\] cell "Price"/.exec((await must("ui_snapshot")).bodies.tree)?.[1];
      await must("ui_act", { ref, action: "set_value", value: "new" });
      await expect.poll(() => page.reports.get("price"), SOON).toBe("new");
    });

    test("are not passed off as those of its file chooser", async () => {
      const { agent, must, openPage, refOf, windows } = await scene(x());
      const page = await openPage(`<input type="file" aria-label="Upload">`);
      await must("ui_act", { ref: await refOf(page.id, 'button "Upload') });
      const chooser = await until("the chooser", async () => (await windows()).find(({ id }) => id !== page.id));
      expect((await agent.call("ui_snapshot", { window_id: chooser.id })).code).toBe("ACCESSIBILITY_MISSING");
    });

    test("say what they hold where that is not what was set", async () => {
      const { agent, openPage, refOf } = await scene(x());
      const page = await openPage(`<input aria-label="Code" maxlength="4"><input aria-label="Count" type="number">
        <input aria-label="Level" type="range" step="10"><textarea aria-label="Note"></textarea>
        <input aria-label="Share" type="range" max="1" step="0.1" value="0.3">
        <div role="textbox" aria-label="Rich" contenteditable><p>old</p></div>`);
      async function set(element: string, value: string) {
        const reply = await agent.call("ui_act", { ref: await refOf(page.id, element), action: "set_value", value });
        return reply.code ?? reply.fields.note;
      }
      expect(await set('"Code"', "123456")).toBe('It now holds "1234".');
      expect(await set('"Level"', "73")).toBe('It now holds "70".');
      expect(await set('"Share"', "0.3")).toBeUndefined();
      expect(await set('"Count"', "many")).toBe("EXEC_FAILED");
      expect(await set('"Count"', "3")).toBeUndefined();
      expect(await set('"Note"', "one\ntwo\n")).toBeUndefined();
      expect(await set('"Rich"', "one\ntwo")).toBeUndefined();
    });

    test("stay chosen when selected twice, and a drop-down list takes set_value", async () => {
      const { must, openPage, refOf } = await scene(x());
      const page = await openPage(`<form method="post" action="/sent"><input type="checkbox" name="ok" aria-label="Ok">
        <select name="top" multiple onchange="tell('changed', 1)"><option>Ham<option selected>Egg<option>Kale</select>
        <select name="size" aria-label="Size"><option>S<option>L</select><button>Send</button></form>`);
      for (const element of ['checkbox "Ok"', 'checkbox "Ok"', '"Egg"', '"Kale"']) {
        await must("ui_act", { ref: await refOf(page.id, element), action: "select" });
      }
      await page.heard("changed");
      await must("ui_act", { ref: await refOf(page.id, 'combobox "Size"'), action: "set_value", value: "L" });
      await must("ui_act", { ref: await refOf(page.id, 'button "Send"') });
      expect(await page.heard("sent")).toBe("ok=on&top=Egg&top=Kale&size=L");
    });

    test("report a choice that did not stay, and a password that was cut, without showing it", async () => {
      const { agent, computer, openPage, refOf } = await scene(x());
      const page = await openPage(`<select aria-label="Size" onchange="selectedIndex = 0"><option>S<option>L</select>
        <input type="radio" aria-label="Never" onclick="return false"><input type="radio" aria-label="Now">
        <input type="password" aria-label="Pin" maxlength="9">`);
      const act = async (element: string, action: string, value?: string) =>
        agent.call("ui_act", { ref: await refOf(page.id, element), action, value });
      expect((await act('"Size"', "select", "L")).code).toBe("EXEC_FAILED");
      expect((await act('"Never"', "select")).code).toBe("EXEC_FAILED");
      expect((await act('"Now"', "select")).code).toBeUndefined();
      expect((await act('"Pin"', "set_value", "hunter2e\u0301")).code).toBeUndefined();
      const cut = await act('"Pin"', "set_value", "hunter2 and more");
      expect(cut.code).toBe("EXEC_FAILED");
      expect(cut.text + JSON.stringify(computer.audit())).not.toContain("hunter2");
    });

    test("get a first character that the layout lacks", async () => {
      const { must, openPage, refOf } = await scene(x());
      const ref = await refOf((await openPage(`<input aria-label="Name">`)).id, 'textbox "Name"');
      for (const first of "éñß你好🙂Жøçλ") {
        expect((await must("ui_act", { ref, action: "set_value", value: `${first}a` })).fields.note).toBeUndefined();
      }
    });

    test("are listed once, and a query gives a table's whole row", async () => {
      const { must, openPage, refOf } = await scene(x());
      const rows = ["Tea", "Rice"].map((item) => `<tr><td>${item}<td><button>Remove</button>`).join("");
      const page = await openPage(`<label>City<input></label><br><a href="#">A</a> <a href="#">B</a>
        <table><tr><th>Item<th>Action${rows}</table>`);
      await refOf(page.id, "Rice");
      const tree = async (query: string) =>
        (await must("ui_snapshot", { query })).bodies.tree.replace(/\[e\d+\] /g, "");
      expect(await tree("document")).not.toMatch(/text "City"|text = /);
      expect(await tree("Rice")).toMatch(/^row.*\n cell "Rice"\n cell "Remove"\n {2}button "Remove"\s*$/);
    });
  });

  describe("of GTK", () => {
    test("a row is selected without being opened", async () => {
      const { must, open, refOf } = await scene(x(), FULL_AUTO);
      const list = await open("zenity", ["--list", "--column=Item", "Tea", "Rice"]);
      await must("ui_act", { ref: await refOf(list.id, 'cell "Rice"'), action: "select" });
      expect((await must("ui_snapshot", { query: "Rice" })).bodies.tree).toContain("selected");
      expect(list.child.exitCode).toBeNull();
    });

    test("a row's tick box shows, and can be ticked", async () => {
      const { must, open, refOf } = await scene(x(), FULL_AUTO);
      const list = await open("zenity", ["--list", "--checklist", "--column=Buy", "--column=Item", "FALSE", "Tea"]);
      // Node drops what nobody is reading when the program ends.
      const printed = list.child.stdout?.toArray();
      await must("ui_act", { ref: await refOf(list.id, "checkbox"), action: "select" });
      await must("ui_act", { ref: await refOf(list.id, 'button "OK"') });
      expect((await printed)?.join("")).toBe("Tea\n");
    });

    test("a tab is chosen by a press", async () => {
      const { must, openEditor, refOf } = await scene(x());
      const editor = await openEditor("note.txt", "first page");
      await must("ui_act", { menu: ["File", "New"] });
      await until("the new tab", async () => !(await must("ui_snapshot", { query: "first page" })).bodies.tree);
      const { tree } = (await must("ui_snapshot")).bodies;
      await must("ui_act", { ref: /\[(e\d+)\] tab\b/.exec(tree)?.[1] });
      await refOf(editor.id, "first page");
    });

    test("a window that returns from being minimized is reported where it comes to rest", async () => {
      const { must, openEditor } = await scene(x());
      const { id: window_id, frame } = await openEditor();
      await must("window_arrange", { window_id, state: "minimized" });
      const { fields } = await must("focus_window", { window_id });
      expect(fields.frame).toBe(`${frame.x},${frame.y} ${frame.width}x${frame.height}`);
    });
  });

  describeUnless(missing("thunar"), "of a file manager", () => {
    test("a menu that is filled as it opens can be picked from, and a miss closes it", async () => {
      const { agent, computer, must, open, refOf } = await scene(x(), FULL_AUTO);
      computer.write("letter.txt", "");
      const { id: window_id } = await open("thunar", [computer.workspace]);
      await refOf(window_id, 'menu "View"');
      expect((await agent.call("ui_act", { menu: ["View", "Nothing"] })).text).toContain("List View");
      await until("the menu to close", async () => !(await must("ui_snapshot", { query: "List View" })).bodies.tree);
      await must("ui_act", { menu: ["View", "List View"] });
      await refOf(window_id, 'cell "letter.txt"');
    });
  });

  describeUnless(missing("featherpad"), "of Qt", () => {
    test("icons have names, a menu item's dialog is no timeout, and a drop-down list takes a choice", async () => {
      const { must, open, refOf, windows } = await scene(x(), FULL_AUTO);
      const editor = await open("env", ["QT_LINUX_ACCESSIBILITY_ALWAYS_ON=1", "featherpad", "--standalone"]);
      await refOf(editor.id, 'checkbox "Match Case');
      await must("ui_act", { menu: ["Options", "Preferences"] });
      const dialog = await until("the dialog", async () => (await windows()).find(({ id }) => id !== editor.id));
      const ref = await refOf(dialog.id, 'combobox "North"');
      expect((await must("ui_act", { ref, action: "select", value: "West" })).fields.note).toBeUndefined();
      expect((await must("ui_snapshot", { query: "West" })).bodies.tree).toMatch(/^\[e\d+\] combobox "West".*\s*$/);
    });
  });
});
