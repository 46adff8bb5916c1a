import { elementScroll, observeElementOffset, observeElementRect, Virtualizer } from "@tanstack/virtual-core";
import type { ComponentChildren, RefObject } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useForceUpdate } from "../core/store.ts";

export interface VirtualListState<T> {
  rows: readonly T[];
  scroller: RefObject<HTMLDivElement | null>;
  list: Virtualizer<HTMLDivElement, HTMLDivElement>;
}

/** Renders only the rows near the viewport. `getKey` and `estimateHeight` must be stable across renders. */
export function useVirtualList<T>(
  rows: readonly T[],
  getKey: (row: T) => string | number,
  estimateHeight: (row: T) => number,
): VirtualListState<T> {
  const scroller = useRef<HTMLDivElement>(null);
  const forceUpdate = useForceUpdate();
  const options = useMemo(
    () => ({
      count: rows.length,
      getItemKey: (index: number) => (index < rows.length ? getKey(rows[index] as T) : index),
      estimateSize: (index: number) => estimateHeight(rows[index] as T),
      getScrollElement: () => scroller.current,
      overscan: 10,

      paddingEnd: 24,
      initialRect: { width: innerWidth, height: innerHeight },
      scrollToFn: elementScroll,
      observeElementRect,
      observeElementOffset,
      onChange: () => forceUpdate(),
    }),
    [rows, getKey, estimateHeight, forceUpdate],
  );
  const [list] = useState(() => new Virtualizer<HTMLDivElement, HTMLDivElement>(options));
  list.setOptions(options);
  useLayoutEffect(() => list._didMount(), [list]);
  useLayoutEffect(() => list._willUpdate());
  return { rows, scroller, list };
}

interface Props<T> {
  of: VirtualListState<T>;
  label: string;
  class?: string;
  onScroll?: (scroller: HTMLDivElement) => void;
  children: (row: T, index: number) => ComponentChildren;
}

export function VirtualList<T>({ of: { rows, scroller, list }, label, onScroll, children, ...props }: Props<T>) {
  const virtualItems = list.getVirtualItems();
  return (
    <div
      ref={scroller}
      class={`virtual ${props.class ?? ""}`}
      role="feed"
      aria-label={label}
      tabIndex={-1}
      onScroll={(event) => onScroll?.(event.currentTarget)}
    >
      <div style={{ height: `${list.getTotalSize()}px` }}>
        <div style={{ paddingTop: `${virtualItems[0]?.start ?? 0}px` }}>
          {virtualItems.map((item) => (
            <div key={item.key} data-index={item.index} ref={list.measureElement}>
              {children(rows[item.index] as T, item.index)}
            </div>
          ))}
        </div>
      </div>
    </div>
  );
}
