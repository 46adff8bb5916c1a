import { useCallback, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useKeyboardShortcuts } from "../core/shortcuts.ts";
import { type Store, useStore } from "../core/store.ts";
import { useVirtualList, VirtualList } from "../ui/virtual.tsx";
import { type Conversation, hasFailed, type Step } from "./conversation.ts";
import { estimateStepHeight, isMessage, StepView } from "./step.tsx";
import { Timeline } from "./timeline.tsx";

export type View = "folded" | "messages" | "open";

interface Props {
  conversation: Conversation;
  allSteps: Step[];
  view: View;
  runtime: string;
  project: string | null;
  /** `at` is an event key, "agent:<id>" or "end". A new object identity triggers another scroll. */
  target: { at?: string; searchTerm?: string };
  /** Receives the key of the prompt at the current scroll position. */
  activePromptKey: Store<number>;
}

const PREFETCH_STEP_COUNT = 25;
const NEAR_END_PX = 48;
const getRowKey = (step: Step) => step.key;
const hasEventKey = (step: Step, key: number) => step.key === key || step.result?.key === key;

function getDividerLabel(previous: Step | undefined, step: Step): string | undefined {
  if (step.inherited !== !!previous?.inherited) return step.inherited ? "Inherited history" : "This fork starts here";
  return step.agent && step.agent !== previous?.agent ? `Sub-agent ${step.agent}` : undefined;
}

export function Transcript({ conversation, allSteps, view, runtime, project, target, activePromptKey }: Props) {
  const eventsByKey = useStore(conversation.eventsByKey);
  const targetKey = useMemo(
    () => allSteps.find((step) => `agent:${step.agent}` === target.at)?.key ?? Number(target.at),
    [allSteps, target],
  );
  const steps = useMemo(
    () => (view === "messages" ? allSteps.filter((step) => isMessage(step) || hasEventKey(step, targetKey)) : allSteps),
    [allSteps, view, targetKey],
  );
  const virtualList = useVirtualList(steps, getRowKey, estimateStepHeight);
  const { list, scroller } = virtualList;
  const [openOverrides, setOpenOverrides] = useState(new Map<number, boolean>());
  const [currentKey, setCurrentKey] = useState<number>();
  const isFollowingEnd = useRef(false);
  const lastScrollTop = useRef(0);
  const firstVisibleIndex = list.range?.startIndex ?? 0;
  const lastVisibleIndex = list.range?.endIndex ?? 0;

  const isOpen = (step: Step) =>
    openOverrides.get(step.key) ?? (view === "open" || (hasEventKey(step, targetKey) && !!target.searchTerm));
  const getKeysInRange = (startIndex: number, endIndex: number) =>
    steps
      .slice(Math.max(0, startIndex), endIndex)
      .flatMap((step) => (step.result && isOpen(step) ? [step.key, step.result.key] : step.key));
  const getDistanceToEnd = (container: HTMLElement) =>
    container.scrollHeight - container.scrollTop - container.clientHeight;
  const scrollToStep = (index: number, align: "start" | "auto" = "start") => {
    isFollowingEnd.current = false;
    list.scrollToIndex(index, { align });
  };
  const scrollToEnd = () => {
    isFollowingEnd.current = true;
    list.scrollToIndex(steps.length - 1, { align: "end" });
  };
  const latestIsOpen = useRef(isOpen);
  latestIsOpen.current = isOpen;
  const toggleStep = useCallback((step: Step) => {
    isFollowingEnd.current = false;
    setOpenOverrides((previous) => new Map(previous).set(step.key, !latestIsOpen.current(step)));
  }, []);

  // `useMemo` runs before new steps are laid out, so it can detect that the list was scrolled to the end.
  useMemo(() => {
    if (steps.length > 0 && scroller.current && getDistanceToEnd(scroller.current) < NEAR_END_PX)
      isFollowingEnd.current = true;
  }, [steps, scroller]);

  // Row heights depend on `view`, so scroll back to the active prompt when it changes.
  useLayoutEffect(() => {
    if (firstVisibleIndex > 0)
      scrollToStep(
        Math.max(
          0,
          steps.findIndex((step) => step.key === activePromptKey.value),
        ),
      );
  }, [view]);

  useLayoutEffect(() => {
    if (isFollowingEnd.current && scroller.current) scroller.current.scrollTop = scroller.current.scrollHeight;
    const hasMissingEvents = getKeysInRange(
      firstVisibleIndex - PREFETCH_STEP_COUNT / 2,
      lastVisibleIndex + PREFETCH_STEP_COUNT / 2,
    ).some((key) => !eventsByKey.has(key));
    if (hasMissingEvents)
      conversation.loadEvents(
        getKeysInRange(firstVisibleIndex - PREFETCH_STEP_COUNT, lastVisibleIndex + PREFETCH_STEP_COUNT),
      );
    const prompt =
      steps.findLast((step, stepIndex) => stepIndex <= firstVisibleIndex + 1 && step.type === "user")?.key ?? 0;
    if (activePromptKey.value !== prompt) activePromptKey.set(prompt);
  });

  // Scroll only when `target` changes, not when steps are appended.
  useLayoutEffect(() => {
    scroller.current?.focus({ preventScroll: true });
    if (target.at === "end") return scrollToEnd();
    const index = steps.findIndex((step) => hasEventKey(step, targetKey));
    if (index < 0) return;
    setCurrentKey(steps[index]?.key);
    scrollToStep(index);
    // The match may be below the viewport in a long event, so scroll to it after the text loads.
    conversation.loadEvents([targetKey]).then(() => setTimeout(revealMatch, 60));
  }, [target]);

  function revealMatch() {
    const container = scroller.current;
    const marks = container?.querySelectorAll(".current :is(.details, .message) :is(mark, .search-match)");
    const matchOffset =
      marks?.[0] && container ? marks[0].getBoundingClientRect().top - container.getBoundingClientRect().top : 0;
    if (container && matchOffset > container.clientHeight * 0.8)
      list.scrollToOffset(container.scrollTop + matchOffset - container.clientHeight / 3);
  }

  const createMoveHandler = (direction: 1 | -1, predicate: (step: Step) => boolean, align: "start" | "auto") => () => {
    const currentIndex = steps.findIndex((step) => step.key === currentKey);
    const startIndex =
      currentIndex >= firstVisibleIndex - 1 && currentIndex <= lastVisibleIndex + 1 && currentIndex >= 0
        ? currentIndex
        : firstVisibleIndex - (direction === 1 ? 1 : 0);
    const index =
      direction === 1
        ? steps.findIndex((step, stepIndex) => stepIndex > startIndex && predicate(step))
        : steps.findLastIndex((step, stepIndex) => stepIndex < startIndex && predicate(step));
    if (index < 0) return;
    setCurrentKey(steps[index]?.key);
    scrollToStep(index, align);
  };
  const isPrompt = (step: Step) => step.type === "user";
  useKeyboardShortcuts({
    j: createMoveHandler(1, () => true, "auto"),
    k: createMoveHandler(-1, () => true, "auto"),
    n: createMoveHandler(1, isPrompt, "start"),
    p: createMoveHandler(-1, isPrompt, "start"),
    e: createMoveHandler(1, hasFailed, "start"),
    o: () => steps.filter((step) => step.key === currentKey).forEach(toggleStep),
    g: () => scrollToStep(0),
    G: scrollToEnd,
  });

  const handleScroll = (container: HTMLElement) => {
    if (container.scrollTop < lastScrollTop.current && getDistanceToEnd(container) > NEAR_END_PX)
      isFollowingEnd.current = false;
    lastScrollTop.current = container.scrollTop;
  };
  return (
    <div class="transcript">
      <Timeline
        steps={steps}
        firstVisibleIndex={firstVisibleIndex}
        lastVisibleIndex={lastVisibleIndex}
        onSeek={scrollToStep}
        onEnd={scrollToEnd}
      />
      <VirtualList of={virtualList} label="Transcript" onScroll={handleScroll}>
        {(step, index) => (
          <StepView
            step={step}
            event={eventsByKey.get(step.key)}
            result={step.result && eventsByKey.get(step.result.key)}
            runtime={runtime}
            project={project}
            isOpen={isOpen(step)}
            isCurrent={step.key === currentKey}
            searchTerm={target.searchTerm}
            divider={getDividerLabel(steps[index - 1], step)}
            onToggle={toggleStep}
          />
        )}
      </VirtualList>
    </div>
  );
}
