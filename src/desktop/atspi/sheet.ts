import type { Rect } from "../desktop.ts";
import type { Remote } from "../linux/bus.ts";
import { boxOf, call, IN_WINDOW, offers, property } from "./accessible.ts";

const MOST_IN_A_LINE = 200;

interface Cell extends Rect {
  remote: Remote;
}

/**
 * The filled cells in view, row by row, of a table that is too large to list. They are found by their places, since
 * rows may be hidden, cells merged, and an index overflows far down a sheet.
 */
export async function filledCellsInView(table: Remote): Promise<Remote[]> {
  const box = (await offers(table, "Table")) ? await boxOf(table) : undefined;
  if (!box) return [];
  // A cell of either edge may be merged over several rows.
  const edges = await Promise.all([box.x, box.x + box.width - 2].map((x) => lineOfCells(table, box, x, box.y, "down")));
  const tops = [...new Set(edges.flat().map(({ y }) => Math.max(y, box.y)))].sort((a, b) => a - b);
  const rows = await Promise.all(tops.map((y) => lineOfCells(table, box, box.x, y, "across")));
  const cells = [...new Map(rows.flat().map(({ x, y, remote }) => [`${x},${y}`, remote])).values()];
  const lengths = await Promise.all(cells.map((cell) => property<number>(cell, "Text", "CharacterCount")));
  return cells.filter((_, index) => lengths[index]);
}

async function lineOfCells(
  table: Remote,
  box: Rect,
  left: number,
  top: number,
  way: "down" | "across",
): Promise<Cell[]> {
  const cells: Cell[] = [];
  let [x, y] = [left, top];
  while (x + 1 < box.x + box.width && y + 1 < box.y + box.height && cells.length < MOST_IN_A_LINE) {
    // A cell's border may count as its neighbour's.
    const cell = await cellAt(table, x + 1, y + 1);
    if (!cell) break;
    cells.push(cell);
    if (way === "down") y = Math.max(cell.y + cell.height, y + 1);
    else x = Math.max(cell.x + cell.width, x + 1);
  }
  return cells;
}

async function cellAt(table: Remote, x: number, y: number): Promise<Cell | undefined> {
  const [, path] =
    (await call<[string, string]>(table, "Component.GetAccessibleAtPoint", "iiu", x, y, IN_WINDOW)) ?? [];
  if (path === undefined) return undefined;
  const remote = { ...table, path };
  const box = await boxOf(remote);
  return box && { ...box, remote };
}
