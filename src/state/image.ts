import type { Sharp } from "sharp";
import { HandrailError } from "./errors.ts";

/** Model APIs refuse a longer side. */
const MAX_SIDE = 2000;
/** As base64, and with a reply's text beside it, this stays under the 1 MB that clients accept. */
const MAX_BYTES = 720_000;
const MAX_SOURCE_PIXELS = 200_000_000;
const FIRST_BYTES: number[] = [...Buffer.from("\x89\xffGR", "latin1")];

export type ImageFormat = "png" | "jpeg" | "gif" | "webp";

interface Size {
  width: number;
  height: number;
}

/** Rows of RGB or RGBA, eight bits a channel, without padding. */
export interface RawPixels extends Size {
  data: Uint8Array;
  channels: 3 | 4;
}

export interface FittedImage extends Size {
  /** Base64. */
  data: string;
  mimeType: string;
  /** The size before any scaling. */
  source: Size;
}

export interface ImageOptions {
  /** Default: PNG stays PNG. A PNG that would be too large becomes a JPEG. */
  format?: "png" | "jpeg";
  /** For JPEG, from 0 to 1. */
  quality?: number;
}

/** The format that a file's first bytes announce, among those that models accept. */
export function imageFormat(bytes: Buffer): ImageFormat | undefined {
  if (!FIRST_BYTES.includes(bytes[0] ?? 0)) return undefined;
  const start = bytes.toString("latin1", 0, 12);
  if (start.startsWith("\x89PNG\r\n\x1a\n")) return "png";
  if (start.startsWith("\xff\xd8\xff")) return "jpeg";
  if (/^GIF8[79]a/.test(start) && bytes.includes(0)) return "gif";
  return /^RIFF.{4}WEBP/s.test(start) ? "webp" : undefined;
}

/** Gives an image that fits in a reply: the same bytes where they fit, else a scaled copy. */
export async function fitImage(source: Buffer | RawPixels, options: ImageOptions = {}): Promise<FittedImage> {
  const sharp = await import("sharp").then(
    (module) => module.default,
    () => undefined,
  );
  const encoded = Buffer.isBuffer(source);
  const format = encoded ? imageFormat(source) : undefined;
  if (encoded && !format) throw damaged("it is not a PNG, JPEG, GIF or WebP");
  const unchanged = encoded && format && (options.format ?? format) === format ? asItIs(source, format) : undefined;
  if (!sharp) {
    if (unchanged) return unchanged;
    throw new HandrailError(
      "UNSUPPORTED",
      "This image must be converted to fit in a reply, and the optional package sharp is missing. " +
        "Install Handrail again with its optional dependencies.",
    );
  }
  const open = (): Sharp =>
    encoded
      ? sharp(source, { autoOrient: true, failOn: "error", limitInputPixels: MAX_SOURCE_PIXELS })
      : sharp(source.data, { raw: { width: source.width, height: source.height, channels: source.channels } });
  try {
    if (unchanged) {
      // A model API refuses the whole conversation over one damaged image, so it is decoded once.
      await open().resize(8, 8).raw().toBuffer();
      return unchanged;
    }
    const { width, height } = encoded ? (await open().metadata()).autoOrient : source;
    return await shrink(open, { width, height }, { format: format === "jpeg" ? "jpeg" : "png", ...options });
  } catch (error) {
    throw damaged(error instanceof Error ? (error.message.split("\n")[0] ?? "") : String(error));
  }
}

async function shrink(open: () => Sharp, source: Size, options: ImageOptions): Promise<FittedImage> {
  const quality = Math.min(Math.max(Math.round((options.quality ?? 0.8) * 100), 1), 100);
  let format = options.format ?? "png";
  let side = Math.min(Math.max(source.width, source.height), MAX_SIDE);
  for (;;) {
    const scaled = open().resize(side, side, { fit: "inside", withoutEnlargement: true });
    const output = format === "png" ? scaled.png() : scaled.flatten({ background: "white" }).jpeg({ quality });
    const { data, info } = await output.toBuffer({ resolveWithObject: true });
    if (data.length <= MAX_BYTES) {
      const { width, height } = info;
      return { data: data.toString("base64"), mimeType: `image/${format}`, width, height, source };
    }
    if (format === "png") format = "jpeg";
    else side = Math.floor(side * 0.95 * Math.sqrt(MAX_BYTES / data.length));
  }
}

function asItIs(bytes: Buffer, format: ImageFormat): FittedImage | undefined {
  const size = bytes.length <= MAX_BYTES && bytes.length >= 30 ? headerSize(bytes, format) : undefined;
  if (!size || Math.max(size.width, size.height) > MAX_SIDE) return undefined;
  return { data: bytes.toString("base64"), mimeType: `image/${format}`, ...size, source: size };
}

function headerSize(bytes: Buffer, format: ImageFormat): Size | undefined {
  switch (format) {
    case "png":
      return { width: bytes.readUInt32BE(16), height: bytes.readUInt32BE(20) };
    case "gif":
      return { width: bytes.readUInt16LE(6), height: bytes.readUInt16LE(8) };
    case "webp":
      return webpSize(bytes);
    case "jpeg":
      for (let at = 2; at + 9 <= bytes.length && bytes[at] === 0xff; at += 2 + bytes.readUInt16BE(at + 2)) {
        const startsFrame = [0xc0, 0xc1, 0xc2].includes(bytes.readUInt8(at + 1));
        if (startsFrame) return { width: bytes.readUInt16BE(at + 7), height: bytes.readUInt16BE(at + 5) };
      }
      return undefined;
  }
}

function webpSize(bytes: Buffer): Size {
  const chunk = bytes.toString("latin1", 12, 16);
  if (chunk === "VP8X") return { width: bytes.readUIntLE(24, 3) + 1, height: bytes.readUIntLE(27, 3) + 1 };
  if (chunk === "VP8 ") return { width: bytes.readUInt16LE(26) & 0x3fff, height: bytes.readUInt16LE(28) & 0x3fff };
  const bits = bytes.readUInt32LE(21);
  return { width: (bits & 0x3fff) + 1, height: ((bits >> 14) & 0x3fff) + 1 };
}

function damaged(why: string): HandrailError {
  return new HandrailError("BINARY_FILE", `The image cannot be decoded: ${why}. It may be damaged or too large.`);
}
