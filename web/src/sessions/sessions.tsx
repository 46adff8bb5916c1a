import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import {
  formatCompact,
  formatCount,
  formatInteger,
  getDirectoryName,
  parseTimestamp,
  redactMarkers,
} from "../core/format.ts";
import {
  formatTotalCost,
  getSessionKey,
  type InterruptedSession,
  type Session,
  type SessionsReport,
  STOP_REASON_LABELS,
  type Usage,
} from "../core/records.ts";
import { useReport } from "../core/requests.ts";
import {
  buildSessionHref,
  buildUpdatedHref,
  getFilterParams,
  navigate,
  updateParams,
  useParams,
} from "../core/route.ts";
import { useKeyboardShortcuts } from "../core/shortcuts.ts";
import { Reader } from "../reader/reader.tsx";
import { RelativeTime, RuntimeLabel, ToggleButton } from "../ui/controls.tsx";
import { Filters, ParamSelect } from "../ui/filters.tsx";
import { Icon } from "../ui/icon.tsx";
import { EmptyState, ErrorMessage, Spinner } from "../ui/states.tsx";
import { useVirtualList, VirtualList } from "../ui/virtual.tsx";
import { buildTreeRows, getListKey, listSessionsWithSubAgents, type TreeRow } from "./tree.ts";

const DEFAULT_SESSION_LIMIT = 5000;
const NO_SESSIONS: Session[] = [];
const getRowKey = (treeRow: TreeRow) => treeRow.key;
const estimateRowHeight = () => 56;
const buildRowHref = (session: Session) =>
  buildSessionHref(session, { at: session.agent_id && `agent:${session.agent_id}` });

export function matchesFilter(session: Session, filterText: string): boolean {
  const text = [session.title, session.project, session.git_branch, session.session_id].join(" ").toLowerCase();
  return filterText
    .toLowerCase()
    .split(/\s+/)
    .every((word) => text.includes(word));
}

interface RowProps {
  treeRow: TreeRow;
  usage?: Usage;
  interruption?: InterruptedSession;
  isWorking: boolean;
  isCurrent: boolean;
  isExpanded: boolean;
  onToggle: () => void;
}

function SessionRow({
  treeRow: { session, isChild, childCount },
  usage,
  interruption,
  isWorking,
  isCurrent,
  isExpanded,
  onToggle,
}: RowProps) {
  return (
    <div class={isChild ? "session child" : "session"} aria-current={isCurrent}>
      {isChild && <Icon name="branch" />}
      <a class="entry" href={buildRowHref(session)}>
        <span class={session.title ? "title" : "title muted"}>
          {redactMarkers(session.title ?? session.agent_id ?? session.session_id)}
        </span>
        <span class="metadata">
          <RuntimeLabel name={session.runtime} />
          <span class="truncate" title={session.project ?? undefined}>
            {getDirectoryName(session.project)}
          </span>
          {session.git_branch && <span class="mono extra">{session.git_branch}</span>}
          <RelativeTime time={parseTimestamp(session.last_ts)} />
          {isWorking && <span class="badge success">working</span>}
          {interruption && (
            <span class="badge warn" title={STOP_REASON_LABELS[interruption.stopped_as]}>
              interrupted
            </span>
          )}
        </span>
      </a>
      {childCount > 0 && (
        <button
          type="button"
          class="button children"
          aria-expanded={isExpanded}
          title="Sub-agents and forks"
          onClick={onToggle}
        >
          <Icon name="chevron" />
          {childCount}
        </button>
      )}
      <span class="columns">
        <span>{formatInteger(session.user_msgs)}</span>
        <span>{formatInteger(session.tool_calls)}</span>
        <span>{formatCompact((session.tokens_in ?? 0) + (session.tokens_out ?? 0))}</span>
        <span>{usage && !session.agent_id ? formatTotalCost([usage]) : ""}</span>
      </span>
    </div>
  );
}

function SessionList({ report }: { report: SessionsReport }) {
  const { id, of, at, q = "", interrupted, sort, limit, branch, file } = useParams();
  const [expandOverrides, setExpandOverrides] = useState(new Map<string, boolean>());
  const [cursor, setCursor] = useState<string>();
  const agentSuffix = at?.startsWith("agent:") ? `/${at.slice("agent:".length)}` : "";
  const runtime = of ?? report.sessions.rows.find((session) => session.session_id === id)?.runtime ?? null;
  const openKey = id && getSessionKey({ runtime, session_id: id }) + agentSuffix;
  const costs = useMemo(() => new Map(report.costs.rows.map((row) => [getSessionKey(row), row])), [report]);
  const interruptions = useMemo(
    () => new Map(report.interrupted.rows.map((row) => [getSessionKey(row), row])),
    [report],
  );
  const workingKeys = useMemo(() => new Set(report.working.rows.map(getSessionKey)), [report]);
  const filteredSessions = useMemo(() => {
    const passesFilters = (session: Session) =>
      (!q || matchesFilter(session, q)) && (!interrupted || interruptions.has(getListKey(session)));
    const parents = new Set(report.sessions.rows.filter(passesFilters).map(getSessionKey));
    const matchingSessions = listSessionsWithSubAgents(report).filter(
      (session) => parents.has(getSessionKey(session)) || passesFilters(session),
    );
    const getSortValue = (session: Session) =>
      sort === "cost" ? (costs.get(getListKey(session))?.cost_usd ?? 0) : session.tool_calls;
    if (sort) matchingSessions.sort((a, b) => getSortValue(b) - getSortValue(a));
    return matchingSessions;
  }, [report, q, interrupted, sort, costs, interruptions]);
  const treeRows = useMemo(
    () =>
      buildTreeRows(
        filteredSessions,
        (key, childKeys) => expandOverrides.get(key) ?? (key === openKey || childKeys.includes(openKey ?? "")),
      ),
    [filteredSessions, expandOverrides, openKey],
  );
  const virtualList = useVirtualList(treeRows, getRowKey, estimateRowHeight);
  const selectedIndex = treeRows.findIndex(({ key }) => key === (openKey || cursor));

  // Scroll only when the selection changes, not when the list is refreshed.
  useLayoutEffect(() => {
    if (openKey) setCursor(openKey);
    if (selectedIndex >= 0) virtualList.list.scrollToIndex(selectedIndex, { align: "auto" });
  }, [openKey, cursor]);
  const createOpenHandler = (index: number) => () => {
    const session = treeRows[index]?.session;
    if (session) navigate(buildRowHref(session));
  };
  const createSelectHandler = (index: number) => () => setCursor(treeRows[index]?.key ?? cursor);
  useKeyboardShortcuts({
    "]": createOpenHandler(selectedIndex + 1),
    "[": createOpenHandler(selectedIndex - 1),
    ...(!id && {
      j: createSelectHandler(selectedIndex + 1),
      k: createSelectHandler(selectedIndex - 1),
      o: createOpenHandler(selectedIndex),
    }),
  });

  if (treeRows.length === 0) return <EmptyState isFiltered={!!(q || interrupted || branch || file)} />;
  const loadedCount = report.sessions.rows.length;
  return (
    <>
      <div class="list-head">
        <span>
          {formatCount(filteredSessions.filter((session) => !session.agent_id).length, "session")}
          {loadedCount === Number(limit ?? DEFAULT_SESSION_LIMIT) && (
            <a href={buildUpdatedHref({ limit: loadedCount * 4 })}>
              {" "}
              of the newest {formatInteger(loadedCount)}. Load more
            </a>
          )}
        </span>
        <span class="columns">
          <span>Prompts</span>
          <span>Tool calls</span>
          <span>Tokens</span>
          <span>Cost</span>
        </span>
      </div>
      <VirtualList of={virtualList} label="Sessions">
        {(treeRow, index) => {
          const isExpanded = !!treeRows[index + 1]?.isChild;
          const toggleRow = () => setExpandOverrides(new Map(expandOverrides).set(treeRow.key, !isExpanded));
          return (
            <SessionRow
              treeRow={treeRow}
              usage={costs.get(treeRow.key)}
              interruption={interruptions.get(treeRow.key)}
              isWorking={workingKeys.has(treeRow.key)}
              isCurrent={index === selectedIndex}
              isExpanded={isExpanded}
              onToggle={toggleRow}
            />
          );
        }}
      </VirtualList>
    </>
  );
}

export function Sessions() {
  const params = useParams();
  const { id, of, branch, file, limit } = params;
  const { data, error, isLoading } = useReport<SessionsReport>("sessions", {
    ...getFilterParams(),
    branch,
    file,
    limit,
  });
  return (
    <div class={id ? "sessions has-reader" : "sessions"}>
      <div class="list" aria-busy={isLoading}>
        <div class="page-head">
          {!id && <h1>Sessions</h1>}
          <input
            type="search"
            aria-label="Filter sessions"
            placeholder="Filter by title, project or branch"
            value={params.q ?? ""}
            onInput={(event) => updateParams({ q: event.currentTarget.value })}
          />
          <Filters projects={data?.projects.rows}>
            <ParamSelect
              name="sort"
              label="Order"
              options={[
                ["", "Newest"],
                ["cost", "Costliest"],
                ["calls", "Most calls"],
              ]}
            />
            <ToggleButton on={!!params.interrupted} onChange={(on) => updateParams({ interrupted: on ? 1 : null })}>
              Interrupted
            </ToggleButton>
            {(["branch", "file"] as const)
              .filter((name) => params[name])
              .map((name) => (
                <ToggleButton key={name} on onChange={() => updateParams({ [name]: null })}>
                  {name}: {params[name]} <Icon name="close" />
                </ToggleButton>
              ))}
          </Filters>
        </div>
        {error ? <ErrorMessage error={error} /> : data ? <SessionList report={data} /> : <Spinner />}
      </div>
      {id && <Reader key={`${of}/${id}`} id={id} runtime={of} sessions={data?.sessions.rows ?? NO_SESSIONS} />}
    </div>
  );
}
