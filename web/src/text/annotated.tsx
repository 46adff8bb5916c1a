// All stored text is rendered through this module, and only as text nodes, which prevents HTML injection.

import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import { buildHref } from "../core/route.ts";
import { Icon } from "../ui/icon.tsx";

export interface MaskedValue {
  fingerprint: string;
  kind: string | null;
  name: string | null;
}

/** Applies `className` to the text from the previous span's `end` to this span's `end`. */
export interface StyleSpan {
  end: number;
  className: string;
}

/** The search term to highlight (case-insensitive), and metadata about the masked values. */
export const AnnotationContext = createContext<{ searchTerm?: string; masked?: MaskedValue[] }>({});

export const NO_FINGERPRINT = "00000000";
const MARKER_PATTERN = String.raw`\[masked:([a-z]+):(\d+):([0-9a-f]{8})\]`;

function MaskedValueChip({
  match: [marker, kind, length, fingerprint],
  isSearchMatch,
}: {
  match: RegExpExecArray;
  isSearchMatch: boolean;
}) {
  const maskedValue = useContext(AnnotationContext).masked?.find((value) => value.fingerprint === fingerprint);
  const className = isSearchMatch ? "chip search-match" : "chip";
  if (fingerprint === NO_FINGERPRINT) {
    return (
      <span class={className} title={`${marker} was too easy to guess to be given a fingerprint`}>
        <Icon name="key" />
        {kind}
      </span>
    );
  }
  return (
    <a
      class={className}
      href={buildHref("/secrets", { fingerprint })}
      title={`${length} masked characters. See every use.`}
    >
      <Icon name="key" />
      {maskedValue?.kind ?? kind} {fingerprint}
    </a>
  );
}

/** Renders `text` with mask markers as chips and with search matches highlighted. */
export function AnnotatedText({ text, spans = [] }: { text: string; spans?: StyleSpan[] }) {
  const { searchTerm } = useContext(AnnotationContext);
  const parts: ComponentChildren[] = [];
  let offset = 0;
  let spanIndex = 0;
  const advanceTo = (end: number) => {
    while (offset < end) {
      while ((spans[spanIndex]?.end ?? Infinity) <= offset) spanIndex++;
      const segment = text.slice(offset, Math.min(end, spans[spanIndex]?.end ?? end));
      parts.push(spans[spanIndex]?.className ? <span class={spans[spanIndex]?.className}>{segment}</span> : segment);
      offset += segment.length;
    }
  };
  const escapedTerm = searchTerm?.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  for (const match of text.matchAll(
    new RegExp(escapedTerm ? `${MARKER_PATTERN}|${escapedTerm}` : MARKER_PATTERN, "gi"),
  )) {
    advanceTo(match.index);
    const isSearchMatch = !!searchTerm && match[0].toLowerCase().includes(searchTerm.toLowerCase());
    parts.push(match[1] ? <MaskedValueChip match={match} isSearchMatch={isSearchMatch} /> : <mark>{match[0]}</mark>);
    offset += match[0].length;
  }
  advanceTo(text.length);
  return <>{parts}</>;
}
