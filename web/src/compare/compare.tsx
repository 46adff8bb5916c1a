import { diffWordsWithSpace } from "diff";
import { memo } from "preact/compat";
import { useMemo, useState } from "preact/hooks";
import { formatCount, formatInteger } from "../core/format.ts";
import { useApiRequest } from "../core/requests.ts";
import { updateParams, useParams } from "../core/route.ts";
import { useKeyboardShortcuts } from "../core/shortcuts.ts";
import { useSessionCatalog } from "../sessions/catalog.ts";
import { AnnotatedText, type StyleSpan } from "../text/annotated.tsx";
import { TruncatedText } from "../text/code.tsx";
import { resolveChoice, SegmentedControl } from "../ui/controls.tsx";
import { ErrorMessage, Spinner } from "../ui/states.tsx";
import { useVirtualList, VirtualList } from "../ui/virtual.tsx";
import { SessionPicker } from "./picker.tsx";

/** A step of a canonical transcript. */
type Entry = Record<string, unknown> & { type: string };

interface Pair {
  change: "same" | "changed" | "removed" | "added";
  a: Entry | null;
  b: Entry | null;
}

interface Comparison extends Record<Pair["change"], number> {
  equal: boolean;
  rows: Pair[];
}

/** If `collapsedCount` is set, the row is a placeholder for that many equal pairs. */
type DiffRow = { index: number; pair: Pair; collapsedCount?: number };

const SCOPES = [
  ["", "Everything"],
  ["1", "Calls and outcomes"],
] as const;
const CONTEXT_ROW_COUNT = 2;
const getRowKey = (diffRow: DiffRow) => (diffRow.collapsedCount ? -1 - diffRow.index : diffRow.index);
const estimateRowHeight = (diffRow: DiffRow) => (diffRow.collapsedCount ? 34 : 70);

const formatValue = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
const formatFields = (fields: object) =>
  Object.entries(fields).map(([name, value]) => `${name}: ${formatValue(value)}`);

function formatEntry({ type, tool, kind, outcome, model, text, arguments: callArguments, ...otherFields }: Entry) {
  const body = [
    text,
    ...(typeof callArguments === "object" && callArguments ? formatFields(callArguments) : [callArguments]),
    ...formatFields(otherFields),
  ];
  return {
    heading: [type.replace("_", " "), tool, kind, outcome, model].filter(Boolean).join(" · "),
    body: body.filter(Boolean).join("\n"),
  };
}

/** Returns spans that highlight the words of `text` that are not in `otherText`. */
function computeWordDiff(text: string, otherText: string | undefined): StyleSpan[] {
  if (otherText === undefined || text === otherText) return [];
  let end = 0;
  return (diffWordsWithSpace(text, otherText, { maxEditLength: 60 }) ?? [])
    .filter((change) => !change.added)
    .map((change) => {
      end += change.value.length;
      return { end, className: change.removed ? "word-diff" : "" };
    });
}

function PairSide({ side, pair }: { side: "a" | "b"; pair: Pair }) {
  const [entry, otherEntry] = side === "a" ? [pair.a, pair.b] : [pair.b, pair.a];
  if (!entry) return <div class="placeholder" />;
  const content = formatEntry(entry);
  const otherContent = otherEntry && formatEntry(otherEntry);
  const spans = computeWordDiff(content.body, otherContent?.body);
  return (
    <div class={side}>
      <b>
        <AnnotatedText text={content.heading} spans={computeWordDiff(content.heading, otherContent?.heading)} />
      </b>
      <TruncatedText text={content.body} lines={pair.change === "same" ? 4 : 14}>
        {(visibleText) => (
          <pre>
            <AnnotatedText text={visibleText} spans={spans} />
          </pre>
        )}
      </TruncatedText>
    </div>
  );
}

const PairView = memo(({ pair }: { pair: Pair }) => (
  <div class={`pair ${pair.change}`}>
    <PairSide side="a" pair={pair} />
    <PairSide side="b" pair={pair} />
  </div>
));

function buildDiffRows(rows: Pair[], expandedIndexes: Set<number>): DiffRow[] {
  const diffRows: DiffRow[] = [];
  let isExpanding = false;
  rows.forEach((pair, index) => {
    const isNearChange = rows
      .slice(Math.max(0, index - CONTEXT_ROW_COUNT), index + CONTEXT_ROW_COUNT + 1)
      .some((row) => row.change !== "same");
    isExpanding = !isNearChange && (isExpanding || expandedIndexes.has(index));
    const lastRow = diffRows.at(-1);
    if (isNearChange || isExpanding) diffRows.push({ index, pair });
    else if (lastRow?.collapsedCount) lastRow.collapsedCount++;
    else diffRows.push({ index, pair, collapsedCount: 1 });
  });
  return diffRows;
}

function ComparisonView({ comparison }: { comparison: Comparison }) {
  const { rows, equal } = comparison;
  const [expandedIndexes, setExpandedIndexes] = useState(new Set<number>(equal ? [0] : []));
  const diffRows = useMemo(() => buildDiffRows(rows, expandedIndexes), [rows, expandedIndexes]);
  const virtualList = useVirtualList(diffRows, getRowKey, estimateRowHeight);
  const startsDifference = (diffRow: DiffRow, index: number) =>
    diffRow.pair.change !== "same" && (diffRows[index - 1]?.pair.change ?? "same") === "same";
  const scrollToRow = (index: number) => index >= 0 && virtualList.list.scrollToIndex(index, { align: "start" });
  const firstVisibleIndex = virtualList.list.range?.startIndex ?? 0;
  useKeyboardShortcuts({
    n: () =>
      scrollToRow(
        diffRows.findIndex((diffRow, index) => index > firstVisibleIndex && startsDifference(diffRow, index)),
      ),
    p: () =>
      scrollToRow(
        diffRows.findLastIndex((diffRow, index) => index < firstVisibleIndex && startsDifference(diffRow, index)),
      ),
  });
  return (
    <>
      <p class="comparison-summary" role="status">
        <b class={equal ? "success" : "danger"}>
          {equal
            ? "What was recorded is equal"
            : `They diverge at step ${formatInteger(rows.findIndex((row) => row.change !== "same") + 1)}`}
        </b>
        <span>{formatInteger(comparison.same)} the same</span>
        {!equal && <span>{formatInteger(comparison.changed)} changed</span>}
        {!equal && <span>{formatInteger(comparison.removed)} only in A</span>}
        {!equal && <span>{formatInteger(comparison.added)} only in B</span>}
      </p>
      <VirtualList of={virtualList} label="Steps">
        {({ index, pair, collapsedCount }) =>
          collapsedCount ? (
            <button
              type="button"
              class="show-more"
              onClick={() => setExpandedIndexes(new Set(expandedIndexes).add(index))}
            >
              Show {formatCount(collapsedCount, "equal step")}
            </button>
          ) : (
            <PairView pair={pair} />
          )
        }
      </VirtualList>
    </>
  );
}

export function Compare() {
  const { a, b, a_of, b_of, actions } = useParams();
  const { sessions } = useSessionCatalog();
  const { data, error, isLoading } = useApiRequest<Comparison>(
    "compare",
    a && b ? { a, b, a_of, b_of, actions } : null,
  );
  return (
    <div class="compare">
      <div class="page-head">
        <h1>Compare two runs</h1>
        <SegmentedControl
          label="What to compare"
          value={resolveChoice(SCOPES, actions)}
          choices={SCOPES}
          onChange={(actions) => updateParams({ actions })}
        />
      </div>
      {!(a && b) && (
        <p class="lead">
          Choose two sessions to see where they part ways. Times, ids and the working directory do not count as
          differences.
        </p>
      )}
      <div class="pickers">
        <SessionPicker side="a" sessions={sessions} />
        <SessionPicker side="b" sessions={sessions} />
      </div>
      {isLoading ? <Spinner /> : error ? <ErrorMessage error={error} /> : data && <ComparisonView comparison={data} />}
    </div>
  );
}
