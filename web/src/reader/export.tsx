import { useRef, useState } from "preact/hooks";
import { downloadBlob, fetchApi } from "../core/api.ts";
import type { SessionId } from "../core/records.ts";
import { useApiRequest } from "../core/requests.ts";
import { Icon } from "../ui/icon.tsx";
import { ErrorMessage, Spinner } from "../ui/states.tsx";

const FORMATS = [
  { format: "md", extension: "md", name: "Markdown" },
  { format: "html", extension: "html", name: "One web page" },
  { format: "json", extension: "json", name: "JSON" },
  { format: "atif", extension: "atif.json", name: "ATIF trajectory" },
];

interface PublicReview {
  urls: string[];
  hosts: string[];
  names: string[];
  unmatched: string[];
}

const REVIEW_GROUPS = [
  ["unmatched", "Not found"],
  ["names", "Names that remain"],
  ["hosts", "Hosts that remain"],
  ["urls", "URLs that remain"],
] as const;

function ReviewList({ session_id: id, runtime, redact }: SessionId & { redact: string }) {
  const { data: review, error, isLoading } = useApiRequest<PublicReview>("review", { id, runtime, redact });
  if (!review) return error ? <ErrorMessage error={error} /> : <Spinner />;
  return (
    <dl class="review" aria-busy={isLoading}>
      {REVIEW_GROUPS.filter(([key]) => review[key].length > 0).map(([key, title]) => (
        <div key={key}>
          <dt>{title}</dt>
          {review[key].map((text) => (
            <dd key={text}>{text}</dd>
          ))}
        </div>
      ))}
    </dl>
  );
}

export function ExportMenu({ session_id: id, runtime }: SessionId) {
  const menu = useRef<HTMLDivElement>(null);
  const [isPublic, setPublic] = useState(false);
  const [redact, setRedact] = useState("");
  const [error, setError] = useState<Error>();
  const downloadExport = async ({ format, extension }: (typeof FORMATS)[number]) => {
    const response = await fetchApi("export", { id, runtime, format, ...(isPublic && { public: 1, redact }) });
    downloadBlob(await response.blob(), `${isPublic ? "session" : id}.${extension}`);
    menu.current?.hidePopover();
  };
  const positionMenu = (button: HTMLElement) => {
    const { bottom, left } = button.getBoundingClientRect();
    menu.current?.style.setProperty("inset", `${bottom + 6}px auto auto min(${left}px, 100vw - 268px)`);
    setError(undefined);
  };
  return (
    <>
      <button
        type="button"
        class="button"
        popovertarget="export"
        onClick={(event) => positionMenu(event.currentTarget)}
      >
        <Icon name="download" />
        Export
      </button>
      <div ref={menu} id="export" class="menu" popover="auto">
        {FORMATS.map((option) => (
          <button key={option.format} type="button" onClick={() => downloadExport(option).catch(setError)}>
            {option.name}
            <small>.{option.extension}</small>
          </button>
        ))}
        <label>
          <input type="checkbox" checked={isPublic} onChange={(event) => setPublic(event.currentTarget.checked)} />
          <span>
            Public
            <small>Leaves out thinking, tool output, names and home paths</small>
          </span>
        </label>
        {isPublic && (
          <>
            <textarea
              aria-label="Also remove"
              placeholder="Also remove these texts, one per line"
              rows={2}
              value={redact}
              onInput={(event) => setRedact(event.currentTarget.value)}
            />
            <ReviewList session_id={id} runtime={runtime} redact={redact} />
          </>
        )}
        {error && <ErrorMessage error={error} />}
      </div>
    </>
  );
}
