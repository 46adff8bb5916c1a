import { useState } from "preact/hooks";
import { getDirectoryName, parseTimestamp, redactMarkers } from "../core/format.ts";
import { getSessionKey, type Session } from "../core/records.ts";
import { buildHref, buildUpdatedHref, useParams } from "../core/route.ts";
import { matchesFilter } from "../sessions/sessions.tsx";
import { RelativeTime, RuntimeLabel } from "../ui/controls.tsx";

const MAX_SUGGESTIONS = 8;

function SessionLink({ session, link }: { session: Session; link: string }) {
  return (
    <a class="entry" href={link}>
      <span class="title">{redactMarkers(session.title ?? session.session_id)}</span>
      <span class="metadata">
        <RuntimeLabel name={session.runtime} />
        <span class="truncate">{getDirectoryName(session.project)}</span>
        <RelativeTime time={parseTimestamp(session.last_ts)} />
        <span class="mono">{session.session_id.slice(0, 13)}</span>
      </span>
    </a>
  );
}

/** Shows the selected session, or suggestions. Those with the other side's title are likely reruns and sort first. */
export function SessionPicker({ side, sessions }: { side: "a" | "b"; sessions: Session[] }) {
  const params = useParams();
  const [filterText, setFilterText] = useState("");
  const buildSelectionHref = (id: string | null, runtime: string | null) =>
    buildUpdatedHref({ [side]: id, [`${side}_of`]: runtime });
  const [id, runtime] = [params[side], params[`${side}_of`]];
  if (id) {
    const session = sessions.find(
      (candidate) => candidate.session_id.startsWith(id) && (!runtime || candidate.runtime === runtime),
    );
    const link = buildHref("/sessions", { id, of: runtime });
    return (
      <div class="picker selected">
        <b class={`side ${side}`}>{side}</b>
        {session ? (
          <SessionLink session={session} link={link} />
        ) : (
          <a class="entry mono" href={link}>
            {id}
          </a>
        )}
        <a class="button" href={buildSelectionHref(null, null)}>
          Change
        </a>
      </div>
    );
  }
  const otherSession = sessions.find((candidate) => candidate.session_id === params[side === "a" ? "b" : "a"]);
  const scoreSimilarity = (candidate: Session) =>
    Number(candidate.title === otherSession?.title) * 3 +
    Number(candidate.project === otherSession?.project) +
    Number(candidate.runtime === otherSession?.runtime);
  const suggestions = sessions
    .filter((candidate) => candidate !== otherSession && matchesFilter(candidate, filterText))
    .sort((a, b) => scoreSimilarity(b) - scoreSimilarity(a));
  return (
    <section class="picker" aria-label={`Run ${side.toUpperCase()}`}>
      <b class={`side ${side}`}>{side}</b>
      <input
        type="search"
        placeholder="Find a session by title, project or id"
        value={filterText}
        onInput={(event) => setFilterText(event.currentTarget.value)}
      />
      <div class="suggestions">
        {suggestions.slice(0, MAX_SUGGESTIONS).map((candidate) => (
          <SessionLink
            key={getSessionKey(candidate)}
            session={candidate}
            link={buildSelectionHref(candidate.session_id, candidate.runtime)}
          />
        ))}
        {suggestions.length === 0 && filterText.trim() && (
          <a class="entry" href={buildSelectionHref(filterText.trim(), null)}>
            No title matches. Use “{filterText}” as an id
          </a>
        )}
      </div>
    </section>
  );
}
