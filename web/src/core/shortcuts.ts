import { useLayoutEffect } from "preact/hooks";

function isTextInput(target: EventTarget | null): boolean {
  return target instanceof Element && target.matches("input:not([type=checkbox]), textarea, select");
}

/** Binds single keys, such as "j", while the component is mounted and no text input has focus. */
export function useKeyboardShortcuts(actions: Record<string, () => void>): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent) => {
      const action = Object.hasOwn(actions, event.key) ? actions[event.key] : undefined;
      const shouldIgnore = event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented;
      if (!action || shouldIgnore || isTextInput(event.target) || document.querySelector(":modal, :popover-open"))
        return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  });
}
