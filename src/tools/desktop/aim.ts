import { type Aim, actMethod, aimMethod, callDesktop, type Intent, type Outcome } from "../../desktop/methods.ts";
import { type DesktopEffect, judgeDesktop } from "../../gate/desktop.ts";
import type { App } from "../../state/apps.ts";
import { HandrailError } from "../../state/errors.ts";
import type { Call, Scope } from "../define.ts";

const AIMS_KEPT = 64;

export interface Aimed extends Aim {
  act(call: Call): Promise<Outcome>;
}

/** Aims of calls that may be waiting for the human, whose answer moves the focus. */
const aims = new Map<string, Aim>();
let lastApp: App | undefined;

/** Asks the broker who would get this. After a prompt, that is still whoever would have got it before. */
export async function takeAim(scope: Scope, intent: Intent): Promise<Aimed> {
  const key = JSON.stringify(intent);
  const earlier = scope.replanned ? aims.get(key) : undefined;
  const aim = earlier ?? (await callDesktop(aimMethod, intent, scope.signal));
  aims.set(key, aim);
  for (const [oldest] of aims) if (aims.size > AIMS_KEPT) aims.delete(oldest);
  let acts = 0;
  return {
    ...aim,
    act: (call) => {
      aims.delete(key);
      // A snapshot that waits acts again and again, and must not take the focus each time.
      return actOn(call, intent, aim, acts++ === 0 ? earlier?.front : undefined);
    },
  };
}

/**
 * A click mostly goes to the same app as the action before it, and guessing so saves a trip to the broker. The gate
 * judges the guess, and the broker sends nothing if it is wrong. The true app then goes through the gate in its turn.
 */
export function guessAim(
  scope: Scope,
  intent: Intent,
  effectOn: (app: App | null) => DesktopEffect,
): Aimed | undefined {
  const app = lastApp;
  if (intent.target.launch_if_needed) return undefined;
  if (!app || scope.replanned || !["click", "move", "scroll"].includes(intent.action.type)) return undefined;
  // The human is never asked about a guess.
  if (judgeDesktop(effectOn(app), scope).asks.length > 0) return undefined;
  return {
    apps: [app],
    act: (call) =>
      actOn(call, intent, { apps: [app] }).catch(async (error: unknown) => {
        if (!(error instanceof HandrailError) || error.code !== "TARGET_NOT_FRONTMOST") throw error;
        const { apps, front } = await takeAim(call, intent);
        for (const each of apps) await call.authorize(effectOn(each));
        return actOn(call, intent, { apps }, front);
      }),
  };
}

async function actOn(
  call: Call,
  { target, action }: Intent,
  { apps, sources }: Aim,
  refocus?: number,
): Promise<Outcome> {
  const outcome = await callDesktop(
    actMethod,
    { target, action, judged: apps.map((app) => app?.id ?? null), sources, refocus },
    call.signal,
  );
  lastApp = outcome.window?.app;
  return outcome;
}
