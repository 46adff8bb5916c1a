import { formatDateTime, formatInteger, parseTimestamp, redactMarkers } from "../core/format.ts";
import { buildHref, buildUpdatedHref } from "../core/route.ts";
import { NO_FINGERPRINT } from "../text/annotated.tsx";
import { RelativeTime } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { isResolved, type ResolutionStatus, type Secret } from "./records.ts";

type ResolveHandler = (secret: Secret, status: ResolutionStatus) => void;

function SecretLink({ secret }: { secret: Secret }) {
  const href = buildUpdatedHref({ fingerprint: secret.id });
  return secret.fingerprint === NO_FINGERPRINT ? (
    <a title={`${secret.id} has no fingerprint, because a digest would confirm a guess`} href={href}>
      guessable
    </a>
  ) : (
    <a class="chip" href={href}>
      <Icon name="key" />
      {secret.fingerprint}
    </a>
  );
}

function ContextLink({ secret }: { secret: Secret }) {
  const href = buildHref("/sessions", {
    id: secret.context_session_id,
    of: secret.context_runtime,
    at: secret.context_event_id && `event:${secret.context_event_id}`,
    mark: secret.context?.match(/\[masked:[^\]]*\]/)?.[0],
  });
  return (
    <a class="mono context" href={secret.context_session_id ? href : undefined}>
      {secret.context ? redactMarkers(secret.context) : "The value is not in the event's stored text"}
    </a>
  );
}

function ResolveButtons({ secret, onResolve }: { secret: Secret; onResolve: ResolveHandler }) {
  const actions: [ResolutionStatus, string][] = isResolved(secret)
    ? [["open", "Undo"]]
    : [
        ["rotated", "Rotated"],
        ["harmless", "Harmless"],
      ];
  return (
    <div class="toolbar">
      {secret.status !== "open" && <b>{secret.status}</b>}
      {actions.map(([status, text]) => (
        <button key={status} type="button" class="button" onClick={() => onResolve(secret, status)}>
          {text}
        </button>
      ))}
    </div>
  );
}

export function SecretsTable({ secrets, onResolve }: { secrets: Secret[]; onResolve: ResolveHandler }) {
  return (
    <div class="scrollable">
      <table class="grid secrets">
        <thead>
          <tr>
            <th>Fingerprint</th>
            <th>Confidence</th>
            <th>Secret</th>
            <th>Resolve</th>
            <th>Last seen</th>
            <th class="number">Events</th>
            <th class="number">Sessions</th>
          </tr>
        </thead>
        <tbody>
          {secrets.map((secret) => (
            <tr key={secret.id}>
              <td>
                <SecretLink secret={secret} />
              </td>
              <td>{secret.confidence}</td>
              <td>
                <b>{secret.kind}</b>{" "}
                <span class="mono">{[secret.name, secret.account].filter(Boolean).join(" · ")}</span>
                <ContextLink secret={secret} />
              </td>
              <td>
                <ResolveButtons secret={secret} onResolve={onResolve} />
              </td>
              <td>
                <RelativeTime time={parseTimestamp(secret.last_seen)} />
                <small class="muted">first {formatDateTime(parseTimestamp(secret.first_seen))}</small>
              </td>
              <td class="number">{formatInteger(secret.events)}</td>
              <td class="number">{formatInteger(secret.sessions)}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
