import { useState } from "preact/hooks";
import { postJson } from "../core/api.ts";
import { formatInteger } from "../core/format.ts";
import { type ReportSection, useReport } from "../core/requests.ts";
import { buildUpdatedHref, updateParams, useParams } from "../core/route.ts";
import { Card } from "../ui/card.tsx";
import { ToggleButton } from "../ui/controls.tsx";
import { ErrorMessage, Notice, Spinner } from "../ui/states.tsx";
import { SecretDetail } from "./detail.tsx";
import type { ResolutionStatus, Secret } from "./records.ts";
import { SecretsTable } from "./table.tsx";

interface SecretsReport {
  secrets: ReportSection<Secret>;
  hidden: ReportSection<{ low: number; resolved: number }>;
}

const DEFAULT_ROW_LIMIT = 100;

export function Secrets() {
  const { fingerprint, kind, all, limit = DEFAULT_ROW_LIMIT } = useParams();
  const selectedId = fingerprint?.match(/^(g-)?[0-9a-f]{8}$/)?.[0];
  const isShowingAll = all === "1";
  // The server ignores `revision`. Changing it reloads the report.
  const [revision, setRevision] = useState(0);
  const [resolveError, setResolveError] = useState<Error>();
  const { data, error, isLoading } = useReport<SecretsReport>("secrets", {
    all: Number(isShowingAll || !!selectedId),
    revision,
  });
  const listedSecrets = data?.secrets.rows ?? [];
  if (selectedId) {
    return <SecretDetail key={selectedId} id={selectedId} secret={listedSecrets.find(({ id }) => id === selectedId)} />;
  }
  const resolveSecret = ({ id }: Secret, status: ResolutionStatus) =>
    postJson("resolutions", { id, status }).then(() => {
      setResolveError(undefined);
      setRevision((previous) => previous + 1);
    }, setResolveError);
  const { low = 0, resolved = 0 } = data?.hidden.rows[0] ?? {};
  const isEmpty = listedSecrets.length + low + resolved === 0;
  const secretsByKind = Map.groupBy(listedSecrets, (row) => row.kind ?? row.class);
  const secrets = (kind && secretsByKind.get(kind)) || listedSecrets;
  const showAllButton = (
    <ToggleButton on={isShowingAll} onChange={(isOn) => updateParams({ all: isOn ? 1 : null })}>
      Show all
    </ToggleButton>
  );
  return (
    <div class="page" aria-busy={isLoading}>
      <div class="page-head">
        <h1>Secrets</h1>
      </div>
      <p class="lead">
        The lake holds only fingerprints of these values. The agents saw the values themselves, and their own logs keep
        them, so rotate those that still work. A resolved secret returns to the list if it is seen again.
      </p>
      {error ? <ErrorMessage error={error} /> : !data && <Spinner />}
      {resolveError && <ErrorMessage error={resolveError} />}
      {data && isEmpty && (
        <Notice title="Nothing was masked">No stored transcript held anything that looks like a secret.</Notice>
      )}
      {data && !isEmpty && (
        <Card title="What to rotate" sql={data.secrets.sql} controls={showAllButton}>
          <div class="filters">
            {[...secretsByKind]
              .sort((a, b) => b[1].length - a[1].length)
              .map(([name, group]) => (
                <button
                  key={name}
                  type="button"
                  class="button"
                  aria-pressed={name === kind}
                  onClick={() => updateParams({ kind: name === kind ? null : name })}
                >
                  {name} <small>{formatInteger(group.length)}</small>
                </button>
              ))}
          </div>
          {secrets.length === 0 ? (
            <Notice title="Nothing to rotate" />
          ) : (
            <SecretsTable secrets={secrets.slice(0, Number(limit))} onResolve={resolveSecret} />
          )}
          {secrets.length > Number(limit) && (
            <a class="button centred" href={buildUpdatedHref({ limit: Number(limit) * 5 })}>
              Show more
            </a>
          )}
          {!isShowingAll && low + resolved > 0 && (
            <p class="muted">
              Hidden: {formatInteger(low)} of low confidence, {formatInteger(resolved)} resolved.
            </p>
          )}
        </Card>
      )}
    </div>
  );
}
