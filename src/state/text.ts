const visibleEscapes: Record<string, string> = { "\r": "\\r", "\n": "\\n", "\t": "\\t" };

/** Spells out control, invisible and bidi characters, so that what the human reads is what will run. */
export function makeVisible(text: string): string {
  return text.replace(/[^\n\t -~]/gu, (character) =>
    /[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/u.test(character)
      ? (visibleEscapes[character] ?? `\\u{${character.codePointAt(0)?.toString(16)}}`)
      : character,
  );
}

/** As `makeVisible`, for a place that holds a single line. */
export function oneLine(text: string): string {
  if (!/[^ -~]/.test(text)) return text;
  return makeVisible(text).replace(/[\n\t]/g, (character) => visibleEscapes[character] ?? character);
}

/** Quotes one word for a POSIX shell. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) && !/^\w+\+?=/.test(word)
    ? word
    : `'${word.replaceAll("'", "'\\''")}'`;
}

export function formatBytes(bytes: number): string {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 4);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${["B", "KB", "MB", "GB", "TB"][power]}`;
}

export function count(amount: number, noun: string): string {
  // toLocaleString would load the locale data, which costs more than a whole call.
  return `${String(amount).replace(/\B(?=(\d{3})+$)/g, ",")} ${noun}${amount === 1 ? "" : "s"}`;
}
