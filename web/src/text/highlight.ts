import type { RootContent } from "hast";
import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import cpp from "highlight.js/lib/languages/cpp";
import csharp from "highlight.js/lib/languages/csharp";
import css from "highlight.js/lib/languages/css";
import diff from "highlight.js/lib/languages/diff";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import kotlin from "highlight.js/lib/languages/kotlin";
import makefile from "highlight.js/lib/languages/makefile";
import markdown from "highlight.js/lib/languages/markdown";
import php from "highlight.js/lib/languages/php";
import python from "highlight.js/lib/languages/python";
import ruby from "highlight.js/lib/languages/ruby";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import swift from "highlight.js/lib/languages/swift";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";
import type { StyleSpan } from "./annotated.tsx";

// Some grammars take quadratic time on pathological input.
const MAX_HIGHLIGHT_LENGTH = 16_000;

const GRAMMARS = {
  bash,
  c,
  cpp,
  csharp,
  css,
  diff,
  go,
  ini,
  java,
  javascript,
  json,
  kotlin,
  makefile,
  markdown,
  php,
  python,
  ruby,
  rust,
  sql,
  swift,
  typescript,
  xml,
  yaml,
};

let lowlight: ReturnType<typeof createLowlight> | undefined;

/** `language` is a language name or a file extension. Returns no spans if it is unknown. */
export function highlightCode(text: string, language: string | undefined): StyleSpan[] {
  if (!language || text.length > MAX_HIGHLIGHT_LENGTH) return [];
  lowlight ??= createLowlight(GRAMMARS);
  const name = language === "shell" ? "bash" : language;
  if (!lowlight.registered(name)) return [];
  const spans: StyleSpan[] = [];
  let end = 0;
  const visitNodes = (nodes: RootContent[], className: string) => {
    for (const node of nodes) {
      if (node.type === "element") visitNodes(node.children, String(node.properties.className).replaceAll(",", " "));
      if (node.type !== "text") continue;
      end += node.value.length;
      spans.push({ end, className });
    }
  };
  visitNodes(lowlight.highlight(name, text).children, "");
  return spans;
}
