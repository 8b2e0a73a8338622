const EDGE_BYTES = 300;

/**
 * Gives a function to feed a stream's chunks to. A line over `limit` bytes is dropped as it arrives,
 * and only its two ends are passed on.
 */
export function splitLines(
  limit: number,
  onLine: (line: string) => void,
  onOversize: (head: string, tail: string) => void,
): (chunk: Buffer) => void {
  let parts: Buffer[] = [];
  let size = 0;
  let head = "";

  function add(part: Buffer): void {
    parts.push(part);
    size += part.length;
    if (size <= limit) return;
    head ||= Buffer.concat(parts, Math.min(EDGE_BYTES, limit)).toString();
    parts = [Buffer.concat(parts.slice(-2)).subarray(-EDGE_BYTES)];
  }

  function endLine(part: Buffer): void {
    add(part);
    const [text, first] = [Buffer.concat(parts).toString(), head];
    [parts, size, head] = [[], 0, ""];
    if (first) onOversize(first, text);
    else pass(text);
  }

  function pass(text: string): void {
    if (text.trim()) onLine(text);
  }

  return (chunk) => {
    let start = 0;
    while (start < chunk.length) {
      const end = chunk.indexOf(10, start);
      if (end < 0) return add(chunk.subarray(start));
      if (size > 0 || end - start > limit) endLine(chunk.subarray(start, end));
      else pass(chunk.toString("utf8", start, end));
      start = end + 1;
    }
  };
}
