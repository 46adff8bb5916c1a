import { useEffect, useState } from "preact/hooks";
import { buildUpdatedHref } from "../core/route.ts";
import { Icon } from "../ui/icon.tsx";
import { ErrorMessage, Spinner } from "../ui/states.tsx";
import { EXAMPLES } from "./examples.ts";
import { runSql } from "./result.tsx";

type Column = [view: string, name: string, type: string];

// The views documented in docs/sql.md. All other views are internal.
const VIEWS = [
  "events",
  "sessions",
  "interrupted_sessions",
  "working_sessions",
  "tool_calls",
  "files_touched",
  "usage",
  "prices",
  "tools_daily",
  "tokens_daily",
  "masked_secrets",
  "hook_decisions",
  "blocks_by_hook",
  "labels",
];
const COLUMNS_SQL = VIEWS.map((view) => `SELECT '${view}', column_name, column_type FROM (DESCRIBE ${view})`).join(
  " UNION ALL ",
);

let cachedColumns: Column[] | undefined;

export function SchemaSidebar({ onInsert }: { onInsert: (text: string) => void }) {
  const [columns, setColumns] = useState(cachedColumns);
  const [error, setError] = useState<Error>();
  useEffect(() => {
    if (cachedColumns) return;
    runSql(COLUMNS_SQL).then(({ rows }) => {
      cachedColumns = rows as Column[];
      setColumns(cachedColumns);
    }, setError);
  }, []);
  return (
    <aside class="schema" aria-label="Schema">
      <h3>Examples</h3>
      {Object.entries(EXAMPLES).map(([name, sql]) => (
        <a key={name} class="jump-link" href={buildUpdatedHref({ sql, measure: null })}>
          {name}
        </a>
      ))}
      <h3>Views</h3>
      {error && <ErrorMessage error={error} />}
      {VIEWS.map((view) => (
        <details key={view}>
          <summary class="mono">
            <Icon name="chevron" />
            {view}
          </summary>
          {!columns && !error && <Spinner />}
          {columns
            ?.filter(([viewName]) => viewName === view)
            .map(([, name, type]) => (
              <button key={name} type="button" class="mono" title={type} onClick={() => onInsert(name)}>
                {name}
                <small>{type.toLowerCase()}</small>
              </button>
            ))}
        </details>
      ))}
    </aside>
  );
}
