import { memo } from "preact/compat";
import { formatCount, formatDateTime, formatDuration, formatTime } from "../core/format.ts";
import { buildUpdatedHref } from "../core/route.ts";
import { resolveTool } from "../core/runtimes.ts";
import { AnnotatedText, AnnotationContext } from "../text/annotated.tsx";
import { CodeBlock } from "../text/code.tsx";
import { Markdown } from "../text/markdown.tsx";
import { CopyButton } from "../ui/controls.tsx";
import { Icon } from "../ui/icon.tsx";
import { getCallDuration, hasFailed, type Step, type StoredEvent } from "./conversation.ts";
import { CallArguments, CallResult, detectLanguage, summarizeCall } from "./tool.tsx";

interface Props {
  step: Step;
  event?: StoredEvent;
  result?: StoredEvent;
  runtime: string;
  project: string | null;
  isOpen: boolean;
  isCurrent: boolean;
  searchTerm?: string;
  /** The label of a divider above the step, such as "Sub-agent", where the thread changes. */
  divider?: string;
  onToggle: (step: Step) => void;
}

export const isMessage = (step: Step) =>
  step.type === "user" || step.type === "assistant" || (step.type === "meta" && step.name === "task");

export function estimateStepHeight(step: Step): number {
  return isMessage(step) ? 62 + 23 * Math.min(120, Math.floor(step.bytes / 80)) : 30;
}

function TruncationNotice({ event }: { event?: StoredEvent }) {
  return event?.cut_bytes ? (
    <p class="muted">The lake did not keep the last {formatCount(event.cut_bytes, "byte")}.</p>
  ) : null;
}

function TimeLink({ step }: { step: Step }) {
  return (
    <a
      class="time"
      href={buildUpdatedHref({ at: step.key, mark: null })}
      title={`${formatDateTime(step.time)}. Link to here.`}
      tabIndex={-1}
    >
      {formatTime(step.time)}
    </a>
  );
}

function Message({ step, event }: Props) {
  const speaker = step.type === "user" ? "You" : step.type === "meta" ? "Task" : step.agent ? "Sub-agent" : "Assistant";
  return (
    <div class="message" style={event ? undefined : { height: `${estimateStepHeight(step) - 8}px` }}>
      <header>
        <b>{speaker}</b>
        <span class="truncate">{step.type === "assistant" && event?.model}</span>
        {event && <CopyButton text={event.text} />}
        <TimeLink step={step} />
      </header>
      {event && <Markdown text={event.text} lines={step.type === "assistant" ? 120 : 30} />}
      <TruncationNotice event={event} />
    </div>
  );
}

function StepDetails({ step, event, result, runtime }: Props) {
  if (!event) return null;
  if (step.type !== "tool_call") {
    const isProse = step.type === "thinking" || /compact|summary/.test(step.name);
    return isProse ? <Markdown text={event.text} /> : <CodeBlock text={event.text} />;
  }
  const tool = resolveTool(runtime, step.name);
  return (
    <>
      <CallArguments tool={tool} text={event.text} />
      <TruncationNotice event={event} />
      {step.result && <h4>{step.result.failed ? "Failed" : "Result"}</h4>}
      {result && (
        <CallResult
          text={result.text}
          language={step.result?.failed || tool.class !== "read" ? undefined : detectLanguage(tool, event.text)}
        />
      )}
      <TruncationNotice event={result} />
    </>
  );
}

function getStepLabel({ type, name }: Step): string {
  if (type === "hook_decision") return `Hook ${name}`;
  if (type === "tool_call") return name || "Tool";
  const label = type === "meta" ? (name === "injected" ? "context" : name) : type === "tool_result" ? "result" : type;
  return label.replaceAll("_", " ").replace(/^./, (letter) => letter.toUpperCase());
}

function CollapsibleStep(props: Props) {
  const { step, event, runtime, project, isOpen, onToggle } = props;
  const text = event?.text ?? "";
  const durationMs = getCallDuration(step);
  return (
    <div class={isOpen ? "collapsible open" : "collapsible"}>
      <button type="button" aria-expanded={isOpen} onClick={() => onToggle(step)}>
        <Icon name="chevron" />
        <b>{getStepLabel(step)}</b>
        <span class="subject">
          <AnnotatedText
            text={
              step.type === "tool_call"
                ? summarizeCall(resolveTool(runtime, step.name), text, project)
                : isOpen
                  ? ""
                  : text.slice(0, 300)
            }
          />
        </span>
        {event?.decision && <span class={event.decision === "block" ? "badge danger" : "badge"}>{event.decision}</span>}
        {hasFailed(step) && <span class="badge danger">failed</span>}
        {step.type === "tool_call" && (
          <span class="time">
            {durationMs === undefined ? (step.result ? "" : "no result") : formatDuration(durationMs)}
          </span>
        )}
      </button>
      {isOpen && (
        <div class="details">
          <StepDetails {...props} />
          {step.type !== "tool_call" && <TruncationNotice event={event} />}
        </div>
      )}
    </div>
  );
}

export const StepView = memo((props: Props) => {
  const { step, event, result, isCurrent, searchTerm, divider } = props;
  const classNames = [
    "step",
    step.type,
    step.agent && "sub-agent",
    step.inherited && "inherited",
    isCurrent && "current",
  ];
  if (step.type === "meta" && step.name === "interrupted") classNames.push("interrupted");
  return (
    <AnnotationContext.Provider value={{ searchTerm, masked: [...(event?.masked ?? []), ...(result?.masked ?? [])] }}>
      {divider && <div class="divider">{divider}</div>}
      <article class={classNames.filter(Boolean).join(" ")}>
        {isMessage(step) ? <Message {...props} /> : <CollapsibleStep {...props} />}
      </article>
    </AnnotationContext.Provider>
  );
});
