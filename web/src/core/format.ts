const integerFormat = new Intl.NumberFormat("en-US");
const compactFormat = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const currencyFormat = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
const shortDateFormat = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const longDateFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const dateTimeFormat = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const timeFormat = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const formatInteger = (count: number) => integerFormat.format(count);
export const formatCompact = (count: number) => compactFormat.format(count);
export const formatCount = (count: number, noun: string) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatDollars(amount: number): string {
  if (amount > 0 && amount < 0.005) return "<$0.01";
  return amount >= 1000 ? `$${formatInteger(Math.round(amount))}` : currencyFormat.format(amount);
}

export function formatPercent(part: number, total: number): string {
  const percentage = total > 0 ? (100 * part) / total : 0;
  return `${percentage > 0 && percentage < 10 ? percentage.toFixed(1) : Math.round(percentage)}%`;
}

export function formatDuration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < MINUTE_MS) return `${(ms / 1000).toFixed(1)} s`;
  if (ms < HOUR_MS) return `${Math.floor(ms / MINUTE_MS)}m ${Math.floor((ms % MINUTE_MS) / 1000)}s`;
  if (ms < DAY_MS) return `${Math.floor(ms / HOUR_MS)}h ${Math.floor((ms % HOUR_MS) / MINUTE_MS)}m`;
  return `${Math.floor(ms / DAY_MS)}d ${Math.floor((ms % DAY_MS) / HOUR_MS)}h`;
}

/** Parses a UTC timestamp such as `2026-03-01 23:58:00.25` to epoch milliseconds. Returns 0 if absent or invalid. */
export const parseTimestamp = (ts: string | null) => (ts ? Date.parse(`${ts.replace(" ", "T")}Z`) || 0 : 0);
export const formatTime = (time: number) => (time ? timeFormat.format(time) : "");
export const formatDateTime = (time: number) => (time ? dateTimeFormat.format(time) : "");

export function formatRelativeTime(time: number): string {
  const age = Date.now() - time;
  if (!time) return "";
  if (Math.abs(age) < MINUTE_MS) return "just now";
  if (age < 0 || age >= 300 * DAY_MS) return longDateFormat.format(time);
  if (age < HOUR_MS) return `${Math.floor(age / MINUTE_MS)}m ago`;
  if (age < DAY_MS) return `${Math.floor(age / HOUR_MS)}h ago`;
  return age < 7 * DAY_MS ? `${Math.floor(age / DAY_MS)}d ago` : shortDateFormat.format(time);
}

// Days are strings such as `2026-03-01`, so that they are independent of the time zone.
export const addDays = (day: string, count: number) =>
  new Date(Date.parse(day) + count * DAY_MS).toISOString().slice(0, 10);
export const countDaysBetween = (first: string, last: string) => (Date.parse(last) - Date.parse(first)) / DAY_MS;
export const getToday = () =>
  new Date(Date.now() - new Date().getTimezoneOffset() * MINUTE_MS).toISOString().slice(0, 10);
export const getWeekStart = (day: string) => addDays(day, -((new Date(day).getUTCDay() + 6) % 7));
export const formatShortDate = (day: string) => shortDateFormat.format(new Date(`${day}T12:00`));
export const formatLongDate = (day: string) => longDateFormat.format(new Date(`${day}T12:00`));

export const getDirectoryName = (path: string | null) => path?.split(/[/\\]/).findLast(Boolean) ?? path ?? "no project";

export function sumBy<T>(rows: readonly T[], getValue: (row: T) => number | null): number {
  return rows.reduce((total, row) => total + (getValue(row) ?? 0), 0);
}

export function maxBy<T>(rows: readonly T[], getValue: (row: T) => number): number {
  return rows.reduce((max, row) => Math.max(max, getValue(row)), 0);
}

/** Replaces mask markers with bullets, including a truncated one. For titles, where a chip does not fit. */
export const redactMarkers = (text: string) => text.replace(/\[masked:[a-z\d:]*\]?/g, "••••••");
