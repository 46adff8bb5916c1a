import type { ComponentChildren } from "preact";
import { Store, useStore } from "../core/store.ts";

const tooltipState = new Store<{ x: number; y: number; content: ComponentChildren } | null>(null);
const hideTooltip = () => tooltipState.value && tooltipState.set(null);
addEventListener("click", hideTooltip);
addEventListener("scroll", hideTooltip, true);

/** Returns pointer event handlers that show a tooltip next to the pointer. */
export function createTooltipHandlers(renderContent: (event: PointerEvent) => ComponentChildren) {
  return {
    onPointerMove: (event: PointerEvent) =>
      tooltipState.set({ x: event.clientX, y: event.clientY, content: renderContent(event) }),
    onPointerLeave: hideTooltip,
  };
}

export function Tooltip() {
  const tooltip = useStore(tooltipState);
  if (!tooltip) return null;
  const computeOffset = (position: number, viewportSize: number) =>
    position > viewportSize * 0.65 ? `calc(${position - 12}px - 100%)` : `${position + 14}px`;
  return (
    <div
      class="tooltip"
      style={{ translate: `${computeOffset(tooltip.x, innerWidth)} ${computeOffset(tooltip.y, innerHeight)}` }}
    >
      {tooltip.content}
    </div>
  );
}
