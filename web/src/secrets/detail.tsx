import { formatDateTime, parseTimestamp, redactMarkers } from "../core/format.ts";
import { useApiRequest } from "../core/requests.ts";
import { buildHref, buildUpdatedHref } from "../core/route.ts";
import { type Hit, HitList } from "../search/hits.tsx";
import { useSessionCatalog } from "../sessions/catalog.ts";
import { NO_FINGERPRINT } from "../text/annotated.tsx";
import { Icon } from "../ui/icon.tsx";
import { ErrorMessage, Notice, Spinner } from "../ui/states.tsx";
import type { Secret } from "./records.ts";

const MAX_OCCURRENCES = 200;

function Occurrences({ fingerprint }: { fingerprint: string }) {
  const q = String.raw`\[masked:[a-z]+:\d+:${fingerprint}\]`;
  const { data: hits, error } = useApiRequest<Hit[]>("search", { q, regex: 1, limit: MAX_OCCURRENCES });
  const { titles } = useSessionCatalog();
  if (!hits) return error ? <ErrorMessage error={error} /> : <Spinner />;
  if (hits.length === 0) return <Notice title="No stored text holds this value" />;
  return (
    <>
      <HitList hits={hits} titles={titles} />
      {hits.length === MAX_OCCURRENCES && <p class="muted">These are its newest {MAX_OCCURRENCES} uses.</p>}
    </>
  );
}

/** Guessable values share one fingerprint and cannot be searched for, so this lists their sessions instead. */
function SessionsWithSecret({ secret }: { secret: Secret }) {
  const titles = new Map(useSessionCatalog().sessions.map((session) => [session.session_id, session.title]));
  return (
    <div class="hits">
      {secret.session_ids.slice(0, MAX_OCCURRENCES).map((id) => (
        <a key={id} class="hit" href={buildHref("/sessions", { id, mark: secret.name })}>
          <span class="excerpt">{redactMarkers(titles.get(id) ?? id)}</span>
        </a>
      ))}
    </div>
  );
}

/** `id` is a fingerprint, or the id of a guessable value. `secret` is absent until the list has loaded. */
export function SecretDetail({ id, secret }: { id: string; secret?: Secret }) {
  const isGuessable = id.startsWith("g-") || id === NO_FINGERPRINT;
  return (
    <div class="page narrow">
      <div class="page-head">
        <a class="button plain" href={buildUpdatedHref({ fingerprint: null })} aria-label="All secrets">
          <Icon name="back" />
        </a>
        <h1>
          {secret?.kind ?? "Masked value"} <span class="mono muted">{id}</span>
        </h1>
      </div>
      {secret && (
        <p class="lead">
          {secret.name && (
            <>
              It stood under <code>{secret.name}</code>.{" "}
            </>
          )}
          {secret.account && (
            <>
              Its account is <code>{secret.account}</code>.{" "}
            </>
          )}
          First seen {formatDateTime(parseTimestamp(secret.first_seen))}, and last{" "}
          {formatDateTime(parseTimestamp(secret.last_seen))}. Its status is {secret.status}.
        </p>
      )}
      {isGuessable ? secret && <SessionsWithSecret secret={secret} /> : <Occurrences fingerprint={id} />}
    </div>
  );
}
