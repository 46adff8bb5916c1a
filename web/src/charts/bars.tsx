import { maxBy, sumBy } from "../core/format.ts";
import { createTooltipHandlers } from "./tooltip.tsx";

export interface Series {
  name: string;
  colour: string;
  /** One value per column. */
  values: number[];
}

export interface Column {
  label: string;
  title?: string;
  href?: string;
}

interface Props {
  columns: Column[];
  series: Series[];
  format: (value: number) => string;
  formatTick: (value: number) => string;
}

/** Returns a round tick step that divides `range` into at most five intervals. */
function computeTickStep(range: number): number {
  const power = 10 ** Math.floor(Math.log10(range / 5));
  return power * ([1, 2, 5].find((factor) => factor * power * 5 >= range) ?? 10);
}

/** Stacked bars. Negative values stack downwards. */
export function BarChart({ columns, series, format, formatTick }: Props) {
  const getValueAt = (item: Series, index: number) => item.values[index] ?? 0;
  const columnIndexes = columns.map((_, index) => index);
  const getStackHeight = (sign: number, index: number) =>
    sumBy(series, (item) => Math.max(0, sign * getValueAt(item, index)));
  const maxPositive = maxBy(columnIndexes, (index) => getStackHeight(1, index));
  const maxNegative = maxBy(columnIndexes, (index) => getStackHeight(-1, index));
  const tickStep = computeTickStep(maxPositive + maxNegative || 1);
  const negativeTickCount = Math.ceil(maxNegative / tickStep);
  const tickCount = Math.max(1, Math.ceil(maxPositive / tickStep) + negativeTickCount);
  const toPercentage = (value: number) => `${(100 * value) / (tickCount * tickStep)}%`;
  const labelInterval = Math.ceil(columns.length / (columns.some(({ label }) => label.length > 7) ? 6 : 10));

  const renderTooltip = (column: Column, index: number) => (
    <>
      <b>{column.title ?? column.label}</b>
      {series
        .filter((item) => getValueAt(item, index) !== 0)
        .map((item) => (
          <div key={item.name} class="tooltip-row">
            <i style={{ background: item.colour }} />
            <span>{item.name}</span>
            {format(getValueAt(item, index))}
          </div>
        ))}
      {series.length > 1 && (
        <div class="tooltip-row total">
          <span>Total</span>
          {format(sumBy(series, (item) => getValueAt(item, index)))}
        </div>
      )}
    </>
  );

  return (
    <div class="bars">
      {Array.from({ length: tickCount + 1 }, (_, tickIndex) => (
        <div key={tickIndex} class="gridline" style={{ bottom: toPercentage(tickIndex * tickStep) }}>
          <span>{formatTick((tickIndex - negativeTickCount) * tickStep)}</span>
        </div>
      ))}
      {columns.map((column, index) => (
        <a
          key={index}
          class="column"
          href={column.href}
          tabIndex={-1}
          {...createTooltipHandlers(() => renderTooltip(column, index))}
        >
          <span
            class="stack"
            style={{
              bottom: toPercentage(negativeTickCount * tickStep - getStackHeight(-1, index)),
              height: toPercentage(getStackHeight(1, index) + getStackHeight(-1, index)),
            }}
          >
            {series
              .filter((item) => getValueAt(item, index) !== 0)
              .sort((a, b) => Math.sign(getValueAt(a, index)) - Math.sign(getValueAt(b, index)))
              .map((item) => (
                <i
                  key={item.name}
                  style={{
                    background: item.colour,
                    flexGrow:
                      (1000 * Math.abs(getValueAt(item, index))) /
                      (getStackHeight(1, index) + getStackHeight(-1, index)),
                  }}
                />
              ))}
          </span>
          {index % labelInterval === 0 && (
            <span class={index % (2 * labelInterval) === 0 ? "tick" : "tick minor"}>{column.label}</span>
          )}
        </a>
      ))}
    </div>
  );
}
