import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { useApiRequest } from "../core/requests.ts";
import { buildUpdatedHref, getFilterParams, navigate, updateParams, useParams } from "../core/route.ts";
import { useSessionCatalog } from "../sessions/catalog.ts";
import { ToggleButton } from "../ui/controls.tsx";
import { Filters, ParamSelect } from "../ui/filters.tsx";
import { Icon } from "../ui/icon.tsx";
import { ErrorMessage, Notice } from "../ui/states.tsx";
import { buildHitHref, EVENT_TYPES, type Hit, HitList } from "./hits.tsx";

const DEFAULT_HIT_LIMIT = 20;
const MAX_HITS = 500;

export function Search() {
  const { q = "", type, regex, limit = DEFAULT_HIT_LIMIT } = useParams();
  const {
    data: hits,
    error,
    isLoading,
  } = useApiRequest<Hit[]>("search", q.trim() ? { ...getFilterParams(), q, type, regex, limit } : null);
  const { projects, titles } = useSessionCatalog();
  const [cursor, setCursor] = useState(0);
  const [isEnterPending, setEnterPending] = useState(false);
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.select(), []);

  const handleKeyDown = (event: KeyboardEvent) => {
    const direction = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (direction) {
      event.preventDefault();
      setCursor(Math.max(0, Math.min((hits?.length ?? 0) - 1, cursor + direction)));
    }
    if (event.key === "Enter" && !event.isComposing) setEnterPending(true);
  };
  // Defer Enter until the results for the latest query have loaded.
  useLayoutEffect(() => {
    if (!isEnterPending || isLoading) return;
    setEnterPending(false);
    const hit = hits?.[cursor];
    const link = hit && buildHitHref(hit);
    if (link) navigate(link);
  });
  const isAtLimit = hits?.length === Number(limit);
  return (
    <div class="page narrow search" aria-busy={isLoading}>
      <label class="search-box">
        <Icon name="search" />
        <input
          ref={input}
          type="search"
          id="search"
          aria-label="Search"
          placeholder="Search every prompt, reply, command and result"
          autocomplete="off"
          spellcheck={false}
          value={q}
          onKeyDown={handleKeyDown}
          onInput={(event) => {
            setCursor(0);
            updateParams({ q: event.currentTarget.value, limit: null });
          }}
        />
      </label>
      <Filters projects={projects}>
        <ParamSelect name="type" label="Kind of event" options={[["", "All events"], ...EVENT_TYPES]} />
        <ToggleButton on={!!regex} onChange={(on) => updateParams({ regex: on ? 1 : null })}>
          Regular expression
        </ToggleButton>
      </Filters>
      {error && <ErrorMessage error={error} />}
      {!q.trim() && (
        <Notice title="Find what any agent said or did">
          <p>Type any part of a word, a path or an error message, in any case and any script.</p>
          <p>
            <kbd>↑</kbd> <kbd>↓</kbd> choose a hit, and <kbd>Enter</kbd> opens the session at it.
          </p>
        </Notice>
      )}
      {hits?.length === 0 && (
        <Notice title="No match">
          <p>
            The search is for exactly this text. Try fewer words, or a regular expression such as{" "}
            <code>one.*other</code>.
          </p>
        </Notice>
      )}
      {hits && <HitList hits={hits} titles={titles} cursor={cursor} />}
      {isAtLimit && hits.length < MAX_HITS && (
        <a class="button centred" href={buildUpdatedHref({ limit: Math.min(MAX_HITS, hits.length * 5) })}>
          Show older matches
        </a>
      )}
      {isAtLimit && hits.length === MAX_HITS && (
        <p class="muted">These are the newest {MAX_HITS}. Choose dates to see older ones.</p>
      )}
    </div>
  );
}
