import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { ApiError } from "../core/api.ts";
import { formatDateTime, getDirectoryName, parseTimestamp } from "../core/format.ts";
import type { Session } from "../core/records.ts";
import { useApiRequest } from "../core/requests.ts";
import {
  buildHref,
  buildSessionHref,
  buildUpdatedHref,
  getNavigationCount,
  navigate,
  updateParams,
  useParams,
} from "../core/route.ts";
import { useKeyboardShortcuts } from "../core/shortcuts.ts";
import { Store, useStore } from "../core/store.ts";
import { AnnotatedText } from "../text/annotated.tsx";
import { CopyButton, RuntimeLabel, resolveChoice, SegmentedControl } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { ErrorMessage, Notice, Spinner } from "../ui/states.tsx";
import { Conversation, type SessionSummary } from "./conversation.ts";
import { ExportMenu } from "./export.tsx";
import { DetailsPanel } from "./panel.tsx";
import { Transcript } from "./transcript.tsx";

const VIEWS = [
  ["folded", "Folded"],
  ["open", "Unfolded"],
  ["messages", "Messages"],
] as const;
const buildListHref = () => buildUpdatedHref({ id: null, of: null, at: null, mark: null });

function Heading({ summary }: { summary: SessionSummary }) {
  const { runtime, session_id, title, project, git_branch, parent_session_id } = summary;
  useLayoutEffect(() => {
    document.title = `${title ?? session_id} · Transcript Lake`;
  });
  return (
    <div class="heading">
      <h1 title={title ?? undefined}>
        <AnnotatedText text={title ?? session_id} />
      </h1>
      <div class="metadata">
        <RuntimeLabel name={runtime} />
        {project && (
          <a href={buildHref("/sessions", { project })} title={project}>
            {getDirectoryName(project)}
          </a>
        )}
        {git_branch && (
          <a class="mono" href={buildHref("/sessions", { project, branch: git_branch })}>
            {git_branch}
          </a>
        )}
        <span>{formatDateTime(parseTimestamp(summary.first_ts))}</span>
        <span class="truncate">{summary.models.join(", ")}</span>
        {parent_session_id && (
          <a class="badge" href={buildSessionHref({ runtime, session_id: parent_session_id })}>
            {summary.is_sub_agent ? "sub-agent" : "fork"}: open its parent
          </a>
        )}
      </div>
    </div>
  );
}

export function Reader({ id, runtime, sessions }: { id: string; runtime?: string; sessions: Session[] }) {
  const params = useParams();
  const [conversation] = useState(() => new Conversation(id, runtime));
  const [activePromptKey] = useState(() => new Store(0));
  const [isPanelToggled, setPanelToggled] = useState(false);
  useLayoutEffect(() => conversation.subscribe(), [conversation]);
  const { summary, steps, error } = useStore(conversation.state);
  // `navigationCount` makes a link to the current URL scroll to its target again.
  const navigationCount = getNavigationCount();
  const eventId = params.at?.match(/^event:(.+)/)?.[1];
  const { data: eventKey } = useApiRequest<number>("key", eventId ? { event: eventId } : null);
  const at = eventKey?.toString() ?? params.at;
  const target = useMemo(() => ({ at, searchTerm: params.mark, navigationCount }), [at, params.mark, navigationCount]);
  // In a narrow viewport the panel covers the transcript, so close it on navigation.
  useLayoutEffect(() => {
    if (matchMedia("(width < 860px)").matches) setPanelToggled(false);
  }, [navigationCount]);
  const view = resolveChoice(VIEWS, params.view);
  useKeyboardShortcuts({
    Escape: () => navigate(buildListHref()),
    f: () => updateParams({ view: view === "messages" ? null : "messages" }),
  });

  if (error instanceof ApiError && error.status === 404) {
    return (
      <Notice title="No such session">
        <p>
          The lake has no session <code>{id}</code>.
        </p>
        <a class="button" href={buildListHref()}>
          All sessions
        </a>
      </Notice>
    );
  }
  if (!summary) return <div class="page">{error ? <ErrorMessage error={error} /> : <Spinner />}</div>;
  const childSessions = sessions.filter(
    (session) => session.parent_session_id === summary.session_id && session.runtime === summary.runtime,
  );
  return (
    <div class={isPanelToggled ? "reader panel-toggled" : "reader"}>
      <header>
        <a class="button plain" href={buildListHref()} aria-label="All sessions" title="All sessions (Esc)">
          <Icon name="back" />
        </a>
        <Heading summary={summary} />
        <div class="toolbar">
          <SegmentedControl
            label="Tool calls"
            value={view}
            choices={VIEWS}
            onChange={(view) => updateParams({ view })}
          />
          {summary.resume && <CopyButton text={summary.resume} label="Resume" icon="terminal" />}
          <a class="button" href={buildHref("/compare", { a: summary.session_id, a_of: summary.runtime })}>
            <Icon name="compare" />
            Compare
          </a>
          <ExportMenu session_id={summary.session_id} runtime={summary.runtime} />
          <button type="button" class="button" onClick={() => setPanelToggled(!isPanelToggled)}>
            <Icon name="panel" />
            Details
          </button>
        </div>
      </header>
      {steps.length === 0 ? (
        <Notice title="Nothing was said in this session" />
      ) : (
        <Transcript
          conversation={conversation}
          allSteps={steps}
          view={view}
          runtime={summary.runtime}
          project={summary.project}
          target={target}
          activePromptKey={activePromptKey}
        />
      )}
      <DetailsPanel summary={summary} steps={steps} childSessions={childSessions} activePromptKey={activePromptKey} />
    </div>
  );
}
