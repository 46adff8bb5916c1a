import { BarChart } from "../charts/bars.tsx";
import { postJson } from "../core/api.ts";
import { formatCompact } from "../core/format.ts";
import { buildHref } from "../core/route.ts";
import { AnnotatedText } from "../text/annotated.tsx";
import { getPaletteColour, PALETTE_SIZE } from "../ui/controls.tsx";
import { Notice } from "../ui/states.tsx";

export interface QueryResult {
  columns: string[];
  rows: unknown[][];
  /** Whether the result was truncated at the server's row limit. */
  cut: boolean;
}

export async function runSql(sql: string): Promise<QueryResult> {
  const response = await postJson<Omit<QueryResult, "columns"> & { columns: { name: string }[] }>("sql", { sql });
  return { ...response, columns: response.columns.map((column) => column.name) };
}

const MAX_CELL_LENGTH = 400;
const MAX_BARS = 200;

const formatCell = (value: unknown) =>
  typeof value === "object" && value !== null ? JSON.stringify(value) : String(value ?? "");

function findNumericColumns({ columns, rows }: QueryResult): number[] {
  const isNumeric = (index: number) =>
    rows.some((row) => row[index] !== null) &&
    rows.every((row) => row[index] === null || typeof row[index] === "number");
  return columns.map((_, index) => index).filter(isNumeric);
}

/** Prefixes strings that look like formulas with an apostrophe, to prevent CSV injection. */
export function toCsv({ columns, rows }: QueryResult): string {
  const encodeCell = (value: unknown) =>
    typeof value === "number"
      ? value
      : `"${formatCell(value)
          .replace(/^\s*[=+@-]/, "'$&")
          .replaceAll('"', '""')}"`;
  return [columns, ...rows].map((row) => `${row.map(encodeCell).join()}\r\n`).join("");
}

function Cell({ name, value }: { name?: string; value: unknown }) {
  if (value === null) return <span class="muted">null</span>;
  const text = formatCell(value);
  if (name?.endsWith("session_id")) return <a href={buildHref("/sessions", { id: text })}>{text}</a>;
  return <AnnotatedText text={text.length > MAX_CELL_LENGTH ? `${text.slice(0, MAX_CELL_LENGTH)}…` : text} />;
}

export function ResultTable({ result }: { result: QueryResult }) {
  const numericIndexes = findNumericColumns(result);
  const getCellClass = (index: number) => (numericIndexes.includes(index) ? "number" : undefined);
  return (
    <div class="scrollable">
      <table class="grid mono">
        <thead>
          <tr>
            {result.columns.map((name, index) => (
              <th key={index} class={getCellClass(index)}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {result.rows.map((row, rowIndex) => (
            <tr key={rowIndex}>
              {row.map((value, index) => (
                <td key={index} class={getCellClass(index)}>
                  <Cell name={result.columns[index]} value={value} />
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** The first column provides the bar labels. If the second column is not numeric, it provides the series names. */
export function ResultChart({
  result,
  measure,
  onMeasure,
}: {
  result: QueryResult;
  measure?: string;
  onMeasure: (name: string) => void;
}) {
  const numericIndexes = findNumericColumns(result).filter((index) => index > 0);
  const valueColumnIndex = numericIndexes.find((index) => result.columns[index] === measure) ?? numericIndexes[0];
  if (valueColumnIndex === undefined) {
    return (
      <Notice title="Nothing to chart">
        A chart needs a first column to name its bars, and a later one of numbers.
      </Notice>
    );
  }
  const labels = [...new Set(result.rows.map((row) => formatCell(row[0])))];
  const indexByLabel = new Map(labels.slice(0, MAX_BARS).map((label, index) => [label, index]));
  const groups = Map.groupBy(result.rows, (row) =>
    numericIndexes.includes(1) ? (result.columns[valueColumnIndex] ?? "") : formatCell(row[1]),
  );
  const series = [...groups].map(([name, rows], index) => {
    const values: number[] = [];
    for (const row of rows) {
      const barIndex = indexByLabel.get(formatCell(row[0]));
      if (barIndex !== undefined) values[barIndex] = (values[barIndex] ?? 0) + Number(row[valueColumnIndex]);
    }
    return { name, colour: getPaletteColour(index), values };
  });
  return (
    <div class="chart">
      <div class="filters">
        <select
          aria-label="Column to chart"
          value={result.columns[valueColumnIndex]}
          onChange={(event) => onMeasure(event.currentTarget.value)}
        >
          {numericIndexes.map((index) => (
            <option key={index}>{result.columns[index]}</option>
          ))}
        </select>
        {series.length > 1 &&
          series.slice(0, PALETTE_SIZE).map((item) => (
            <span key={item.name} class="runtime" style={{ "--dot": item.colour }}>
              {item.name}
            </span>
          ))}
        {labels.length > MAX_BARS && <span class="muted">The first {MAX_BARS} bars</span>}
      </div>
      <BarChart
        columns={[...indexByLabel.keys()].map((label) => ({ label }))}
        series={series}
        format={(value) => value.toLocaleString("en-US")}
        formatTick={formatCompact}
      />
    </div>
  );
}
