import type { ComponentChildren } from "preact";
import { lakePath } from "../core/live.ts";
import { getCurrentPath, getFilterParams } from "../core/route.ts";
import { useStore } from "../core/store.ts";

export function Notice({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="notice">
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function ErrorMessage({ error }: { error: Error }) {
  return (
    <pre class="error-message" role="alert">
      {error.message}
    </pre>
  );
}

export function Spinner() {
  return <div class="spinner" role="status" aria-label="Loading" />;
}

/** Shown when a screen has no rows, because the filters match nothing or the lake is empty. */
export function EmptyState({ isFiltered }: { isFiltered?: boolean }) {
  const lake = useStore(lakePath);
  if (isFiltered || Object.values(getFilterParams()).some(Boolean)) {
    return (
      <Notice title="Nothing matches these filters">
        <a class="button" href={getCurrentPath()}>
          Clear the filters
        </a>
      </Notice>
    );
  }
  return (
    <Notice title="The lake is empty">
      <p>
        Nothing is stored in <code>{lake}</code> yet. Read the history that your agents already have, then keep up with
        them. This page fills as it arrives.
      </p>
      <pre class="commands">{"transcript-lake backfill\ntranscript-lake stream"}</pre>
    </Notice>
  );
}
