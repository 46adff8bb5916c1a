// Renders tool call arguments as a command, a diff, file contents or key-value pairs.

import type { Tool } from "../core/runtimes.ts";
import { AnnotatedText } from "../text/annotated.tsx";
import { CodeBlock } from "../text/code.tsx";
import { createPatch, PatchView } from "../text/diff.tsx";

type Arguments = Record<string, unknown>;

const OTHER_SUMMARY_KEYS = ["query", "url", "description", "prompt", "message", "task"];
const PATCH_HEADER = "*** Begin Patch";

const getKeys = (tool: Tool, role: "path" | "command" | "content") =>
  tool.declarations.map((declaration) => declaration[role]).filter(Boolean);

const isObject = (value: unknown): value is Arguments =>
  typeof value === "object" && value !== null && !Array.isArray(value);

function parseArguments(text: string): Arguments | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

function formatArgument(value: unknown): string {
  if (typeof value === "string") return value;
  if (!Array.isArray(value) || !value.every((word) => typeof word === "string")) return JSON.stringify(value, null, 2);
  return value.length === 3 && /^-l?c$/.test(value[1] ?? "") ? String(value[2]) : value.join(" ");
}

function findFirstArgument(args: Arguments | undefined, names: string[]): string | undefined {
  const name = names.find((name) => args?.[name]);
  return name && formatArgument(args?.[name]);
}

/** Returns the extension of the call's file path argument, for syntax highlighting. */
export const detectLanguage = (tool: Tool, argumentsText: string) =>
  findFirstArgument(parseArguments(argumentsText), getKeys(tool, "path"))?.match(/\.(\w+)$/)?.[1];

/** Returns a one-line summary of the call, such as its command or file path. */
export function summarizeCall(tool: Tool, argumentsText: string, project: string | null): string {
  const patchedPaths = [...argumentsText.matchAll(/^\*\*\* \w+ File: (.+)$/gm)].map((match) => match[1]).join(", ");
  const summary =
    findFirstArgument(parseArguments(argumentsText), [
      ...getKeys(tool, "command"),
      "pattern",
      ...getKeys(tool, "path"),
      ...OTHER_SUMMARY_KEYS,
    ]) ??
    (patchedPaths || argumentsText);
  return (project && summary.startsWith(`${project}/`) ? summary.slice(project.length + 1) : summary).slice(0, 300);
}

const findEditKeys = (tool: Tool, args: Arguments) =>
  tool.declarations
    .map(({ old_text, new_text }) => [old_text, new_text] as const)
    .find((names) => names.every((name) => name && typeof args[name] === "string"));

function ArgumentFields({ tool, args, language }: { tool: Tool; args: Arguments; language?: string }) {
  const editKeys = findEditKeys(tool, args);
  const blocks = [];
  const values = [];
  for (const [name, value] of Object.entries(args)) {
    if (editKeys?.some((key) => key === name)) continue;
    const text = formatArgument(value);
    if (text.startsWith(PATCH_HEADER)) blocks.push(<PatchView text={text} />);
    else if (getKeys(tool, "command").includes(name)) blocks.push(<CodeBlock text={text} language="bash" />);
    else if (getKeys(tool, "content").includes(name)) blocks.push(<CodeBlock text={text} language={language} />);
    else if (
      Array.isArray(value) &&
      value.length > 0 &&
      value.every((item) => isObject(item) && findEditKeys(tool, item))
    ) {
      blocks.push(
        value.map((item, index) => <ArgumentFields key={index} tool={tool} args={item} language={language} />),
      );
    } else {
      values.push(
        <dt>{name}</dt>,
        <dd>
          <AnnotatedText text={text} />
        </dd>,
      );
    }
  }
  return (
    <>
      {values.length > 0 && <dl class="arguments">{values}</dl>}
      {blocks}
      {editKeys && (
        <PatchView text={createPatch(String(args[editKeys[0]]), String(args[editKeys[1]]))} language={language} />
      )}
    </>
  );
}

export function CallArguments({ tool, text }: { tool: Tool; text: string }) {
  const args = parseArguments(text);
  if (args) return <ArgumentFields tool={tool} args={args} language={detectLanguage(tool, text)} />;
  return text.startsWith(PATCH_HEADER) ? <PatchView text={text} /> : <CodeBlock text={text} language="javascript" />;
}

export function CallResult({ text, language }: { text: string; language?: string }) {
  if (!text.trim()) return <p class="muted">No output</p>;
  return /^(diff --git|@@ -\d)/.test(text) ? <PatchView text={text} /> : <CodeBlock text={text} language={language} />;
}
