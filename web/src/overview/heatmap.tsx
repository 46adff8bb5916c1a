import { createTooltipHandlers } from "../charts/tooltip.tsx";
import { addDays, countDaysBetween, formatCount, formatLongDate, getToday, getWeekStart } from "../core/format.ts";
import { buildHref, getFilterParams } from "../core/route.ts";

export interface DayActivity {
  day: string;
  events: number;
  prompts: number;
  tool_calls: number;
  sessions: number;
}

export interface HourActivity {
  weekday: number;
  hour: number;
  events: number;
}

const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MIN_WEEKS = 26;
const MAX_WEEKS = 53;
const monthFormat = new Intl.DateTimeFormat(undefined, { month: "short", timeZone: "UTC" });

/** Maps a count to a CSS class by quartile, so that one outlier does not compress the scale. */
function createShadeScale(counts: number[]): (count: number) => string {
  const sorted = [...new Set(counts)].filter((count) => count > 0).sort((a, b) => a - b);
  const thresholds = [0, 0.25, 0.5, 0.75].map((quantile) => sorted[Math.floor(sorted.length * quantile)] ?? Infinity);
  return (count) => `cell shade-${thresholds.filter((threshold) => count >= threshold).length}`;
}

const renderWeekdayLabels = () =>
  WEEKDAYS.map((name, row) => (
    <span key={name} class="row-label" style={{ gridArea: `${row + 2} / 1` }}>
      {row % 2 === 0 ? name : ""}
    </span>
  ));

export function CalendarHeatmap({ days, metric }: { days: DayActivity[]; metric: Exclude<keyof DayActivity, "day"> }) {
  const lastDay = days.at(-1)?.day ?? getToday();
  const dataWeekCount = countDaysBetween(getWeekStart(days[0]?.day ?? lastDay), getWeekStart(lastDay)) / 7 + 1;
  const weekCount = Math.min(MAX_WEEKS, Math.max(MIN_WEEKS, dataWeekCount));
  const firstDay = addDays(getWeekStart(lastDay), -7 * (weekCount - 1));
  const rowsByDay = new Map(days.map((row) => [row.day, row]));
  const getCellClass = createShadeScale(days.map((row) => row[metric]));
  const cells = Array.from({ length: countDaysBetween(firstDay, lastDay) + 1 }, (_, index) => {
    const day = addDays(firstDay, index);
    const row = rowsByDay.get(day);
    const column = Math.floor(index / 7) + 2;
    const summary = row
      ? `${formatCount(row.sessions, "session")}, ${formatCount(row.prompts, "prompt")}, ${formatCount(row.tool_calls, "tool call")}`
      : "No activity";
    return [
      index % 7 === 0 && day.slice(8) <= "07" && column < weekCount && (
        <span key={`month ${day}`} class="column-label" style={{ gridArea: `1 / ${column} / 2 / span 3` }}>
          {monthFormat.format(new Date(day))}
        </span>
      ),
      <a
        key={day}
        class={getCellClass(row?.[metric] ?? 0)}
        style={{ gridArea: `${(index % 7) + 2} / ${column}` }}
        href={row && buildHref("/sessions", { ...getFilterParams(), since: day, until: day })}
        aria-label={`${day}: ${summary}`}
        tabIndex={-1}
        {...createTooltipHandlers(() => [<b key="day">{formatLongDate(day)}</b>, summary])}
      />,
    ];
  });
  return (
    <div class="heatmap" style={{ "--columns": weekCount }}>
      {renderWeekdayLabels()}
      {cells.flat()}
    </div>
  );
}

export function HourHeatmap({ hours }: { hours: HourActivity[] }) {
  const counts = new Map(hours.map((row) => [(row.weekday - 1) * 24 + row.hour, row.events]));
  const getCellClass = createShadeScale([...counts.values()]);
  return (
    <div class="heatmap" style={{ "--columns": 24 }}>
      {renderWeekdayLabels()}
      {[0, 6, 12, 18].map((hour) => (
        <span key={`at ${hour}`} class="column-label" style={{ gridArea: `1 / ${hour + 2} / 2 / span 4` }}>
          {hour}:00
        </span>
      ))}
      {Array.from({ length: 7 * 24 }, (_, index) => {
        const [row, hour, events] = [Math.floor(index / 24), index % 24, counts.get(index) ?? 0];
        const tooltipHandlers = createTooltipHandlers(() => [
          <b key="hour">{`${WEEKDAYS[row]} ${hour}:00`}</b>,
          formatCount(events, "event"),
        ]);
        return (
          <span
            key={index}
            class={getCellClass(events)}
            style={{ gridArea: `${row + 2} / ${hour + 2}` }}
            {...tooltipHandlers}
          />
        );
      })}
    </div>
  );
}
