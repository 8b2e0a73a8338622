import { type Handler, handle } from "../../broker/method.ts";
import type { App } from "../../state/apps.ts";
import { HandrailError } from "../../state/errors.ts";
import type { Queue } from "../queue.ts";
import { MacApps } from "./apps.ts";
import { type Cocoa, loadCocoa } from "./cocoa.ts";
import { findMacApp, openMacSettings, probeMacAutomation, runMacScript } from "./methods.ts";
import { probeAutomation } from "./permissions.ts";
import { runScript } from "./script.ts";
import { MACOS, type MacSystem, runOrThrow } from "./system.ts";

const PRIVACY_PAGE = "x-apple.systempreferences:com.apple.preference.security";
const ANCHORS = {
  accessibility: "Privacy_Accessibility",
  screen_recording: "Privacy_ScreenCapture",
  automation: "Privacy_Automation",
};

/** The broker's requests that only macOS has. */
export function macosHandlers(queue: Queue, { libraries, programs }: MacSystem = MACOS): Handler[] {
  let loading: Promise<Cocoa> | undefined;
  const cocoa = (): Promise<Cocoa> => {
    loading ??= loadCocoa(libraries);
    return loading;
  };
  const findApp = async (idOrName: string): Promise<App> => {
    const app = await new MacApps(await cocoa(), programs.open).find(idOrName);
    if (app) return app;
    throw new HandrailError(
      "TARGET_UNRESOLVED",
      `No app ${JSON.stringify(idOrName)} is installed. Check the id or name.`,
    );
  };
  return [
    handle(findMacApp, findApp),
    handle(probeMacAutomation, async (idOrName) => probeAutomation(await cocoa(), await findApp(idOrName))),
    handle(runMacScript, (script, request) => {
      const deadline = performance.now() + script.timeoutMs;
      return queue.run(request, true, async () => {
        const timeoutMs = deadline - performance.now();
        if (timeoutMs <= 0)
          throw new HandrailError("TIMEOUT", "The desktop was busy, and the script did not run. Try again.");
        return runScript(await cocoa(), programs.osascript, { ...script, timeoutMs }, request.signal);
      });
    }),
    handle(openMacSettings, (section, request) =>
      queue.run(request, true, async () => {
        await runOrThrow(programs.open, [`${PRIVACY_PAGE}?${ANCHORS[section]}`], { signal: request.signal });
      }),
    ),
  ];
}
