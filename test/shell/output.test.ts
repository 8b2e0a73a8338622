import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createJobFolder } from "../../src/shell/folder.ts";
import { readPage, readTail } from "../../src/shell/output.ts";
import { plainText } from "../../src/shell/plain-text.ts";
import { parsePs } from "../../src/shell/processes.ts";
import { jobFile } from "../../src/shell/record.ts";

const texts = fc.string({ unit: fc.constantFrom("a", " ", "\n", "é", "你", "🙂"), maxLength: 200, size: "max" });
const settings = { seed: 1, numRuns: 200 };

function logOf(text: string) {
  const id = createJobFolder();
  writeFileSync(jobFile(id, "log"), text);
  return id;
}

test("pages of any size add up to the log", () => {
  const property = fc.property(texts, fc.integer({ min: 4, max: 60 }), (text, limit) => {
    const id = logOf(text);
    let all = "";
    for (let page = readPage(id, 0, limit); page.start < page.size; page = readPage(id, page.end, limit))
      all += page.text;
    expect(all).toBe(text);
  });
  fc.assert(property, settings);
});

test("a tail is the last lines, or as much of their end as fits", () => {
  const property = fc.property(texts, fc.integer({ min: 1, max: 9 }), (text, lines) => {
    const id = logOf(text);
    const expected = text
      .split(/(?<=\n)/)
      .slice(-lines)
      .join("");
    expect(readTail(id, lines, 1000).text).toBe(expected);
    expect(expected.endsWith(readTail(id, lines, 10).text)).toBe(true);
  });
  fc.assert(property, settings);
});

test.each([
  ["a\r\nb\r\n", "a\nb\n"],
  ["50%\x1b[2K\x1b[1Gdone\n", "done\n"],
  ["\x1b]8;;http://x\x1b\\link\x1b]8;;\x07\x1b(B\x1b[38:5:1m!", "link!"],
  ["10%\r50%\rdone\n", "done\n"],
  ["\rone\rtwo\none\r\x1b[Ktwo\n", "two\ntwo\n"],
  ["a,b\r1,2\r3,4\r", "a,b␍1,2␍3,4"],
  ["a,b\r;\n", "a,b␍;\n"],
  ["h\0i\0\r\0\n\0", "h␀i␀␍␀\n␀"],
  ["1\r2\r3\r4\r5\r6\r7\n", "1␍2␍3␍[3 parts cut]␍7\n"],
  ["N\bNAME\x07", "NAME"],
  ["a\0b\tc", "a␀b\tc"],
])("%j reads as %j", (output, expected) => expect(plainText(output)).toBe(expected));

test("reads the process table in the form that macOS prints", () => {
  const table =
    "  12     1    12 Ss   2-03:04:05 /bin/sh -c x HANDRAIL_JOB=a\n13 12 12 Z 00:01 (sh)\n14 12 12 S+ 00:07 sleep 9\n";
  const entries = parsePs(table, 0);
  expect(entries).toMatchObject([
    { pid: 12, parent: 1, group: 12, startedAt: -183_845_000 },
    { pid: 14, parent: 12, group: 12, startedAt: -7000 },
  ]);
  expect(entries.map((entry) => entry.hasVariable("HANDRAIL_JOB=a"))).toEqual([true, false]);
});
