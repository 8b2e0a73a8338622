import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Status } from "../api/status.ts";
import { call, type Failure } from "./client.ts";
import { Icon, type IconName } from "./icon.tsx";
import { useStatus, useWindowEvent } from "./live.ts";
import { act, focusView, Notices } from "./notice.tsx";
import { Empty, type ViewProps } from "./parts.tsx";
import { Home, Line, Time } from "./text.tsx";
import { Approvals } from "./views/approvals.tsx";
import { Changes } from "./views/changes.tsx";
import { Jobs } from "./views/jobs.tsx";
import { Rules } from "./views/rules.tsx";
import { Timeline } from "./views/timeline.tsx";

interface View {
  name: IconName;
  label: string;
  Body(props: ViewProps): JSX.Element;
  counts?: "pending" | "running";
}

const views: [View, ...View[]] = [
  { name: "approvals", label: "Approvals", Body: Approvals, counts: "pending" },
  { name: "jobs", label: "Jobs", Body: Jobs, counts: "running" },
  { name: "timeline", label: "Timeline", Body: Timeline },
  { name: "changes", label: "Changes", Body: Changes },
  { name: "rules", label: "Rules", Body: Rules },
];

export function App(): JSX.Element {
  const { data: status, failure } = useStatus();
  const [hash, setHash] = useState(location.hash);
  const [, name, chosen] = hash.split("/");
  const view = views.find((view) => view.name === name) ?? views[0];
  const signedOut = failure?.code === "SIGNED_OUT";

  useWindowEvent("hashchange", () => setHash(location.hash));
  useWindowEvent("keydown", followShortcut);
  useEffect(() => scrollTo(0, 0), [view]);
  useEffect(() => {
    const waiting = status?.pending.length ? `${status.pending.length} waiting` : undefined;
    const note = failure ? "not connected" : (waiting ?? (status?.stopped && "stopped"));
    // The desktop tools know this window by the start of its title.
    document.title = `Handrail dashboard${note ? ` (${note})` : ""}`;
  }, [status, failure]);

  if (signedOut) return <SignedOut />;
  return (
    <Home.Provider value={status?.home ?? ""}>
      <aside class="side">
        <div class="brand">
          <img src="/icon.svg" alt="" />
          <strong>Handrail</strong>
          <span class={`link ${failure ? "bad" : "good"}`}>{failure ? "Offline" : status && "Live"}</span>
        </div>
        <button type="button" class={status?.stopped ? "stop latched" : "stop"} onClick={stop}>
          <Icon name="stop" />
          {status?.stopped ? "Stopped" : "Stop the agent"}
        </button>
        <nav aria-label="Views">
          {views.map(({ name, label, counts }, index) => (
            <a
              key={name}
              href={`#/${name}`}
              aria-current={name === view.name && "page"}
              aria-keyshortcuts={`${index + 1}`}
            >
              <Icon name={name} />
              {label}
              {counts && status?.[counts].length ? (
                <span class={`count ${counts}`}>{status[counts].length}</span>
              ) : null}
            </a>
          ))}
        </nav>
        <p class="keys">
          <kbd>1</kbd>–<kbd>5</kbd> views <kbd>/</kbd> search
        </p>
      </aside>
      <div class="page">
        {failure ? <Lost failure={failure} program={status?.program} /> : status && <Stopped status={status} />}
        {!failure && status?.exposed && <Exposed program={status.program} />}
        <main tabIndex={-1} inert={failure !== undefined}>
          {status && <view.Body status={status} chosen={chosen} />}
        </main>
      </div>
      <Notices />
    </Home.Provider>
  );
}

function stop(): Promise<void> {
  return act(async () => {
    await call("stop", {});
    return "Stopped.";
  });
}

/** No key answers a request or changes anything. */
function followShortcut(event: KeyboardEvent): void {
  const typing = event.target instanceof HTMLInputElement && !["checkbox", "radio"].includes(event.target.type);
  if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const name = event.key === "/" ? "timeline" : views[Number(event.key) - 1]?.name;
  if (!name) return;
  event.preventDefault();
  location.hash = `#/${name}`;
  focusView();
  if (event.key === "/") focusSearch();
}

function focusSearch(): void {
  const search = document.getElementById("search");
  if (search) search.focus();
  else if (location.hash === "#/timeline") requestAnimationFrame(focusSearch);
}

function Stopped({ status: { stopped, running, program } }: { status: Status }): JSX.Element | null {
  if (!stopped) return null;
  return (
    <div class="banner bad" role="alert">
      <strong>
        Stopped by <Line text={stopped.by} /> at <Time at={stopped.at} />. Every action is refused.
      </strong>
      <p>
        To go on, have the agent ask you to resume, or run <code class="whole">{program} resume</code>
      </p>
      {running.length > 0 && <a href="#/jobs">Background jobs are still running. See or kill them.</a>}
    </div>
  );
}

function Exposed({ program }: { program: string }): JSX.Element {
  return (
    <div class="banner warn" role="alert">
      <strong>The agent has driven this browser, so nothing can be allowed or undone here.</strong>
      <p>
        To get that back, run <code class="whole">{program} dashboard --no-open</code> and use a browser of another
        family: Chrome's, Firefox's or Safari's.
      </p>
    </div>
  );
}

function Lost({ failure, program = "handrail" }: { failure: Failure; program?: string }): JSX.Element {
  return (
    <div class="banner warn" role="alert">
      <strong>Not connected. What you see may be out of date.</strong>
      <p>
        <Line text={failure.message} /> Agents do not depend on this page. Run{" "}
        <code class="whole">{program} dashboard</code> for a new one, or <code class="whole">{program} stop</code> to
        stop them.
      </p>
    </div>
  );
}

function SignedOut(): JSX.Element {
  return (
    <main class="alone">
      <Empty icon="lock" title="This tab is not signed in">
        Each address works once. Open the latest one that <code>handrail dashboard</code> printed in your terminal.
      </Empty>
    </main>
  );
}
