// The adapters' colours and tool declarations, which the server embeds in index.html.

/** See src/model/tool.hpp. An argument key is empty if the tool has no such argument. */
export interface ToolDeclaration {
  runtime: string;
  name: string;
  class: string;
  path: string;
  command: string;
  content: string;
  old_text: string;
  new_text: string;
}

interface Declarations {
  runtimes: { name: string; light: string; dark: string }[];
  tools: ToolDeclaration[];
}

const { runtimes, tools }: Declarations = JSON.parse(document.getElementById("declarations")?.textContent ?? "");

export function getRuntimeColour(name: string): string {
  const runtime = runtimes.find((candidate) => candidate.name === name);
  return runtime ? `light-dark(${runtime.light}, ${runtime.dark})` : "var(--c-other)";
}

export interface Tool {
  class: string;
  /** The declarations whose argument keys apply, in order of precedence. */
  declarations: ToolDeclaration[];
}

/**
 * The runtime's own declaration takes precedence over those of other runtimes. The keys of all other tools follow, so
 * that the arguments of an undeclared tool, such as an MCP server's, are also recognized.
 */
export function resolveTool(runtime: string, name: string): Tool {
  const sameName = tools.filter((tool) => tool.name === name);
  const matches = [...sameName.filter((tool) => tool.runtime === runtime), ...sameName];
  return { class: matches[0]?.class ?? "other", declarations: [...matches, ...tools] };
}
