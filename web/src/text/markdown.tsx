// Renders Markdown tokens as elements. Raw HTML and images are rendered as plain text.

import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { CopyButton } from "../ui/controls.tsx";
import { AnnotatedText } from "./annotated.tsx";
import { CodeBlock, TruncatedText } from "./code.tsx";
import { PatchView } from "./diff.tsx";

const renderTokens = (tokens: Token[]) => tokens.map((token) => renderToken(token as MarkedToken));

function renderTable({ header, rows }: Tokens.Table) {
  const renderRow = (tag: "th" | "td", row: Tokens.TableCell[]) =>
    h(
      "tr",
      null,
      row.map((cell) => h(tag, { class: cell.align ?? undefined }, renderTokens(cell.tokens))),
    );
  return (
    <div class="scrollable">
      <table>
        <thead>{renderRow("th", header)}</thead>
        <tbody>{rows.map((row) => renderRow("td", row))}</tbody>
      </table>
    </div>
  );
}

function renderLink(token: Tokens.Link) {
  // A URL that contains a mask marker is invalid. Render it as text, so that the marker's chip is visible.
  if (token.raw.includes("[masked:")) return <AnnotatedText text={token.raw} />;
  if (!/^https?:\/\//i.test(token.href)) {
    return (
      <span class="reference" title={token.href}>
        {renderTokens(token.tokens)}
      </span>
    );
  }
  return (
    <a href={token.href} title={token.href} target="_blank" rel="noopener noreferrer nofollow">
      {renderTokens(token.tokens)}
    </a>
  );
}

function renderCodeBlock({ text, lang }: Tokens.Code) {
  const language = lang?.split(/\s/)[0]?.toLowerCase();
  return (
    <div class="fenced">
      {language === "diff" ? <PatchView text={text} /> : <CodeBlock text={text} language={language} />}
      <CopyButton text={text} />
    </div>
  );
}

function renderToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
      return null;
    case "paragraph":
      return <p>{renderTokens(token.tokens)}</p>;
    case "heading":
      return h(`h${Math.min(token.depth + 2, 6)}`, null, renderTokens(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, renderTokens(token.tokens));
    case "hr":
    case "br":
      return h(token.type, null);
    case "list": {
      const items = token.items.map((item) => h("li", null, renderTokens(item.tokens)));
      return token.ordered ? <ol start={Number(token.start)}>{items}</ol> : <ul>{items}</ul>;
    }
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return renderTable(token);
    case "code":
      return renderCodeBlock(token);
    case "codespan":
      return (
        <code>
          <AnnotatedText text={token.text} />
        </code>
      );
    case "link":
      return renderLink(token);
    case "text":
      return token.tokens ? renderTokens(token.tokens) : <AnnotatedText text={token.text} />;
    case "escape":
      return token.text;
    default:
      return (
        <span class="verbatim">
          <AnnotatedText text={token.raw} />
        </span>
      );
  }
}

// The lexer recurses into nested quotes and lists, and takes quadratic time on many unmatched delimiters.
function isSafeToLex(text: string): boolean {
  return (
    !/^[>\s*+\d.)-]{200}/m.test(text) && text.split(/\n\s*\n/).every((block) => block.split(/[*_[~`<]/).length < 2000)
  );
}

function RenderedMarkdown({ text }: { text: string }) {
  return useMemo(() => {
    const tokens: Token[] = isSafeToLex(text)
      ? new Lexer({ gfm: true, breaks: true }).lex(text)
      : [{ type: "html", raw: text }];
    return <div class="markdown">{renderTokens(tokens)}</div>;
  }, [text]);
}

export function Markdown({ text, lines = 120 }: { text: string; lines?: number }) {
  return (
    <TruncatedText text={text} lines={lines}>
      {(visibleText) => <RenderedMarkdown text={visibleText} />}
    </TruncatedText>
  );
}
