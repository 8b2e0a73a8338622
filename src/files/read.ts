import { HandrailError } from "../state/errors.ts";
import { type FittedImage, fitImage, imageFormat } from "../state/image.ts";
import { formatBytes } from "../state/text.ts";
import { afterNewlines, countNewlines, type LineSource, skipBackward, skipForward } from "./line-seek.ts";
import { type Budget, binaryFile, type OpenFile, type Place, readRange, SYNC_BYTES, withFile } from "./open.ts";
import { codecFor, detectEncoding, type Encoding, fromUnits, toUnits, unmarkedEncoding } from "./text/encoding.ts";
import { countLines, endingStyle } from "./text/endings.ts";

const HEAD_BYTES: number = 256 * 1024;
const LF = 10;
const LF_BYTES: Buffer = Buffer.of(LF);
const MAX_IMAGE_BYTES: number = 100 * 1024 * 1024;

export interface LineRange {
  /** Lines to skip, or if negative, lines before the end. */
  offset: number;
  limit: number;
  /** The most characters to give. */
  room: number;
}

export interface Lines {
  /** Uniform CRLF or CR endings are given as LF. */
  text: string;
  /** The offset of the first line. It stays negative where finding its number would mean reading a large file. */
  first: number;
  count: number;
  /** Known for a small file, and where a scan reached the other end. */
  total: number | undefined;
  more: boolean;
  /** Set where the one line given was too long to give whole: its size in bytes. */
  cutLine: number | undefined;
  size: number;
  encoding: Encoding;
  endings: ReturnType<typeof endingStyle>;
}

export function readFile(place: Place, range: LineRange, budget: Budget): Promise<Lines | FittedImage> {
  return withFile(place, async (file) => {
    const { fd, stats } = file;
    // Files under /proc and /sys do not know their size.
    const wanted = stats.size === 0 ? SYNC_BYTES : Math.min(stats.size + 1, HEAD_BYTES);
    const head = await readRange(fd, 0, wanted);
    const size = head.length < wanted ? head.length : Math.max(stats.size, head.length);
    if (imageFormat(head)) return readImage(place, file);
    const encoding = detectEncoding(head);
    if (!encoding) throw binaryFile(place, size);
    const newline = newlineOf(head, encoding);
    return readLines({ fd, head, size, start: encoding.bom.length, newline, budget }, encoding, range);
  });
}

function newlineOf(head: Buffer, encoding: Encoding): Buffer {
  if (encoding.width === 1 && head.includes(LF)) return LF_BYTES;
  return fromUnits(endingStyle(toUnits(head, encoding)) === "cr" ? "\r" : "\n", encoding);
}

async function readImage({ path }: Place, { fd, stats }: OpenFile): Promise<FittedImage> {
  if (stats.size <= MAX_IMAGE_BYTES) return fitImage(await readRange(fd, 0, stats.size));
  throw new HandrailError(
    "TOO_LARGE",
    `${path} is an image of over ${formatBytes(MAX_IMAGE_BYTES)}. Scale it down with a command first.`,
  );
}

async function readLines(source: LineSource, detected: Encoding, { offset, limit, room }: LineRange): Promise<Lines> {
  const { fd, head, size, newline } = source;
  const whole = head.length === size;
  const {
    position,
    first,
    total: counted,
  }: Start = offset === 0 ? { position: source.start, first: 0 } : await findStart(source, offset);
  // No character takes more than three bytes for each of its UTF-16 units.
  const span = room * 4;
  const window = whole ? head.subarray(position, position + span) : await readRange(fd, position, span);
  const newlines = countNewlines(window, newline);
  const bytes = newlines < limit ? window : window.subarray(0, afterNewlines(window, newline, limit));
  const encoding = whole || detected.bom.length > 0 || detected.name !== "utf-8" ? detected : unmarkedEncoding(bytes);
  const decoded = (await codecFor(encoding)).decode(bytes);
  const crOnly = newline !== LF_BYTES && newline.includes("\r");
  const raw = crOnly ? decoded.replaceAll("\r", "\n") : decoded;

  const fits = raw.length <= room;
  const wholeLines = fits ? raw.length : raw.lastIndexOf("\n", room - 1) + 1;
  const kept = fits ? raw : raw.slice(0, wholeLines || room).replace(/[\ud800-\udbff]$/, "");
  const count =
    (fits ? Math.min(newlines, limit) : countLines(kept, 0, kept.length)) +
    (kept === "" || kept.endsWith("\n") ? 0 : 1);
  const lineEnd = fits || wholeLines > 0 ? undefined : (await skipForward(source, position, 1)).position;
  const more = lineEnd === undefined ? !fits || position + bytes.length < size : lineEnd < size;
  const endings = crOnly ? "cr" : kept.includes("\n") ? endingStyle(kept) : "lf";
  return {
    text: endings === "crlf" ? kept.replaceAll("\r\n", "\n") : kept,
    first,
    count,
    total: counted ?? (!more && first >= 0 ? first + count : whole ? totalLines(source) : undefined),
    more,
    cutLine: lineEnd === undefined ? undefined : lineEnd - position,
    size,
    encoding,
    endings,
  };
}

interface Start {
  position: number;
  first: number;
  total?: number;
}

async function findStart(source: LineSource, offset: number): Promise<Start> {
  const { fd, head, start, size, newline } = source;
  if (offset < 0) {
    const { position, passed } = await skipBackward(source, -offset);
    const total = position === start ? passed : head.length === size ? totalLines(source) : undefined;
    return { position, first: (total ?? 0) - passed, total };
  }
  const { position, passed } = await skipForward(source, start, offset);
  if (position < size || size === start) return { position, first: passed };
  const ended = newline.equals(await readRange(fd, size - newline.length, newline.length));
  return { position, first: offset, total: ended ? passed : passed + 1 };
}

function totalLines({ head, start, newline }: LineSource): number {
  return head.length === start ? 0 : countNewlines(head.subarray(start, -newline.length), newline) + 1;
}
