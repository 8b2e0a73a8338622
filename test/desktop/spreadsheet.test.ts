import { expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { SOON, scene } from "./apps.ts";
import { NO_X11, useX11Session } from "./x11-session.ts";

const cell = (text: string, more = "") => `<table:table-cell ${more}><text:p>${text}</text:p></table:table-cell>`;
const namespace = (name: string) => `xmlns:${name}="urn:oasis:names:tc:opendocument:xmlns:${name}:1.0"`;
const SHEET = `<?xml version="1.0"?><office:document ${["office", "table", "text"].map(namespace).join(" ")}
  office:mimetype="application/vnd.oasis.opendocument.spreadsheet"><office:body><office:spreadsheet><table:table>
  <table:table-row>${cell("Stock", 'table:number-columns-spanned="2"')}<table:covered-table-cell/></table:table-row>
  <table:table-row table:visibility="collapse">${cell("hidden")}</table:table-row>
  <table:table-row>${cell("apples")}${cell("few")}</table:table-row>
  </table:table></office:spreadsheet></office:body></office:document>`;

const NO_TIPS = `<oor:items xmlns:oor="http://openoffice.org/2001/registry"><item oor:path="/org.openoffice.Office.Common/Misc">
  <prop oor:name="ShowTipOfTheDay"><value>false</value></prop></item></oor:items>`;

describeUnless(NO_X11 ?? missing("localc"), "LibreOffice Calc", () => {
  const x = useX11Session();

  test("shows the filled cells in view of its billions, and still takes keys after a menu", async () => {
    const { agent, computer, must, open, refOf } = await scene(x(), { config: { default_mode: "full_auto" } });
    computer.write("../office/user/registrymodifications.xcu", NO_TIPS);
    const flags = [`-env:UserInstallation=file://${computer.home}/office`, "--nologo", "--norestore"];
    const file = computer.write("stock.fods", SHEET);
    const { id } = await open("env", ["SAL_USE_VCLPLUGIN=gtk3", "localc", ...flags, file], "stock.fods");
    async function cells() {
      const { tree = "" } = (await must("ui_snapshot", { window_id: id, query: 'cell "' })).bodies;
      return [...tree.matchAll(/cell "(\w+)" = "(\w+)"/g)].map(([, name, value]) => `${name} ${value}`);
    }
    await expect.poll(cells, SOON).toEqual(["A1 Stock", "A3 apples", "B3 few"]);

    await must("ui_act", { menu: ["View", "Normal"] });
    const ref = await refOf(id, 'cell "B3"');
    expect((await agent.call("ui_act", { ref, action: "set_value", value: "" })).code).toBe("UNSUPPORTED");
    await must("ui_act", { ref, action: "focus" });
    await must("text_input", { text: "many\n" });
    await expect.poll(cells, SOON).toEqual(["A1 Stock", "A3 apples", "B3 many"]);

    await must("key_chord", { keys: ["ctrl", "down"] });
    await must("text_input", { text: "last\n" });
    await expect.poll(cells, SOON).toEqual(["B1048576 last"]);
  });
});
