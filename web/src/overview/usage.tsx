import { BarChart, type Column } from "../charts/bars.tsx";
import {
  addDays,
  countDaysBetween,
  formatCompact,
  formatDollars,
  formatLongDate,
  formatPercent,
  formatShortDate,
  getToday,
  getWeekStart,
  sumBy,
} from "../core/format.ts";
import type { Usage } from "../core/records.ts";
import type { ReportSection } from "../core/requests.ts";
import { buildHref, buildUpdatedHref, getFilterParams, updateParams, useParams } from "../core/route.ts";
import { getRuntimeColour } from "../core/runtimes.ts";
import { Card } from "../ui/card.tsx";
import { getPaletteColour, PALETTE_SIZE, resolveChoice, SegmentedControl } from "../ui/controls.tsx";
import { buildProjectLabels } from "../ui/filters.tsx";

export const GROUPINGS = [
  ["model", "Model"],
  ["project", "Project"],
  ["runtime", "Runtime"],
] as const;
const MEASURES = [
  ["cost", "Cost"],
  ["tokens", "Tokens"],
  ["output", "Output"],
] as const;
type Grouping = (typeof GROUPINGS)[number][0];

export type DailyUsage = Usage & { day: string | null } & Partial<Record<Grouping, string | null>>;

const MEASURE_ACCESSORS = {
  cost: (row: Usage) => row.cost_usd ?? 0,
  tokens: (row: Usage) => row.tokens_in + row.tokens_out,
  output: (row: Usage) => row.tokens_out,
};
const MAX_COLUMNS = 200;

/** Builds contiguous columns up to `lastDay`: one per day, or one per week for ranges of 100 days or more. */
function buildPeriods(firstDay: string, lastDay: string) {
  const periodDays = countDaysBetween(firstDay, lastDay) < 100 ? 1 : 7;
  const earliestDay = [firstDay, addDays(lastDay, -periodDays * MAX_COLUMNS)].sort()[1] ?? firstDay;
  const start = periodDays === 1 ? earliestDay : getWeekStart(earliestDay);
  const getColumnIndex = (day: string) => Math.floor(countDaysBetween(start, day) / periodDays);
  const columns = Array.from({ length: getColumnIndex(lastDay) + 1 }, (_, index): Column => {
    const since = addDays(start, index * periodDays);
    const link = buildHref("/sessions", { ...getFilterParams(), since, until: addDays(since, periodDays - 1) });
    return {
      label: formatShortDate(since),
      title: `${periodDays > 1 ? "Week of " : ""}${formatLongDate(since)}`,
      href: link,
    };
  });
  return { columns, getColumnIndex, unit: periodDays > 1 ? "week" : "day" };
}

export function UsageChart({ spend }: { spend: ReportSection<DailyUsage> }) {
  const params = useParams();
  const measure = resolveChoice(MEASURES, params.measure);
  const getAmount = MEASURE_ACCESSORS[measure];
  const format = measure === "cost" ? formatDollars : formatCompact;
  // Derive the grouping from the rows, which may be from the previous request.
  const by = GROUPINGS.find(([key]) => key in (spend.rows[0] ?? {}))?.[0] ?? "model";
  const days = spend.rows.flatMap((row) => row.day ?? []);
  const lastDay = days.at(-1) ?? getToday();
  // Extend the axis to at least 14 days, unless `since` is set: days excluded by the filter would appear as zero.
  const earliestDay = [days[0], params.since ? undefined : addDays(lastDay, -13)].sort()[0];
  const { columns, getColumnIndex, unit } = buildPeriods(earliestDay ?? lastDay, lastDay);

  const sortedGroups = [...Map.groupBy(spend.rows, (row) => row[by] ?? "")]
    .map(([key, rows]) => ({ key, rows, total: sumBy(rows, getAmount) }))
    .sort((a, b) => b.total - a.total);
  const overflowGroups = sortedGroups.length > PALETTE_SIZE ? sortedGroups.splice(PALETTE_SIZE - 1) : [];
  const names = buildProjectLabels(by === "project" ? sortedGroups.flatMap(({ key }) => key || []) : []);
  const buildSeries = (name: string, fill: string, rows: DailyUsage[], link?: string) => {
    const values = columns.map(() => 0);
    for (const row of rows) {
      const index = row.day ? getColumnIndex(row.day) : -1;
      if (index >= 0) values[index] = (values[index] ?? 0) + getAmount(row);
    }
    const isUnpriced = measure === "cost" && rows.every((row) => row.cost_usd === null && row.unpriced_tokens > 0);
    return { name, colour: fill, values, total: sumBy(rows, getAmount), link, isUnpriced };
  };
  const series = sortedGroups.map(({ key, rows }, index) =>
    buildSeries(
      names.get(key) ?? (key || `no ${by}`),
      by === "runtime" ? getRuntimeColour(key) : getPaletteColour(index),
      rows,
      by !== "model" && key ? buildUpdatedHref({ [by]: key }) : undefined,
    ),
  );
  if (overflowGroups.length > 0)
    series.push(
      buildSeries(
        `${overflowGroups.length} others`,
        getPaletteColour(-1),
        overflowGroups.flatMap(({ rows }) => rows),
      ),
    );
  const total = sumBy(spend.rows, getAmount);

  return (
    <Card
      class="wide"
      title={`${{ cost: "Cost", tokens: "Tokens", output: "Output tokens" }[measure]} by ${unit}`}
      sql={spend.sql}
      controls={
        <>
          <SegmentedControl
            label="Measure"
            value={measure}
            choices={MEASURES}
            onChange={(measure) => updateParams({ measure })}
          />
          <SegmentedControl
            label="Grouping"
            value={resolveChoice(GROUPINGS, params.by)}
            choices={GROUPINGS}
            onChange={(by) => updateParams({ by })}
          />
        </>
      }
    >
      {days.length === 0 ? (
        <p class="muted">These sessions recorded no token counts.</p>
      ) : (
        <div class="spending">
          <BarChart
            columns={columns}
            series={series}
            format={format}
            formatTick={(value) => (measure === "cost" ? "$" : "") + formatCompact(value)}
          />
          <div class="legend">
            {series.map((item) => (
              <a key={item.name} href={item.link} title={item.name}>
                <i style={{ background: item.colour }} />
                <span>{item.name}</span>
                <b>{item.isUnpriced ? "no price" : format(item.total)}</b>
                <small>{formatPercent(item.total, total)}</small>
              </a>
            ))}
          </div>
        </div>
      )}
    </Card>
  );
}
