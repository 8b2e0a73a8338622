import { type Dirent, readlinkSync } from "node:fs";
import { ignoring } from "../state/errors.ts";
import { STAMP, type Stamp, withStamps } from "../state/stamps.ts";
import { oneLine } from "../state/text.ts";
import type { View } from "../view/view.ts";
import { type Budget, kindOf, type Place } from "./open.ts";
import { type Visit, walk } from "./walk.ts";

/** The entry vanished, may not be looked at, or has a name that is not UTF-8. */
const UNSEEN = ["ENOENT", "EACCES", "EPERM", "EINVAL", "EIO", "ENOTCONN", "ESTALE"];

export interface ListRange {
  depth: number;
  /** Entries to skip. */
  offset: number;
  /** The most characters to give. */
  room: number;
}

export interface Listing {
  text: string;
  count: number;
  more: boolean;
  /** How many entries the visited folders hold. Where there is `more`, deeper folders were not counted. */
  seen: number;
  unreadable: string[];
}

/** One line for each entry: type, size, time of the last change, and path. Upper levels come first. */
export async function listFolder(view: View, root: Place, range: ListRange, budget: Budget): Promise<Listing> {
  const listing: Listing = { text: "", count: 0, more: false, seen: 0, unreadable: [] };
  const formatTime = timeFormatter();
  for await (const visit of walk(view, root, range.depth, budget, (prefix) => listing.unreadable.push(prefix))) {
    const wanted = visit.entries.slice(Math.max(range.offset - listing.seen, 0));
    listing.seen += visit.entries.length;
    await withStamps(visit.folder.at("."), (stamp) => {
      for (const entry of wanted) {
        const line = describe(entry, visit, stamp, formatTime);
        listing.more = listing.count > 0 && listing.text.length + line.length > range.room;
        if (listing.more) return;
        listing.text += line;
        listing.count++;
      }
    });
    if (listing.more) break;
  }
  return listing;
}

const seen = new Float64Array(STAMP);

function describe(
  entry: Dirent,
  { folder, prefix, skipped }: Visit,
  stamp: Stamp,
  formatTime: (ms: number) => string,
): string {
  const name = oneLine(prefix + entry.name);
  stamp(entry.name, seen, 0);
  if (seen[0] === -1) return `unknown - - ${name}\n`;
  const time = formatTime(seen[3] ?? 0);
  if (entry.isFile()) return `file ${seen[2]} ${time} ${name}\n`;
  if (entry.isDirectory()) return `dir - ${time} ${name}/${skipped.has(entry.name) ? " (not entered)" : ""}\n`;
  const target = entry.isSymbolicLink()
    ? ` -> ${oneLine(ignoring(UNSEEN, () => readlinkSync(folder.at(entry.name))) ?? "?")}`
    : "";
  return `${kindOf(entry)} - ${time} ${name}${target}\n`;
}

/** Files of one folder mostly share a few minutes, and formatting a date costs as much as looking at a file. */
function timeFormatter(): (ms: number) => string {
  const known = new Map<number, string>();
  return (ms) => {
    const minute = Math.floor(ms / 60_000);
    const text = known.get(minute) ?? new Date(minute * 60_000).toJSON()?.replace(":00.000", "") ?? "-";
    known.set(minute, text);
    return text;
  };
}
