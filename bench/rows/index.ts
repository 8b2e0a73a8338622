import type { Row } from "../row.ts";
import { burstRow, firstCommandRow, floodRow, otherCommandsRow, profileRow, safeRow, unlistedRow } from "./commands.ts";
import { clickRow, desktopRow } from "./desktop.ts";
import { desktopToolsRow } from "./desktop-tools.ts";
import { editRow, firstReadRow, listRow, modernRow, otherChangesRow, readRow, writeRow } from "./files.ts";
import { searchRow, seekRow } from "./large.ts";
import { listingRow, startRow } from "./start.ts";
import { surveyRows } from "./survey.ts";
import { terminalRows } from "./terminal.ts";
import { undoRow } from "./undo.ts";

/** What runs when no row is named. */
export const mainRows: Row[] = [
  ...[startRow, safeRow, unlistedRow, profileRow, readRow, listRow, writeRow, editRow],
  ...[floodRow, seekRow, searchRow, listingRow],
];

export const allRows: Row[] = [
  ...mainRows,
  otherCommandsRow,
  otherChangesRow,
  firstReadRow,
  firstCommandRow,
  modernRow,
  burstRow,
  undoRow,
  ...terminalRows,
  desktopRow,
  clickRow,
  desktopToolsRow,
  ...surveyRows,
];
