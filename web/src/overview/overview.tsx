import {
  formatCompact,
  formatCount,
  formatDollars,
  formatInteger,
  formatPercent,
  getDirectoryName,
  maxBy,
  parseTimestamp,
  redactMarkers,
  sumBy,
} from "../core/format.ts";
import { getSessionKey, type InterruptedSession, type Project, STOP_REASON_LABELS } from "../core/records.ts";
import { type ReportSection, type RequestState, useReport } from "../core/requests.ts";
import { buildHref, buildSessionHref, getFilterParams, updateParams, useParams } from "../core/route.ts";
import { Card } from "../ui/card.tsx";
import { RelativeTime, RuntimeLabel, resolveChoice, SegmentedControl } from "../ui/controls.tsx";
import { Filters } from "../ui/filters.tsx";
import { EmptyState, ErrorMessage, Spinner } from "../ui/states.tsx";
import { CalendarHeatmap, type DayActivity, type HourActivity, HourHeatmap } from "./heatmap.tsx";
import { type DailyUsage, GROUPINGS, UsageChart } from "./usage.tsx";

interface OverviewReport {
  totals: ReportSection<{ runtime: string; events: number; sessions: number; user_msgs: number; tool_calls: number }>;
  days: ReportSection<DayActivity>;
  hours: ReportSection<HourActivity>;
  spend: ReportSection<DailyUsage>;
  interrupted: ReportSection<InterruptedSession>;
  projects: ReportSection<Project>;
}

interface ToolsReport {
  tools: ReportSection<{ tool_name: string; calls: number; answered: number; failures: number }>;
}

const ACTIVITIES = [
  ["prompts", "Prompts"],
  ["sessions", "Sessions"],
  ["tool_calls", "Calls"],
] as const;
const MAX_TOOLS = 10;

function SummaryTiles({ report: { totals, days, spend }, tools }: { report: OverviewReport; tools?: ToolsReport }) {
  // Hook decisions reuse their conversation's session id, so counting them would double-count sessions.
  const sessionCount = sumBy(totals.rows, (row) =>
    row.runtime === "hooks" && totals.rows.length > 1 ? 0 : row.sessions,
  );
  const promptCount = sumBy(totals.rows, (row) => row.user_msgs);
  const inputTokens = sumBy(spend.rows, (row) => row.tokens_in);
  const outputTokens = sumBy(spend.rows, (row) => row.tokens_out);
  const cost = sumBy(spend.rows, (row) => row.cost_usd ?? 0);
  const unpricedTokens = sumBy(spend.rows, (row) => row.unpriced_tokens);
  const toolRows = tools?.tools.rows;
  const tiles = [
    ["Sessions", formatInteger(sessionCount), `on ${formatCount(days.rows.length, "day")}`],
    ["Prompts", formatInteger(promptCount), `${formatCompact(promptCount / (sessionCount || 1))} a session`],
    [
      "Tool calls",
      formatInteger(sumBy(totals.rows, (row) => row.tool_calls)),
      toolRows
        ? `${formatPercent(
            sumBy(toolRows, (row) => row.failures),
            sumBy(toolRows, (row) => row.answered),
          )} failed`
        : "\u00a0",
    ],
    [
      "Tokens",
      formatCompact(inputTokens + outputTokens),
      `${formatPercent(
        sumBy(spend.rows, (row) => row.cache_read_tokens),
        inputTokens,
      )} of input cached`,
    ],
    [
      "Cost at API prices",
      formatDollars(cost),
      unpricedTokens > 0
        ? `without ${formatCompact(unpricedTokens)} unpriced tokens`
        : `${formatDollars(cost / (days.rows.length || 1))} an active day`,
    ],
  ];
  return (
    <dl class="tiles wide">
      {tiles.map(([name, value, context]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
          <dd class="context">{context}</dd>
        </div>
      ))}
    </dl>
  );
}

function TopToolsCard({ report: { data, error } }: { report: RequestState<ToolsReport> }) {
  const rows = data?.tools.rows.slice(0, MAX_TOOLS) ?? [];
  const maxCalls = maxBy(rows, (row) => row.calls);
  return (
    <Card title="Top tools" sql={data?.tools.sql}>
      {error ? <ErrorMessage error={error} /> : !data && <Spinner />}
      {data && rows.length === 0 && <p class="muted">No tool was called.</p>}
      {rows.length > 0 && (
        <table class="tools">
          <thead>
            <tr>
              <th colSpan={2}>Tool</th>
              <th class="number">Calls</th>
              <th class="number">Failed</th>
            </tr>
          </thead>
          <tbody>
            {rows.map((row) => (
              <tr key={row.tool_name} title={`${row.tool_name}: ${formatCount(row.failures, "failure")}`}>
                <td class="name">{row.tool_name}</td>
                <td class="meter">
                  <span style={{ width: `${(100 * row.calls) / maxCalls}%` }}>
                    <i style={{ width: `${(100 * row.failures) / row.calls}%` }} />
                  </span>
                </td>
                <td class="number">{formatInteger(row.calls)}</td>
                <td class={row.failures > 0 ? "number danger" : "number muted"}>
                  {formatPercent(row.failures, row.answered)}
                </td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Card>
  );
}

function InterruptedSessionsCard({ interrupted }: { interrupted: ReportSection<InterruptedSession> }) {
  const seeAllLink = (
    <a class="button plain" href={buildHref("/sessions", { ...getFilterParams(), interrupted: 1 })}>
      See all
    </a>
  );
  return (
    <Card title="Interrupted sessions" sql={interrupted.sql} controls={interrupted.rows.length > 0 && seeAllLink}>
      {interrupted.rows.length === 0 && <p class="muted">Every session ended with an answer.</p>}
      <div class="interrupted-list">
        {interrupted.rows.map((row) => (
          <a key={getSessionKey(row)} class="entry" href={buildSessionHref(row, { at: "end" })}>
            <span class="title">{redactMarkers(row.last_user_text ?? row.session_id)}</span>
            <span class="metadata">
              <RuntimeLabel name={row.runtime} />
              <span class="truncate">{getDirectoryName(row.project)}</span>
              <RelativeTime time={parseTimestamp(row.last_ts)} />
              <span class="badge warn">{STOP_REASON_LABELS[row.stopped_as]}</span>
            </span>
          </a>
        ))}
      </div>
    </Card>
  );
}

export function Overview() {
  const params = useParams();
  const { data, error, isLoading } = useReport<OverviewReport>("overview", {
    ...getFilterParams(),
    by: resolveChoice(GROUPINGS, params.by),
  });
  // The tools report is slower, so request it after the overview, to avoid delaying the first paint.
  const tools = useReport<ToolsReport>("tools", data ? getFilterParams() : null);
  const activity = resolveChoice(ACTIVITIES, params.activity);
  return (
    <div class="page" aria-busy={isLoading}>
      <div class="page-head">
        <h1>Overview</h1>
        <Filters projects={data?.projects.rows} />
      </div>
      {error ? <ErrorMessage error={error} /> : !data && <Spinner />}
      {data?.totals.rows.length === 0 && <EmptyState />}
      {data && data.totals.rows.length > 0 && (
        <div class="cards">
          <SummaryTiles report={data} tools={tools.data} />
          <UsageChart spend={data.spend} />
          <Card
            title="Activity"
            sql={data.days.sql}
            controls={
              <SegmentedControl
                label="Shade by"
                value={activity}
                choices={ACTIVITIES}
                onChange={(activity) => updateParams({ activity })}
              />
            }
          >
            <CalendarHeatmap days={data.days.rows} metric={activity} />
          </Card>
          <Card title="Hours of the week" sql={data.hours.sql}>
            <HourHeatmap hours={data.hours.rows} />
          </Card>
          <TopToolsCard report={tools} />
          <InterruptedSessionsCard interrupted={data.interrupted} />
        </div>
      )}
    </div>
  );
}
