import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Choice } from "../../../gate/approvals/store.ts";
import type { Status } from "../../api/status.ts";
import { MAX_TYPED_CHARACTERS } from "../../limits.ts";
import { call } from "../client.ts";
import { Diff } from "../diff.tsx";
import { useClock, useQuery } from "../live.ts";
import { act, focusView } from "../notice.tsx";
import { Empty, Heading, Pending, type ViewProps } from "../parts.tsx";
import { SteadyButton } from "../steady-button.tsx";
import { duration, Line, Sentence, Text } from "../text.tsx";

const outcomes: Record<Choice, string> = {
  deny: "Denied.",
  once: "Allowed.",
  always: "Allowed, and saved under Rules.",
};

export function Approvals({ status }: ViewProps): JSX.Element {
  return (
    <div class="column">
      <Heading title="Approvals" about="None of this happens until you say so." />
      {status.pending.map((id) => (
        <Request key={id} id={id} status={status} />
      ))}
      {status.pending.length === 0 && (
        <Empty icon="approvals" title="Nothing waits for you">
          When an agent needs more than your rules allow, its request appears here, and this tab's title counts it.
        </Empty>
      )}
    </div>
  );
}

function Request({ id, status: { exposed, program } }: { id: string; status: Status }): JSX.Element {
  const { data: request, failure } = useQuery("approval", { id });
  const [reason, setReason] = useState("");
  const action = useMemo(() => request && <Action detail={request.detail} />, [request]);
  if (!request) return <Pending failure={failure} />;

  const choices = request.choices.filter(({ choice }) => !exposed || choice === "deny");
  const answer = (choice: Choice): Promise<void> =>
    act(async () => {
      focusView();
      await call("answer", { id, choice, reason: (choice === "deny" && reason.trim()) || undefined });
      return outcomes[choice];
    });

  return (
    <article class="card request" aria-label={`Request ${id}`}>
      <header>
        <h2>
          <Line text={request.client} /> asks for your approval
        </h2>
        <span class="facts">
          <code>{id}</code>
          <Expiry at={request.expiresAt} />
        </span>
      </header>
      <Sentences kind="reasons" texts={request.reasons} />
      {action}
      <Sentences kind="consequences" texts={request.consequences} />
      {exposed && (
        <p>
          To allow it, use the prompt or run <code class="whole">{`${program} approve ${id}`}</code>
        </p>
      )}
      <footer>
        <input
          aria-label="Reason for denying"
          placeholder="If you deny, tell the agent why (optional)"
          maxLength={MAX_TYPED_CHARACTERS}
          value={reason}
          onInput={(event) => setReason(event.currentTarget.value)}
        />
        {choices.map(({ choice, label }) => (
          <SteadyButton key={choice} class={choice === "once" ? "primary" : undefined} onPress={() => answer(choice)}>
            {label}
          </SteadyButton>
        ))}
      </footer>
    </article>
  );
}

function Sentences({ kind, texts }: { kind: string; texts: string[] }): JSX.Element {
  return (
    <ul class={kind}>
      {texts.map((text) => (
        <li key={text}>
          <Sentence text={text} />
        </li>
      ))}
    </ul>
  );
}

/** Nothing is folded, cut or scrolled out of sight, and the buttons come after it. */
function Action({ detail }: { detail: string }): JSX.Element {
  // The later lines of an argument are indented, so none of them can start the diff.
  const diffAt = detail.search(/\n(--- |@@ -)/);
  return (
    <div class="action">
      <pre>
        <Text text={diffAt < 0 ? detail : detail.slice(0, diffAt)} />
      </pre>
      {diffAt >= 0 && <Diff text={detail.slice(diffAt + 1)} />}
    </div>
  );
}

function Expiry({ at }: { at: number }): JSX.Element {
  return <span>expires in {duration(at - useClock(1000))}</span>;
}
