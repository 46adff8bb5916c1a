import type { ComponentChildren } from "preact";
import { addDays, getDirectoryName, getToday } from "../core/format.ts";
import type { Project } from "../core/records.ts";
import { updateParams, useParams } from "../core/route.ts";
import { Icon } from "./icon.tsx";

type Option = readonly [value: string, label: string];

/** A dropdown bound to the URL parameter `name`. The first option represents an unset parameter. */
export function ParamSelect({ name, label, options }: { name: string; label: string; options: readonly Option[] }) {
  const value = useParams()[name] ?? "";
  const allOptions = options.some(([optionValue]) => optionValue === value) ? options : [...options, [value, value]];
  return (
    <select
      aria-label={label}
      class={value ? "is-set" : ""}
      value={value}
      onChange={(event) => updateParams({ [name]: event.currentTarget.value })}
    >
      {allOptions.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Maps each project path to its directory name, or to the full path if that name is not unique. */
export function buildProjectLabels(paths: Iterable<string>): Map<string, string> {
  const groups = Map.groupBy(new Set(paths), getDirectoryName);
  return new Map([...groups].flatMap(([name, group]) => group.map((path) => [path, group.length > 1 ? path : name])));
}

const PRESET_DAY_COUNTS = [1, 7, 30, 90, 365];

function PeriodSelect() {
  const { since, until } = useParams();
  const getStartDay = (days: number) => addDays(getToday(), 1 - days);
  if (until || (since && !PRESET_DAY_COUNTS.some((days) => getStartDay(days) === since))) {
    return (
      <span class="range">
        <input
          type="date"
          aria-label="From"
          value={since}
          onChange={(event) => updateParams({ since: event.currentTarget.value })}
        />
        to
        <input
          type="date"
          aria-label="To"
          value={until}
          onChange={(event) => updateParams({ until: event.currentTarget.value })}
        />
        <button
          type="button"
          class="button plain"
          aria-label="All time"
          onClick={() => updateParams({ since: "", until: "" })}
        >
          <Icon name="close" />
        </button>
      </span>
    );
  }
  const selectPeriod = (value: string) =>
    updateParams(value === "range" ? { since: since ?? getStartDay(30), until: getToday() } : { since: value });
  return (
    <select
      aria-label="Period"
      class={since ? "is-set" : ""}
      value={since ?? ""}
      onChange={(event) => selectPeriod(event.currentTarget.value)}
    >
      <option value="">All time</option>
      {PRESET_DAY_COUNTS.map((days) => (
        <option key={days} value={getStartDay(days)}>
          {days === 1 ? "Today" : `Last ${days} days`}
        </option>
      ))}
      <option value="range">Choose dates…</option>
    </select>
  );
}

export function Filters({ projects = [], children }: { projects?: Project[]; children?: ComponentChildren }) {
  const runtimes = [...new Set(projects.map((row) => row.runtime))].sort();
  const names = buildProjectLabels(projects.flatMap((row) => row.project || []));
  return (
    <div class="filters">
      <PeriodSelect />
      <ParamSelect name="project" label="Project" options={[["", "All projects"], ...names]} />
      <ParamSelect
        name="runtime"
        label="Runtime"
        options={[["", "All runtimes"], ...runtimes.map((runtime): Option => [runtime, runtime])]}
      />
      {children}
    </div>
  );
}
