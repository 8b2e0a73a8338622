import type { Config } from "../state/config-schema.ts";
import type { ErrorCode } from "../state/errors.ts";
import type { Grant, Mode, Rule } from "../state/policy.ts";
import type { View } from "../view/view.ts";

/** All that the gate knows. The pipeline gathers it for each call. */
export interface Facts {
  mode: Mode;
  /** The user's rules are `config.rules`. */
  config: Config;
  /** Those of the config, `app_whitelist` too, and those that last until this server exits. Paths are absolute. */
  grants: Grant[];
  view: View;
  /** The user's login environment, secrets included. */
  login: Record<string, string>;
  /** Why commands cannot be sandboxed here, with the fix. It is only probed for calls that run something. */
  sandboxFault: string | undefined;
  /**
   * Why undo could not bring back what is now at this real path or under it. Undefined where it could.
   * `among` narrows that to some of the paths from there. `granting` are folders to count as covered.
   */
  whyUncovered(real: string, among?: (relative: string) => boolean, granting?: string[]): Promise<string | undefined>;
}

/** One thing that the human must agree to. */
export interface Ask {
  /** A full sentence for the prompt. It must be the same each time that the same action is judged. */
  reason: string;
  /** A yes grants this until the server exits; *always* saves it. */
  grant?: Grant;
  /** *Always* saves this. An ask with neither a grant nor a rule can only be answered once. */
  rule?: Rule;
}

/** How a command must be run for the judgement to hold. */
export interface RunPlan {
  /**
   * `sandbox` is the usual case. `git-config` is the sandbox with the repository's config writable.
   * `inspect` and `git-remote` run on the host, the second with the user's credentials and without hooks.
   * `host` is unconfined: `full_auto`, an approved `sandbox: false`, or no working sandbox.
   */
  place: "sandbox" | "git-config" | "inspect" | "git-remote" | "host";
  /** The line only reads: its folders are read-only, and it needs no snapshot. */
  readOnly: boolean;
  /** Granted folders that do not exist, and that the line is about to make. */
  newFolders?: string[];
  /** Shown in the reply. */
  note?: string;
}

/** A refusal wins over asks; with neither, the effect is allowed. */
export interface Judgement {
  refusal?: { code: ErrorCode; message: string };
  asks: Ask[];
  /** For a `run` effect. */
  plan?: RunPlan;
  /** Gives the further asks that take a walk through the files, during which other calls are answered. */
  asksAfterWalk?(): Promise<Ask[]>;
}
