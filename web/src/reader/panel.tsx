import { useEffect, useState } from "preact/hooks";
import {
  formatCompact,
  formatCount,
  formatDuration,
  formatInteger,
  maxBy,
  parseTimestamp,
  redactMarkers,
  sumBy,
} from "../core/format.ts";
import { formatTotalCost, type Session, type Usage } from "../core/records.ts";
import { type ReportSection, useReport } from "../core/requests.ts";
import { buildSessionHref, buildUpdatedHref } from "../core/route.ts";
import { type Store, useStore } from "../core/store.ts";
import { getCallDuration, hasFailed, type SessionSummary, type Step } from "./conversation.ts";
import { Labels } from "./labels.tsx";

const MAX_TOOLS = 6;
const PROMPT_PAGE_SIZE = 50;
const buildStepHref = (step: Step) => buildUpdatedHref({ at: step.key, mark: null });

function SessionStatistics({ summary, steps }: { summary: SessionSummary; steps: Step[] }) {
  const { session_id: id, runtime } = summary;
  const usageRows = useReport<{ models: ReportSection<Usage> }>("cost", { id, runtime }, id).data?.models.rows;
  const calls = steps.filter((step) => step.type === "tool_call" && !step.inherited);
  const failedCalls = calls.filter(hasFailed);

  return (
    <dl class="statistics">
      <div>
        <dt>Cost</dt>
        <dd title="At API prices, of the tokens that have one">{usageRows ? formatTotalCost(usageRows) : "…"}</dd>
      </div>
      <div>
        <dt>Length</dt>
        <dd>{formatDuration(parseTimestamp(summary.last_ts) - parseTimestamp(summary.first_ts))}</dd>
      </div>
      <div>
        <dt>Tokens in / out</dt>
        <dd>
          {usageRows
            ? `${formatCompact(sumBy(usageRows, (row) => row.tokens_in))} / ${formatCompact(sumBy(usageRows, (row) => row.tokens_out))}`
            : "…"}
        </dd>
      </div>
      <div>
        <dt>Tool calls</dt>
        <dd>
          {formatInteger(calls.length)}{" "}
          {failedCalls[0] && (
            <a class="danger" href={buildStepHref(failedCalls[0])}>
              {formatInteger(failedCalls.length)} failed
            </a>
          )}
        </dd>
      </div>
    </dl>
  );
}

function ToolTimes({ steps }: { steps: Step[] }) {
  const getDuration = (step: Step) => getCallDuration(step) ?? 0;
  const tools = [
    ...Map.groupBy(
      steps.filter((step) => step.type === "tool_call"),
      (step) => step.name,
    ),
  ]
    .map(([name, calls]) => ({
      name,
      calls,
      time: sumBy(calls, getDuration),
      slowest: calls.reduce((a, b) => (getDuration(b) > getDuration(a) ? b : a)),
    }))
    .sort((a, b) => b.time - a.time)
    .slice(0, MAX_TOOLS);
  const maxTime = maxBy(tools, (tool) => tool.time) || 1;
  if (tools.length === 0) return null;
  return (
    <section>
      <h3>Time in tools</h3>
      {tools.map(({ name, calls, time, slowest }) => (
        <a
          key={name}
          class="tool-time"
          href={buildStepHref(slowest)}
          title={`Go to the slowest call, of ${formatDuration(getDuration(slowest))}`}
        >
          <i style={{ width: `${(100 * time) / maxTime}%` }} />
          <span class="truncate">{name}</span>
          <small>×{formatInteger(calls.length)}</small>
          <b>{formatDuration(time)}</b>
        </a>
      ))}
    </section>
  );
}

function SubAgents({ steps, childSessions }: { steps: Step[]; childSessions: Session[] }) {
  const threads = [
    ...Map.groupBy(
      steps.filter((step) => step.agent),
      (step) => step.agent,
    ),
  ];
  if (threads.length + childSessions.length === 0) return null;
  return (
    <section>
      <h3>{childSessions.length > 0 ? "Sub-agents and forks" : "Sub-agents"}</h3>
      {threads.map(([agent, thread]) => (
        <a key={agent} class="jump-link" href={thread[0] && buildStepHref(thread[0])}>
          <span>{thread.find((step) => step.preview)?.preview ?? agent}</span>
        </a>
      ))}
      {childSessions.map((child) => (
        <a key={child.session_id} class="jump-link" href={buildSessionHref(child)}>
          <span>{child.title ?? child.session_id}</span>
        </a>
      ))}
    </section>
  );
}

function Prompts({ prompts, activePromptKey }: { prompts: Step[]; activePromptKey: Store<number> }) {
  const activeKey = useStore(activePromptKey);
  const [showsAll, setShowsAll] = useState(false);
  if (prompts.length === 0) return null;
  const activeIndex = prompts.findIndex((step) => step.key === activeKey);
  const startIndex = showsAll ? 0 : Math.max(0, Math.floor(activeIndex / PROMPT_PAGE_SIZE) * PROMPT_PAGE_SIZE);
  return (
    <section>
      <h3>{formatCount(prompts.length, "prompt")}</h3>
      {(showsAll ? prompts : prompts.slice(startIndex, startIndex + PROMPT_PAGE_SIZE)).map((step, index) => (
        <a key={step.key} class="jump-link" href={buildStepHref(step)} aria-current={step.key === activeKey}>
          <small>{startIndex + index + 1}</small>
          <span>{redactMarkers(step.preview)}</span>
        </a>
      ))}
      {!showsAll && prompts.length > PROMPT_PAGE_SIZE && (
        <button type="button" class="show-more" onClick={() => setShowsAll(true)}>
          Show all
        </button>
      )}
    </section>
  );
}

export function DetailsPanel(props: {
  summary: SessionSummary;
  steps: Step[];
  childSessions: Session[];
  activePromptKey: Store<number>;
}) {
  const { summary, steps, childSessions, activePromptKey } = props;
  // Defer until the transcript is painted, because the panel runs two DuckDB queries and iterates over all steps.
  const [isPainted, setPainted] = useState(false);
  useEffect(() => setPainted(true), []);
  if (!isPainted) return <aside class="panel" />;
  return (
    <aside class="panel" aria-label="Details">
      <SessionStatistics summary={summary} steps={steps} />
      <Labels session_id={summary.session_id} runtime={summary.runtime} />
      <ToolTimes steps={steps} />
      <SubAgents steps={steps} childSessions={childSessions} />
      <Prompts prompts={steps.filter((step) => step.type === "user")} activePromptKey={activePromptKey} />
    </aside>
  );
}
