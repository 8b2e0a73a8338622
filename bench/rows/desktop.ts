import assert from "node:assert/strict";
import { type Figure, type Row, SMALL_CALL_RUNS } from "../row.ts";
import { BROWSER, LAST_ELEMENT, openScene, SPOT, TYPED_LENGTH } from "../scene.ts";
import type { Reply } from "../server.ts";
import { assertSays, type Trial, timedCall } from "../timing.ts";

const PEER = "computer-use-mcp";
/** The peer sleeps this long before each capture and each click. */
const PEER_SLEEP_MS = { capture: 1000, click: 100 };

const awake = (value: number): Figure["beside"] => ({ name: `${PEER}, less its sleep`, value });

export const clickRow: Row = {
  name: "click",
  runs: SMALL_CALL_RUNS,
  async run(bench): Promise<Figure[]> {
    const { host, env, heard } = await openScene(bench);
    const [peer, bare] = [
      await bench.start(PEER, bench.world({ env })),
      await bench.start("bare", bench.world({ env })),
    ];
    const clicked = (reply: Reply): Promise<unknown> => {
      assertSays(reply);
      return heard("click");
    };
    const times = await bench.medians(50, {
      handrail: () => timedCall(host, "mouse_click", SPOT, clicked),
      bare: () => timedCall(bare, "mouse_click", SPOT, clicked),
      peer: () => timedCall(peer, "computer", { action: "left_click", coordinate: [SPOT.x, SPOT.y] }, clicked),
    });
    const beside = awake(times.peer - PEER_SLEEP_MS.click);
    return [
      { work: "A click", value: times.handrail, beside, target: { faster: 2 } },
      { work: "The same by a bare server and helper, in Handrail's place", value: times.bare, beside },
    ];
  },
};

export const desktopRow: Row = {
  name: "desktop",
  async run(bench): Promise<Figure[]> {
    const { host, env, heard } = await openScene(bench);
    const peer = await bench.start(PEER, bench.world({ env }));
    const isImage = (reply: Reply): void => assert(reply.image, reply.text);
    const words = Array.from({ length: TYPED_LENGTH / 10 }, (_, index) => bench.inputs.word(index));
    const text = `The 12 words, & more: ${words.join(" ")}`.slice(0, TYPED_LENGTH);
    const clearField = async (): Promise<void> => {
      assertSays(await host.call("mouse_click", SPOT));
      await heard("click");
    };
    const typed = async (reply: Reply): Promise<void> => {
      assertSays(reply);
      await heard(text);
      await clearField();
    };
    const typing =
      (mode: string): Trial =>
      () =>
        timedCall(host, "text_input", { text, mode }, typed);

    const capture = await bench.medians(10, {
      handrail: () => timedCall(host, "screen_capture", {}, isImage),
      peer: () => timedCall(peer, "computer", { action: "get_screenshot" }, isImage),
    });
    await clearField();
    // The peer's pace between keys is how it keeps up with the app, so it stays in its time, as Handrail's waits do.
    const type = await bench.medians(3, {
      pasted: typing("auto"),
      keys: typing("keystroke"),
      peer: () => timedCall(peer, "computer", { action: "type", text }, typed),
    });
    const { snapshot } = await bench.medians(20, {
      snapshot: () => timedCall(host, "ui_snapshot", { bundle_id: BROWSER }, [LAST_ELEMENT]),
    });

    const beside = { name: PEER, value: type.peer };
    return [
      {
        work: "A 1080p capture",
        value: capture.handrail,
        beside: awake(capture.peer - PEER_SLEEP_MS.capture),
        target: { faster: 4 },
      },
      { work: "1,000 characters (pasted, as by default)", value: type.pasted, beside, target: { faster: 10 } },
      { work: "1,000 characters, key by key", value: type.keys, beside },
      { work: "A Chromium `ui_snapshot`", value: snapshot, target: { under: 100 } },
    ];
  },
};
