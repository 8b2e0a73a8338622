import { createHash, randomBytes } from "node:crypto";
import { type Engine, engineOfRequest, watchBrowsers } from "../state/browsers.ts";

const OPENER_CODE_MS = 2 * 60 * 1000;

interface Code {
  expires: number;
  /** The digest of the token that it was traded for. */
  spentOn?: string;
  onUse?(): void;
}

/**
 * Who may use the dashboard. An address ends up in a browser's history and argv, so it holds only a code, which the page
 * trades once for a token. Both live in memory alone, as digests, so that a look-up's timing says nothing about them.
 */
export class Access {
  readonly #codes = new Map<string, Code>();
  readonly #tokens = new Set<string>();
  readonly #engines = new Set<Engine>();
  readonly #isDriven: (engine: Engine) => boolean = watchBrowsers();
  #exposed = false;

  /** A code for the human's terminal, good until it is used. */
  printedCode(onUse: () => void): string {
    return this.#issue({ expires: Number.POSITIVE_INFINITY, onUse });
  }

  /** A code that `ps` can show. It soon expires, and if two parties present it before then, neither keeps access. */
  openerCode(): string {
    return this.#issue({ expires: Date.now() + OPENER_CODE_MS });
  }

  trade(given: string, userAgent?: string): string | undefined {
    const code = this.#codes.get(digest(given));
    if (!code || Date.now() > code.expires) return undefined;
    if (code.spentOn) {
      this.#tokens.delete(code.spentOn);
      return undefined;
    }
    this.#engines.add(engineOfRequest(userAgent));
    const token = secret();
    code.spentOn = digest(token);
    this.#tokens.add(code.spentOn);
    if (code.onUse) this.#codes.delete(digest(given));
    code.onUse?.();
    return token;
  }

  admits(token: string): boolean {
    return this.#tokens.has(digest(token));
  }

  /**
   * Whether the agent has driven a browser that signed in. It may then have left a script there, which can use that
   * tab's token and take the next address that is pasted, so from then on no token shows that the human is calling.
   */
  isExposed(): boolean {
    this.#exposed ||= [...this.#engines].some(this.#isDriven);
    return this.#exposed;
  }

  #issue(code: Code): string {
    const text = secret();
    this.#codes.set(digest(text), code);
    return text;
  }
}

function secret(): string {
  return randomBytes(16).toString("hex");
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex");
}
