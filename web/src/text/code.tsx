import type { ComponentChildren } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { formatCount } from "../core/format.ts";
import { AnnotatedText, AnnotationContext } from "./annotated.tsx";
import { highlightCode } from "./highlight.ts";

// biome-ignore lint/suspicious/noControlCharactersInRegex: ANSI escape sequences start with a control character.
const ANSI_ESCAPE_PATTERN = /\x1b\[[0-9;?]*[A-Za-z]/g;

interface TruncatedTextProps {
  text: string;
  lines: number;
  children: (visibleText: string) => ComponentChildren;
}

/** Truncates a long text until the user expands it. A text that contains the search term is never truncated. */
export function TruncatedText({ text, lines, children }: TruncatedTextProps) {
  const { searchTerm } = useContext(AnnotationContext);
  const [isExpanded, setExpanded] = useState(false);
  const prefix = text
    .split("\n", lines)
    .join("\n")
    .slice(0, lines * 160);
  const remainingText = text.slice(prefix.length);
  if (
    isExpanded ||
    remainingText.length < 300 ||
    (searchTerm && text.toLowerCase().includes(searchTerm.toLowerCase()))
  ) {
    return <>{children(text)}</>;
  }
  const hiddenLineCount = remainingText.split("\n").length - 1;
  return (
    <>
      {children(prefix)}
      <button type="button" class="show-more" onClick={() => setExpanded(true)}>
        Show {hiddenLineCount > 1 ? `${formatCount(hiddenLineCount, "more line")}` : "the rest"}
      </button>
    </>
  );
}

export function HighlightedCode({ text, language }: { text: string; language?: string }) {
  const spans = useMemo(() => highlightCode(text, language), [text, language]);
  return <AnnotatedText text={text} spans={spans} />;
}

export function CodeBlock({
  text,
  language,
  isUntruncated,
}: {
  text: string;
  language?: string;
  isUntruncated?: boolean;
}) {
  return (
    <div class="code">
      <TruncatedText text={text.replace(ANSI_ESCAPE_PATTERN, "").trimEnd()} lines={isUntruncated ? 1e6 : 24}>
        {(visibleText) => (
          <pre>
            <HighlightedCode text={visibleText} language={language} />
          </pre>
        )}
      </TruncatedText>
    </div>
  );
}
