import { expect, test, vi } from "vitest";
import { showDialog } from "../../src/gate/approvals/dialog.ts";
import { findDialogProgram } from "../../src/gate/approvals/dialog-programs.ts";
import { promptText } from "../../src/gate/approvals/prompt.ts";
import { requestApproval } from "../../src/gate/approvals/store.ts";
import { findProgram } from "../../src/state/programs.ts";

vi.mock("../../src/gate/approvals/dialog-programs.ts");

/** Gives the buttons of each page that a human saw, who reads on where that is offered and else presses `last`. */
async function pagesFor(detail: string, last?: string) {
  const pages: string[][] = [];
  vi.mocked(findDialogProgram).mockReturnValue({
    ...{ path: findProgram("true"), env: {}, args: () => [] },
    pressed: (_ending, buttons) => (pages.push(buttons) && buttons.includes("Read on") ? "Read on" : last),
  });
  await showDialog(await requestApproval({ sessionId: "test", client: "test", summary: "", detail, asks: [] }));
  return pages;
}

test("a dialog has up to eight pages", async () => {
  const frame = promptText({ id: "", client: "", detail: "", asks: [] }).split("\n").length;
  const full = "\n".repeat(8 * 24 - frame);
  expect(await pagesFor(full)).toEqual([...Array(7).fill(["Deny", "Read on"]), ["Deny", "Allow"]]);
  expect(await pagesFor(`${full}\n`)).toEqual([["Deny", "Later"]]);
});

test("no dialog opens after five denials in a minute", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  for (let denied = 0; denied <= 5; denied++)
    expect(await pagesFor(`${denied}`, "Deny")).toHaveLength(denied < 5 ? 1 : 0);
});
