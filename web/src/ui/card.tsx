import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { buildHref } from "../core/route.ts";
import { CodeBlock } from "../text/code.tsx";
import { CopyButton, ToggleButton } from "./controls.tsx";

interface Props {
  title: string;
  sql: string | undefined;
  class?: string;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

/** A titled container for a chart, with a toggle that shows its SQL query. */
export function Card({ title, sql, controls, children, ...props }: Props) {
  const [isSqlVisible, setSqlVisible] = useState(false);
  return (
    <section class={`card ${props.class ?? ""}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        {controls}
        <ToggleButton on={isSqlVisible} onChange={setSqlVisible}>
          SQL
        </ToggleButton>
      </header>
      {isSqlVisible && sql && (
        <div class="card-sql">
          <CodeBlock text={sql} language="sql" isUntruncated />
          <div class="toolbar">
            <a class="button" href={buildHref("/sql", { sql })}>
              Open in the console
            </a>
            <CopyButton text={sql} />
          </div>
        </div>
      )}
      {children}
    </section>
  );
}
