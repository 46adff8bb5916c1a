import { useLayoutEffect, useRef } from "preact/hooks";
import { getDirectoryName, parseTimestamp, redactMarkers } from "../core/format.ts";
import { getSessionKey } from "../core/records.ts";
import { buildHref } from "../core/route.ts";
import { RelativeTime, RuntimeLabel } from "../ui/controls.tsx";

export interface Hit {
  key: number;
  ts: string | null;
  runtime: string;
  session_id: string | null;
  project: string | null;
  event_type: string;
  tool_name: string | null;
  before: string;
  match: string;
  after: string;
}

export const EVENT_TYPES = [
  ["user", "Prompt"],
  ["assistant", "Reply"],
  ["thinking", "Thinking"],
  ["tool_call", "Tool call"],
  ["tool_result", "Tool result"],
  ["meta", "Context"],
  ["hook_decision", "Hook"],
] as const;

const MAX_PREFIX_LENGTH = 60;

const truncateStart = (text: string) =>
  text.length > MAX_PREFIX_LENGTH ? `…${text.slice(-MAX_PREFIX_LENGTH).toWellFormed()}` : text;

/** Tool call arguments are JSON. Removes their escape sequences to make the excerpt readable. */
const unescapeExcerpt = (hit: Hit, text: string) =>
  hit.event_type === "tool_call"
    ? text.replace(/\\([nrt"\\])/g, (_, letter) => (/[nrt]/.test(letter) ? " " : letter))
    : text;

export const buildHitHref = (hit: Hit) =>
  hit.session_id
    ? buildHref("/sessions", {
        id: hit.session_id,
        of: hit.runtime,
        at: hit.key,
        mark: unescapeExcerpt(hit, hit.match),
      })
    : undefined;

export function HitList({
  hits,
  titles,
  cursor = -1,
}: {
  hits: Hit[];
  titles: Map<string, string | null>;
  cursor?: number;
}) {
  const list = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (cursor > 0) list.current?.children[cursor]?.scrollIntoView({ block: "nearest" });
  }, [cursor]);
  return (
    <div class="hits" ref={list}>
      {hits.map((hit, index) => (
        <a key={index} class={`hit ${hit.event_type}`} href={buildHitHref(hit)} aria-current={index === cursor}>
          <span class="metadata">
            <b>{hit.tool_name ?? EVENT_TYPES.find(([type]) => type === hit.event_type)?.[1]}</b>
            <span class="truncate session-title">{redactMarkers(titles.get(getSessionKey(hit)) ?? "")}</span>
            <RuntimeLabel name={hit.runtime} />
            <span>{getDirectoryName(hit.project)}</span>
            <RelativeTime time={parseTimestamp(hit.ts)} />
          </span>
          <span class="excerpt">
            {truncateStart(unescapeExcerpt(hit, hit.before))}
            <mark>{unescapeExcerpt(hit, hit.match)}</mark>
            {unescapeExcerpt(hit, hit.after)}
          </span>
        </a>
      ))}
    </div>
  );
}
