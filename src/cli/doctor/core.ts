import { randomUUID } from "node:crypto";
import { existsSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connectOrStart } from "../../broker/start.ts";
import { findDialogProgram } from "../../gate/approvals/dialog-programs.ts";
import { ruleBook } from "../../gate/commands/rules.ts";
import { stopLatch } from "../../gate/stop.ts";
import { assertAuditable, auditFiles } from "../../state/audit.ts";
import { loadConfig } from "../../state/config.ts";
import { displayEnvironment } from "../../state/display.ts";
import type { Check } from "../../state/doctor-check.ts";
import { configFile, ensureSocketFolder, ensureStateFolder, expandHome, stateFolder } from "../../state/folders.ts";
import { isSupportedNode, oldestNode } from "../../state/install.ts";
import { handrailCommand } from "../../state/programs.ts";
import { removeFile } from "../../state/remove.ts";
import { formatBytes, shellQuote } from "../../state/text.ts";

const LOW_DISK_BYTES = 500 * 1024 * 1024;

type Finding = Omit<Check, "name">;

/** What no other part reports on. One that throws is broken, and its error says what to do. */
export const coreChecks: Record<string, () => Finding | Promise<Finding>> = {
  node,
  config,
  "state folder": state,
  "audit log": auditLog,
  broker,
  "approval dialog": dialog,
  "stop latch": latch,
};

function node(): Finding {
  const found = process.versions.node;
  return isSupportedNode(found)
    ? { status: "ok", detail: `${found} at ${process.execPath}` }
    : {
        status: "broken",
        detail: `${found} is too old.`,
        fix: `Install Node ${oldestNode} or later, then run setup again.`,
      };
}

function config(): Finding {
  const { default_mode, default_cwd, workspaces, rules } = loadConfig();
  ruleBook(default_mode, { rules });
  const gone = [...workspaces, default_cwd ?? []].flat().find((path) => !existsSync(expandHome(path)));
  if (gone) {
    return { status: "limited", detail: `There is no folder at ${gone}.`, fix: `Correct that path in ${configFile}.` };
  }
  if (default_mode === "full_auto") {
    const fix = `Set "default_mode" to "restricted" in ${configFile}.`;
    return { status: "limited", detail: "The mode is full_auto, so commands are not confined.", fix };
  }
  const source = existsSync(configFile) ? configFile : `Defaults, since there is no ${configFile}`;
  return { status: "ok", detail: `${source}; the mode is ${default_mode}.` };
}

function state(): Finding {
  const probe = join(ensureStateFolder(), `doctor-${randomUUID()}`);
  try {
    writeFileSync(probe, "probe");
  } finally {
    removeFile(probe);
  }
  ensureSocketFolder();
  if (statSync(stateFolder).mode & 0o077) {
    return {
      status: "broken",
      detail: `Other users can open ${stateFolder}.`,
      fix: `chmod 700 ${shellQuote(stateFolder)}`,
    };
  }
  const { bavail, bsize } = statfsSync(stateFolder);
  const detail = `${stateFolder}, with ${formatBytes(bavail * bsize)} free.`;
  return bavail * bsize < LOW_DISK_BYTES
    ? { status: "limited", detail, fix: `Free some space for logs and undo, as with: ${handrailCommand("purge")}` }
    : { status: "ok", detail };
}

function auditLog(): Finding {
  if (!loadConfig().audit_enabled) {
    return { status: "limited", detail: "Calls are not logged.", fix: `Set "audit_enabled" to true in ${configFile}.` };
  }
  assertAuditable(loadConfig());
  return { status: "ok", detail: String(auditFiles[0]) };
}

async function broker(): Promise<Finding> {
  (await connectOrStart()).destroy();
  return { status: "ok", detail: "The helper process is running." };
}

function dialog(): Finding {
  const program = findDialogProgram();
  if (program) return { status: "ok", detail: `Shown by ${program.path}.` };
  const detail = "so a client with no prompt of its own cannot ask you.";
  return displayEnvironment()
    ? { status: "limited", detail: `There is no program to show it, ${detail}`, fix: "Install zenity or kdialog." }
    : {
        status: "limited",
        detail: `There is no display, ${detail}`,
        fix: `Answer with: ${handrailCommand("pending")}`,
      };
}

function latch(): Finding {
  const stop = stopLatch();
  return stop
    ? { status: "broken", detail: `Stopped by ${stop.by} at ${stop.at}.`, fix: handrailCommand("resume") }
    : { status: "ok", detail: "Not set." };
}
