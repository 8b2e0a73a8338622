const SECRET_WORDS = "token|secret|passw(?:or)?d|passphrase|credentials?|api[_-]?key|access[_-]?key|private[_-]?key";
const SECRET_NAME = new RegExp(`${SECRET_WORDS}|(?:^|_)(?:key|pass|pat|auth|cookie|dsn)(?:_|$)`, "i");
const VALUE = String.raw`(?:"[^"\n]*"?|'[^'\n]*'?|[^\s"'&;|]+)`;

/** As in `_key=x`. */
const SHORTEST_SECRET = 6;
const TOKEN =
  /\b(gh[pousr]_|github_pat_|glpat-|npm_(?=[A-Za-z\d]{30})|xox[abprs]-|sk-|[sr]k_live_|hf_|AKIA|AIza|eyJ)[\w.-]{16,}/g;

/** Each keeps its first group, and hides the rest of the match. */
const SECRET_SHAPES: RegExp[] = [
  /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)[^-]*/g,
  /(\b(?:authorization|cookie|x-api-key): *)[^"'\n]+/gi,
  /(\bbearer +)[\w.~+/=-]{8,}/gi,
  /(:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,500}(?=@)/g,
  /(\s(?:-u|--user)[ =]["']?[^\s:]{1,200}:)[^\s"']+/g,
  /(\b(?:mysql\w{0,8}|mariadb|sshpass)\b[^\n|;&]{0,200}? -p ?)\S+/g,
  new RegExp(String.raw`((?:${SECRET_WORDS}|_key|_pass|_auth)\w{0,40}["']?(?:=|: *))${VALUE}`, "gi"),
  new RegExp(String.raw`(--[\w-]{0,40}?(?:${SECRET_WORDS}) +)${VALUE}`, "gi"),
  TOKEN,
];

/** Whether a variable's name suggests that its value is a secret. */
export function isSecretName(name: string): boolean {
  return SECRET_NAME.test(name);
}

let knownSecrets: string[] = [];

/** Masks the values of these variables from now on, wherever they turn up. */
export function learnSecrets(env: Record<string, string | undefined>): void {
  const found = Object.entries(env).flatMap(([name, value = ""]) =>
    isSecretName(name) && value.length >= 8 && !value.startsWith("/") ? [value] : [],
  );
  knownSecrets = [...new Set([...knownSecrets, ...found])];
}

/** Hides what looks like a password, key or token. It is a net for logs, not a guarantee. */
export function maskSecrets(text: string): string {
  let masked = text;
  for (const secret of knownSecrets) masked = masked.replaceAll(secret, "***");
  // All other shapes have one of these in them, and most paths have none.
  for (const shape of /[\s:=]/.test(text) ? SECRET_SHAPES : [TOKEN]) masked = masked.replace(shape, "$1***");
  return masked;
}

/** A command line as logs keep it: short, masked, and without heredoc bodies, which are file contents. */
export function loggable(text: string, limit = 2000): string {
  if (text.length < SHORTEST_SECRET) return text;
  const head = text.slice(0, limit * 4);
  const bare = head.includes("<<")
    ? head.replace(
        /((?<!<)<<-?(?![ \t]*\d+[ \t]*\))[ \t]*\\?["']?([\w.-]+)[^\n]*\n)[\s\S]*?(?:^\t*\2$|(?![\s\S]))/gm,
        "$1[heredoc left out]\n$2",
      )
    : head;
  const masked = maskSecrets(bare);
  return masked.length > limit || head.length < text.length ? `${masked.slice(0, limit)}…` : masked;
}
