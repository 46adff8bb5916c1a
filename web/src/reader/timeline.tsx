import { useMemo } from "preact/hooks";
import { createTooltipHandlers } from "../charts/tooltip.tsx";
import { formatDateTime } from "../core/format.ts";
import { Icon } from "../ui/icon.tsx";
import { hasFailed, type Step } from "./conversation.ts";

const MAX_BUCKETS = 220;
const LANES = [
  { name: "user", matchesStep: (step: Step) => step.type === "user" },
  { name: "assistant", matchesStep: (step: Step) => step.type === "assistant" },
  { name: "tool_call", matchesStep: (step: Step) => step.type === "tool_call" },
  { name: "failed", matchesStep: hasFailed },
];

/** Splits `steps` into equal buckets. A rectangle's opacity reflects how many of its steps match its lane. */
function renderBuckets(steps: readonly Step[]) {
  const bucketCount = Math.min(MAX_BUCKETS, steps.length);
  const width = Math.min(0.76 / bucketCount, 0.014);
  return LANES.flatMap(({ name, matchesStep }, laneIndex) => {
    const stepCounts = new Array<number>(bucketCount).fill(0);
    steps.forEach((step, index) => {
      const bucketIndex = Math.floor((index * bucketCount) / steps.length);
      if (matchesStep(step)) stepCounts[bucketIndex] = (stepCounts[bucketIndex] ?? 0) + 1;
    });
    const maxCount = Math.max(...stepCounts);
    return stepCounts.flatMap((stepCount, bucketIndex) =>
      stepCount === 0 ? (
        []
      ) : (
        <rect
          key={`${name} ${bucketIndex}`}
          class={name}
          x={(bucketIndex + 0.5) / bucketCount - width / 2}
          width={width}
          y={laneIndex + 0.12}
          height={0.76}
          opacity={0.35 + (0.65 * stepCount) / maxCount}
        />
      ),
    );
  });
}

interface Props {
  steps: readonly Step[];
  firstVisibleIndex: number;
  lastVisibleIndex: number;
  onSeek: (index: number) => void;
  onEnd: () => void;
}

export function Timeline({ steps, firstVisibleIndex, lastVisibleIndex, onSeek, onEnd }: Props) {
  const histogram = useMemo(
    () => (
      <svg viewBox={`0 0 1 ${LANES.length}`} preserveAspectRatio="none" aria-hidden="true">
        {renderBuckets(steps)}
      </svg>
    ),
    [steps],
  );
  const getIndexAtPointer = (event: PointerEvent) => {
    const { left, width } = (event.currentTarget as Element).getBoundingClientRect();
    return Math.max(0, Math.min(steps.length - 1, Math.floor(((event.clientX - left) / width) * steps.length)));
  };
  const tooltipHandlers = createTooltipHandlers((event) => {
    const index = getIndexAtPointer(event);
    if (event.buttons === 1) onSeek(index);
    const prompt = steps.findLast((step, stepIndex) => stepIndex <= index && step.type === "user");
    return [<b key="time">{formatDateTime(steps[index]?.time ?? 0)}</b>, prompt?.preview];
  });
  const toPercentage = (count: number) => `${(100 * count) / steps.length}%`;
  return (
    <div class="timeline">
      <div class="lanes" aria-hidden="true">
        <span>prompts</span>
        <span>replies</span>
        <span>tools</span>
        <span>failures</span>
      </div>
      <div
        class="track"
        role="slider"
        tabIndex={0}
        aria-label="Timeline"
        aria-valuemin={0}
        aria-valuemax={steps.length - 1}
        aria-valuenow={firstVisibleIndex}
        {...tooltipHandlers}
        onPointerDown={(event) => {
          event.currentTarget.setPointerCapture(event.pointerId);
          onSeek(getIndexAtPointer(event));
        }}
        onKeyDown={(event) => {
          const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
          if (direction)
            onSeek(
              Math.max(0, Math.min(steps.length - 1, firstVisibleIndex + direction * Math.ceil(steps.length / 50))),
            );
        }}
      >
        {histogram}
        <div
          class="viewport"
          style={{
            left: toPercentage(firstVisibleIndex),
            width: toPercentage(lastVisibleIndex - firstVisibleIndex + 1),
          }}
        />
      </div>
      <button type="button" class="button plain" title="Go to the end, and follow what is added (G)" onClick={onEnd}>
        <Icon name="down" />
        End
      </button>
    </div>
  );
}
