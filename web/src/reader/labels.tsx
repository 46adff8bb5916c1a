import { useEffect, useState } from "preact/hooks";
import { getJson, postJson } from "../core/api.ts";
import type { SessionId } from "../core/records.ts";
import { ErrorMessage } from "../ui/states.tsx";

interface Label {
  aspect: string;
  value: string;
  note: string | null;
}

export function Labels({ session_id: id, runtime }: SessionId) {
  const [labels, setLabels] = useState<Label[]>([]);
  const [error, setError] = useState<Error>();
  useEffect(() => {
    getJson<Label[]>("labels", { id, runtime }).then(setLabels, setError);
  }, [id, runtime]);

  const addLabel = (form: HTMLFormElement) =>
    postJson<Label[]>("labels", { id, runtime, ...Object.fromEntries(new FormData(form)) }).then((updatedLabels) => {
      setLabels(updatedLabels);
      setError(undefined);
      form.reset();
    }, setError);

  return (
    <section aria-label="Labels">
      <h3>Labels</h3>
      <div class="labels">
        {labels.map(({ aspect, value, note }) => (
          <span key={aspect} class="label" title={note ?? undefined}>
            <span>{aspect}</span>
            {value}
          </span>
        ))}
      </div>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          addLabel(event.currentTarget);
        }}
      >
        <input name="aspect" aria-label="Aspect" placeholder="outcome" required autocomplete="off" />
        <input name="value" aria-label="Value" placeholder="shipped" required autocomplete="off" />
        <button type="submit" class="button">
          Add
        </button>
      </form>
      {error && <ErrorMessage error={error} />}
    </section>
  );
}
