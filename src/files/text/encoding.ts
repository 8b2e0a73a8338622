import { isUtf8 } from "node:buffer";
import { HandrailError } from "../../state/errors.ts";

type EncodingName = "utf-8" | "utf-16le" | "utf-16be" | "windows-1252";

/**
 * Files are edited as *units*: a string with one character for each byte, or for each 16 bits of UTF-16.
 * Units turn back into the very same bytes, even those that are no valid text.
 */
export interface Encoding {
  name: EncodingName;
  bom: Buffer;
  /** Bytes in a unit. */
  width: 1 | 2;
}

export const UTF8: Encoding = { name: "utf-8", bom: Buffer.alloc(0), width: 1 };
const WINDOWS_1252: Encoding = { ...UTF8, name: "windows-1252" };
const MARKED: Encoding[] = [
  { name: "utf-8", bom: Buffer.of(0xef, 0xbb, 0xbf), width: 1 },
  { name: "utf-16le", bom: Buffer.of(0xff, 0xfe), width: 2 },
  { name: "utf-16be", bom: Buffer.of(0xfe, 0xff), width: 2 },
];

/** How much of a file's start decides whether it is binary, as in git. */
export const SNIFF_BYTES = 8000;

/** The encoding of a file that starts with `bytes`, or undefined for a binary. */
export function detectEncoding(bytes: Buffer): Encoding | undefined {
  const start = bytes.subarray(0, SNIFF_BYTES);
  const marked = MARKED.find(({ bom }) => bom[0] === bytes[0] && bom.equals(bytes.subarray(0, bom.length)));
  if (marked) return toUnits(start, marked).includes("\0") ? undefined : marked;
  if (start.includes(0)) return undefined;
  const encoding = unmarkedEncoding(bytes);
  return encoding === WINDOWS_1252 && /[\x01-\x06\x10-\x19]/.test(start.toString("latin1")) ? undefined : encoding;
}

/** UTF-8 with a few stray bytes is still UTF-8: other encodings seldom form its sequences by chance. */
export function unmarkedEncoding(bytes: Buffer): Encoding {
  if (isUtf8(bytes)) return UTF8;
  // Streaming leaves out a last character that the end of a sample cut in two.
  const text = new TextDecoder().decode(bytes, { stream: bytes.length > SNIFF_BYTES });
  let balance = 0;
  for (let index = 0; index < text.length; index++) {
    const code = text.charCodeAt(index);
    if (code > 0x7f) balance += code === 0xfffd ? -1 : 1;
  }
  return balance >= 0 ? UTF8 : WINDOWS_1252;
}

/** For a reply. Undefined for plain UTF-8. */
export function describeEncoding({ name, bom }: Encoding): string | undefined {
  if (bom.length > 0) return `${name} with BOM`;
  return name === "utf-8" ? undefined : `${name} (assumed: it is not valid UTF-8)`;
}

export function toUnits(bytes: Buffer, { name, width }: Encoding): string {
  if (width === 1) return bytes.toString("latin1");
  const even = bytes.subarray(0, bytes.length - (bytes.length % 2));
  return (name === "utf-16be" ? Buffer.from(even).swap16() : even).toString("utf16le");
}

export function fromUnits(units: string, { name, width }: Encoding): Buffer {
  const bytes = Buffer.from(units, width === 1 ? "latin1" : "utf16le");
  return name === "utf-16be" ? bytes.swap16() : bytes;
}

export interface Codec {
  decode(bytes: Buffer): string;
  /** The text that units stand for. */
  show(units: string): string;
  /** The units for a text. Throws where the encoding has no way to write it. */
  spell(text: string): string;
}

const codecs = new Map<Encoding, Promise<Codec>>();

export function codecFor(encoding: Encoding): Promise<Codec> {
  const codec = codecs.get(encoding) ?? makeCodec(encoding);
  codecs.set(encoding, codec);
  return codec;
}

async function makeCodec(encoding: Encoding): Promise<Codec> {
  const { name, width } = encoding;
  const iconv = name === "windows-1252" ? (await import("iconv-lite")).default : undefined;
  const decode = (bytes: Buffer): string =>
    width === 2 ? toUnits(bytes, encoding) : (iconv?.decode(bytes, name) ?? bytes.toString());
  return {
    decode,
    show: (units) => decode(fromUnits(units, encoding)),
    spell(text: string): string {
      if (/\p{Cs}/u.test(text)) {
        throw new HandrailError("ENCODING", "The text holds half of a surrogate pair. Send whole characters.");
      }
      if (width === 2) return text;
      if (!iconv) return Buffer.from(text).toString("latin1");
      const bytes = Buffer.from(iconv.encode(text, name));
      const written = decode(bytes);
      if (written === text) return toUnits(bytes, encoding);
      throw new HandrailError(
        "ENCODING",
        `The file is not UTF-8, and ${name} cannot hold all of this text. Nothing was changed. ` +
          "Use other characters, or first convert the file with iconv.",
        `The first such character: ${[...text].find((character, index) => written[index] !== character)}`,
      );
    },
  };
}
