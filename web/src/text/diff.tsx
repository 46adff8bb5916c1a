import { diffLines } from "diff";
import { AnnotatedText } from "./annotated.tsx";
import { HighlightedCode, TruncatedText } from "./code.tsx";

const prefixLines = (sign: string, text: string) =>
  text
    ? text
        .replace(/\n$/, "")
        .split("\n")
        .map((line) => sign + line)
    : [];

/** Returns a line diff in which each line starts with a space, `-` or `+`. */
export function createPatch(before: string, after: string): string {
  const ensureTrailingNewline = (text: string) => (text && !text.endsWith("\n") ? `${text}\n` : text);
  const changes = diffLines(ensureTrailingNewline(before), ensureTrailingNewline(after), { maxEditLength: 400 });
  if (!changes) return [...prefixLines("-", before), ...prefixLines("+", after)].join("\n");
  return changes
    .flatMap((change) => prefixLines(change.added ? "+" : change.removed ? "-" : " ", change.value))
    .join("\n");
}

function PatchLine({ line, language }: { line: string; language?: string }) {
  if (!/^([-+ ]|$)/.test(line) || /^(\+\+\+|---) (a\/|b\/|\/dev\/null)/.test(line)) {
    return (
      <div class="heading">
        <AnnotatedText text={line} />
      </div>
    );
  }
  return (
    <div class={line[0] === "+" ? "added" : line[0] === "-" ? "removed" : ""}>
      <span class="sign">{line[0] ?? " "}</span>
      <HighlightedCode text={line.slice(1)} language={language} />
    </div>
  );
}

export function PatchView({ text, language }: { text: string; language?: string }) {
  return (
    <div class="code">
      <TruncatedText text={text.replace(/\n$/, "")} lines={60}>
        {(visibleText) => (
          <pre class="patch">
            {visibleText.split("\n").map((line, index) => (
              <PatchLine key={index} line={line} language={language} />
            ))}
          </pre>
        )}
      </TruncatedText>
    </div>
  );
}
