import { closeSync, lstatSync } from "node:fs";
import { HandrailError } from "../state/errors.ts";
import { formatBytes } from "../state/text.ts";
import {
  type Budget,
  binaryFile,
  breathe,
  type OpenFile,
  type Place,
  readRange,
  SYNC_BYTES,
  withFile,
} from "./open.ts";
import { replaceFile } from "./replace.ts";
import { applyEdit, type Edit, MAX_EDIT_BYTES } from "./text/apply-edit.ts";
import { unifiedDiff } from "./text/diff.ts";
import { codecFor, detectEncoding, type Encoding, fromUnits, toUnits, UTF8 } from "./text/encoding.ts";
import { commonEnding, endingStyle, keepEndings } from "./text/endings.ts";

/** A file's next content, worked out and not yet saved. */
export interface Change {
  status: "created" | "changed" | "unchanged";
  bytes: Buffer;
  encoding: Encoding;
  /** Set where the given text's line endings were changed to the file's own. */
  endings?: string;
  replaced?: number;
  diff(): Promise<string>;
  /** Gives a note where something about the old file could not be kept. */
  save(): Promise<string | undefined>;
}

type Use<T> = (change: Change) => T | Promise<T>;

/** Hands `use` the change that makes `content` the file's text, in the encoding and line endings that it has. */
export async function withWrite<T>(place: Place, content: string, overwrite: boolean, use: Use<T>): Promise<T> {
  const prepare = async (old?: OpenFile): Promise<T> => {
    if (old && !overwrite) {
      throw new HandrailError("ALREADY_EXISTS", `${place.path} exists. Choose another path, or set overwrite.`);
    }
    const size = old?.stats.size ?? 0;
    const bytes = old ? await readRange(old.fd, 0, size > MAX_EDIT_BYTES ? SYNC_BYTES : size) : Buffer.alloc(0);
    const detected = detectEncoding(bytes);
    const encoding = detected ?? UTF8;
    const codec = await codecFor(encoding);
    const before = detected ? toUnits(bytes.subarray(encoding.bom.length), encoding) : "";
    const given = codec.spell(encoding.bom.length > 0 ? content.replace(/^\ufeff/, "") : content);
    // Content with a CR of its own says how its lines end.
    const after = given.includes("\r") ? given : keepEndings(before, given, commonEnding(before), false);
    const next = Buffer.concat([encoding.bom, fromUnits(after, encoding)]);
    const comparable = detected !== undefined && bytes.length === size;
    return use({
      ...outcome(place, old, bytes, next),
      encoding,
      endings: after === given ? undefined : endingStyle(before),
      diff: async () =>
        comparable
          ? codec.show(await unifiedDiff(before, after))
          : `All ${formatBytes(size)} of the file are replaced by:\n${codec.show(await unifiedDiff("", after))}`,
    });
  };
  return lstatSync(place.real, { throwIfNoEntry: false }) ? withOld(place, prepare) : prepare();
}

/** Hands `use` the change that the edits make, each working on the result of the one before. */
export function withEdits<T>(place: Place, edits: Edit[], budget: Budget, use: Use<T>): Promise<T> {
  return withOld(place, async (old) => {
    const { size } = old.stats;
    if (size > MAX_EDIT_BYTES) {
      throw new HandrailError(
        "TOO_LARGE",
        `${place.path} is over ${formatBytes(MAX_EDIT_BYTES)}, too large to edit. Use a command such as sed.`,
      );
    }
    const bytes = await readRange(old.fd, 0, size);
    const encoding = detectEncoding(bytes);
    if (!encoding) throw binaryFile(place, size);
    const codec = await codecFor(encoding);
    const before = toUnits(bytes.subarray(encoding.bom.length), encoding);
    let after = before;
    let replaced = 0;
    for (const [index, edit] of edits.entries()) {
      if (after.length * edits.length > SYNC_BYTES) await breathe(budget);
      const label = edits.length === 1 ? place.path : `${place.path}, edit ${index + 1} of ${edits.length}`;
      const result = applyEdit(after, edit, codec, label);
      after = result.units;
      replaced += result.replaced;
    }
    const oddByte = bytes.subarray(bytes.length - (bytes.length % encoding.width));
    const next = Buffer.concat([encoding.bom, fromUnits(after, encoding), oddByte]);
    const diff = async (): Promise<string> => codec.show(await unifiedDiff(before, after));
    return use({ ...outcome(place, old, bytes, next), encoding, replaced, diff });
  });
}

/** Closing a replaced file is what frees it on disk, and the reply need not wait for that. */
function withOld<T>(place: Place, use: (old: OpenFile) => Promise<T>): Promise<T> {
  return withFile(place, use, (fd) => setImmediate(closeSync, fd));
}

function outcome(
  place: Place,
  old: OpenFile | undefined,
  bytes: Buffer,
  next: Buffer,
): Pick<Change, "status" | "bytes" | "save"> {
  const same = old?.stats.size === next.length && next.equals(bytes);
  return {
    status: same ? "unchanged" : old ? "changed" : "created",
    bytes: next,
    save: async () => (same ? undefined : replaceFile(place, next, old)),
  };
}
