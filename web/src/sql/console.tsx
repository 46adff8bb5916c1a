import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { downloadBlob } from "../core/api.ts";
import { formatCount, formatDuration } from "../core/format.ts";
import type { RequestState } from "../core/requests.ts";
import { buildUpdatedHref, getNavigationCount, navigate, updateParams, useParams } from "../core/route.ts";
import { HighlightedCode } from "../text/code.tsx";
import { resolveChoice, SegmentedControl } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { ErrorMessage, Notice } from "../ui/states.tsx";
import { type QueryResult, ResultChart, ResultTable, runSql, toCsv } from "./result.tsx";
import { SchemaSidebar } from "./schema.tsx";

const DISPLAY_MODES = [
  ["table", "Table"],
  ["chart", "Chart"],
] as const;

export function SqlConsole() {
  const { sql, form: modeParam, measure } = useParams();
  const [editorText, setEditorText] = useState(sql ?? "FROM sessions\nORDER BY last_ts DESC\nLIMIT 50");
  const [{ data, error, isLoading }, setRequestState] = useState<RequestState<QueryResult & { ms: number }>>({
    isLoading: false,
  });
  const editor = useRef<HTMLTextAreaElement>(null);
  const displayMode = resolveChoice(DISPLAY_MODES, modeParam);

  // The navigation count is a dependency so that submitting the same query runs it again.
  useLayoutEffect(() => {
    if (!sql) return;
    let isActive = true;
    const startTime = performance.now();
    setEditorText(sql);
    setRequestState((previous) => ({ data: previous.data, isLoading: true }));
    runSql(sql).then(
      (result) =>
        isActive && setRequestState({ data: { ...result, ms: performance.now() - startTime }, isLoading: false }),
      (error) => isActive && setRequestState({ error, isLoading: false }),
    );
    return () => {
      isActive = false;
    };
  }, [sql, getNavigationCount()]);

  const runQuery = () => navigate(buildUpdatedHref({ sql: editorText }));
  const insertText = (text: string) => {
    const textarea = editor.current;
    textarea?.setRangeText(text, textarea.selectionStart, textarea.selectionEnd, "end");
    textarea?.focus();
    setEditorText(textarea?.value ?? editorText);
  };
  const table = useMemo(() => data && <ResultTable result={data} />, [data]);
  return (
    <div class="console">
      <SchemaSidebar onInsert={insertText} />
      <div class="query-pane" aria-busy={isLoading}>
        <div class="editor">
          <div>
            <pre aria-hidden="true" inert>
              <HighlightedCode text={`${editorText}\n`} language="sql" />
            </pre>
            <textarea
              ref={editor}
              aria-label="SQL"
              spellcheck={false}
              autocapitalize="off"
              value={editorText}
              onInput={(event) => setEditorText(event.currentTarget.value)}
              onKeyDown={(event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && runQuery()}
            />
          </div>
        </div>
        <div class="toolbar">
          <button type="button" class="button primary" onClick={runQuery}>
            <Icon name="play" />
            Run
          </button>
          <span class="muted status" role="status">
            {isLoading
              ? "Running…"
              : data
                ? `${data.cut ? "The first " : ""}${formatCount(data.rows.length, "row")} in ${formatDuration(data.ms)}`
                : "Ctrl-Enter runs it"}
          </span>
          {data && (
            <SegmentedControl
              label="Show as"
              value={displayMode}
              choices={DISPLAY_MODES}
              onChange={(displayMode) => updateParams({ form: displayMode })}
            />
          )}
          {data && (
            <button
              type="button"
              class="button"
              onClick={() => downloadBlob(new Blob(["\ufeff", toCsv(data)]), "query.csv")}
            >
              <Icon name="download" />
              CSV
            </button>
          )}
        </div>
        {error && <ErrorMessage error={error} />}
        {!data && !error && !isLoading && (
          <Notice title="Ask the lake anything">
            DuckDB’s SQL, over the views listed here. A query can only read them.
          </Notice>
        )}
        {data?.rows.length === 0 && <Notice title="No rows" />}
        {data &&
          data.rows.length > 0 &&
          (displayMode === "table" ? (
            table
          ) : (
            <ResultChart result={data} measure={measure} onMeasure={(measure) => updateParams({ measure })} />
          ))}
      </div>
    </div>
  );
}
