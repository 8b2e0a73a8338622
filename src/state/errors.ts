export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "NOT_FOUND"
  | "ALREADY_EXISTS"
  | "NOT_A_FILE"
  | "NOT_A_FOLDER"
  | "BINARY_FILE"
  | "ENCODING"
  | "NO_MATCH"
  | "AMBIGUOUS"
  | "TOO_LARGE"
  | "LIMIT_REACHED"
  | "PERMISSION_DENIED"
  | "DISK_FULL"
  | "IO_ERROR"
  | "TIMEOUT"
  | "CANCELLED"
  | "UNSUPPORTED"
  | "CONFIG_INVALID"
  | "STATE_UNUSABLE"
  | "FORBIDDEN"
  | "APPROVAL_PENDING"
  | "OUTCOME_UNKNOWN"
  | "DENIED"
  | "STOPPED"
  | "CONFLICT"
  | "SNAPSHOT_FAILED"
  | "SANDBOX_UNAVAILABLE"
  | "TERMINAL_UNAVAILABLE"
  | "BROKER_UNAVAILABLE"
  | "DISPLAY_MISSING"
  | "ACCESSIBILITY_MISSING"
  | "SCREEN_RECORDING_MISSING"
  | "AUTOMATION_NOT_ALLOWED"
  | "TARGET_UNRESOLVED"
  | "TARGET_NOT_FRONTMOST"
  | "STALE_REF"
  | "EXEC_FAILED"
  | "INTERNAL";

/** A failure that the agent or the human can act on. Its message says what happened, then what to do next. */
export class HandrailError extends Error {
  readonly code: ErrorCode;
  /** Shown after the message but kept out of the audit log, since it may quote a file or a screen. */
  readonly detail: string | undefined;

  constructor(code: ErrorCode, message: string, detail?: string) {
    super(message);
    this.code = code;
    this.detail = detail;
  }
}

const systemFailures: Record<string, [code: ErrorCode, cause: string, next: string]> = {
  ENOENT: ["NOT_FOUND", "No such file or folder", "Check the path."],
  EEXIST: ["ALREADY_EXISTS", "Something already exists", "Choose another path."],
  EISDIR: ["NOT_A_FILE", "A folder stands where a file is needed", "Check the path."],
  ENOTDIR: ["NOT_A_FOLDER", "A file stands where a folder is needed", "Check the path."],
  EACCES: ["PERMISSION_DENIED", "The system denied access", "Check the owner and mode."],
  EPERM: ["PERMISSION_DENIED", "The system did not permit this", "Check the owner and mode."],
  EROFS: ["PERMISSION_DENIED", "The file system is read-only", "Use a writable place."],
  ENOSPC: ["DISK_FULL", "The disk is full", "Free some space, then try again."],
  EDQUOT: ["DISK_FULL", "The disk quota is used up", "Free some space, then try again."],
  ELOOP: ["INVALID_ARGUMENT", "Symbolic links form a loop", "Check the path."],
  ENAMETOOLONG: ["INVALID_ARGUMENT", "The name is too long", "Use a shorter one."],
  E2BIG: ["TOO_LARGE", "The command or its environment is too long for the system", "Put it in a script file."],
};

/** The `ENOENT`-style code of a system error. */
export function errno(error: unknown): string | undefined {
  if (error instanceof HandrailError || !(error instanceof Object) || !("code" in error)) return undefined;
  return typeof error.code === "string" ? error.code : undefined;
}

/** Names any thrown value. Pass `path` where the system's own would be an internal one. */
export function toHandrailError(error: unknown, path?: string): HandrailError {
  if (error instanceof HandrailError) return error;
  const code = errno(error);
  const known = code === undefined ? undefined : systemFailures[code];
  if (known) {
    const where = path ?? (error instanceof Object && "path" in error ? String(error.path) : undefined);
    return new HandrailError(known[0], `${known[1]}${where ? `: ${where}` : ""}. ${known[2]}`);
  }
  const message = error instanceof Error ? error.message : String(error);
  return code?.match(/^E[A-Z0-9]+$/) || (error instanceof Error && "syscall" in error)
    ? new HandrailError("IO_ERROR", `${message}.`)
    : new HandrailError("INTERNAL", `${message}. This is a fault in Handrail; please report it.`);
}

/** For one of Handrail's own files, as a power cut can leave it. */
export function damagedFile(path: string): HandrailError {
  return new HandrailError("STATE_UNUSABLE", `${path} is damaged. Ask the user to delete it.`);
}

export function describeError(error: unknown): string {
  const { code, message, detail } = toHandrailError(error);
  return detail ? `${code}: ${message}\n${detail}` : `${code}: ${message}`;
}

/** Runs `action`, giving undefined where it fails with one of the listed system codes. */
export function ignoring<T>(codes: readonly string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codes.includes(errno(error) ?? "")) return undefined;
    throw error;
  }
}
