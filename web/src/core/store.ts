import { useLayoutEffect, useReducer } from "preact/hooks";

/** An observable value shared between components. */
export class Store<T> {
  value: T;
  readonly #listeners = new Set<() => void>();

  constructor(value: T) {
    this.value = value;
  }

  set(value: T): void {
    this.value = value;
    for (const listener of [...this.#listeners]) listener();
  }

  subscribe(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}

export function useForceUpdate(): () => void {
  return useReducer<number, void>((count) => count + 1, 0)[1];
}

export function useStore<T>(store: Store<T>): T {
  const forceUpdate = useForceUpdate();
  const { value } = store;
  useLayoutEffect(() => {
    // Another component's effect may have changed the value since this render.
    if (store.value !== value) forceUpdate();
    return store.subscribe(forceUpdate);
  }, [store]);
  return value;
}
