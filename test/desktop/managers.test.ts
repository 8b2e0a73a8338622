import { expect, test } from "vitest";
import { describeUnless, missing } from "../support/needs.ts";
import { findOnScreen, SOON, scene } from "./apps.ts";
import { NO_X11, useX11Session } from "./x11-session.ts";

describeUnless(NO_X11 ?? missing("metacity"), "under Metacity, whose frames have unseen borders", () => {
  const x = useX11Session({ manager: "metacity" });

  test("a window has the frame that it was given", async () => {
    const { must, openEditor, windows } = await scene(x());
    const frame = { x: 100, y: 120, width: 700, height: 500 };
    await must("window_arrange", { window_id: (await openEditor()).id, frame });
    await expect.poll(async () => (await windows())[0].frame, SOON).toEqual(frame);
  });
});

describeUnless(NO_X11 ?? missing("xfwm4"), "under Xfwm, which holds each click back", () => {
  const x = useX11Session({ manager: "xfwm4" });

  test("a click has its modifiers, and the next has none", async () => {
    const here = await scene(x());
    const page = await here.openPage(`<div style="height: 200px; background: rgb(255, 0, 255)"
      onclick="window.held = [...(window.held ?? []), event.shiftKey]; tell('held', held)"></div>`);
    const spot = await findOnScreen(here, [255, 0, 255]);
    const shifted = [true, true, true, false];
    for (const shift of shifted) await here.must("mouse_click", { ...spot, modifiers: shift ? ["shift"] : [] });
    await expect.poll(() => page.reports.get("held"), SOON).toBe(shifted.join());
  });
});
