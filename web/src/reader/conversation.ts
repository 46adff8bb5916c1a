// Client-side state of a conversation: an outline of all events, and a cache of the event texts loaded so far.

import { getJson } from "../core/api.ts";
import { changedSessionIds } from "../core/live.ts";
import type { SessionId } from "../core/records.ts";
import type { Params } from "../core/route.ts";
import { Store } from "../core/store.ts";
import type { MaskedValue } from "../text/annotated.tsx";

export interface SessionSummary extends SessionId {
  title: string | null;
  project: string | null;
  git_branch: string | null;
  parent_session_id: string | null;
  is_sub_agent: boolean;
  first_ts: string | null;
  last_ts: string | null;
  resume: string | null;
  models: string[];
}

export interface Step {
  key: number;
  type: string;
  time: number;
  /** The tool name, or the kind of a `meta` event. */
  name: string;
  /** The start of a prompt, or of a sub-agent's task. */
  preview: string;
  bytes: number;
  failed: boolean;
  inherited: boolean;
  agent: string;
  /** The result of a tool call. It is rendered inside the call's step. */
  result?: Step;
  isPaired: boolean;
}

export interface StoredEvent {
  key: number;
  text: string;
  model: string | null;
  masked?: MaskedValue[];
  cut_bytes?: number;
  decision?: string;
}

type OutlineItem = [
  key: number,
  type: string,
  time: number,
  name: string,
  preview: string,
  bytes: number,
  callIndex: number,
  failed: boolean,
  inherited: boolean,
  agent: string,
];

interface Outline extends SessionSummary {
  edition: string;
  from: number;
  items: OutlineItem[];
  events: StoredEvent[];
}

const MAX_KEYS_PER_REQUEST = 200;

export const hasFailed = (step: Step) =>
  step.failed || !!step.result?.failed || (step.type === "meta" && step.name === "error");
export const getCallDuration = (step: Step) =>
  step.result && step.time ? Math.max(0, step.result.time - step.time) : undefined;

export class Conversation {
  readonly state = new Store<{ summary?: SessionSummary; steps: Step[]; error?: Error }>({ steps: [] });
  readonly eventsByKey = new Store(new Map<number, StoredEvent>());
  readonly #sessionParams: Params;
  readonly #requestedKeys = new Set<number>();
  #allSteps: Step[] = [];
  #generation = "";
  #isLoading = false;
  #isStale = false;

  constructor(id: string, runtime: string | undefined) {
    this.#sessionParams = { id, runtime };
  }

  /** Loads the outline and refreshes it on each change. Returns the unsubscribe function. */
  subscribe(): () => void {
    this.#refresh();
    return changedSessionIds.subscribe(() => {
      const id = this.state.value.summary?.session_id;
      if (!id || !changedSessionIds.value || changedSessionIds.value.includes(id)) this.#refresh();
    });
  }

  async loadEvents(keys: number[]): Promise<void> {
    const missingKeys = keys
      .filter((key) => !this.eventsByKey.value.has(key) && !this.#requestedKeys.has(key))
      .slice(0, MAX_KEYS_PER_REQUEST);
    if (missingKeys.length === 0) return;
    for (const key of missingKeys) this.#requestedKeys.add(key);
    try {
      this.#cacheEvents(await getJson<StoredEvent[]>("events", { ...this.#sessionParams, keys: missingKeys.join() }));
    } catch {
      // The top bar already reports connection errors. The next render retries these keys.
      for (const key of missingKeys) this.#requestedKeys.delete(key);
    }
  }

  #cacheEvents(events: StoredEvent[]): void {
    for (const event of events) this.eventsByKey.value.set(event.key, event);
    this.eventsByKey.set(this.eventsByKey.value);
  }

  async #refresh(): Promise<void> {
    this.#isStale = true;
    if (this.#isLoading) return;
    this.#isLoading = true;
    while (this.#isStale) {
      this.#isStale = false;
      try {
        this.#applyOutline(
          await getJson<Outline>("outline", {
            ...this.#sessionParams,
            edition: this.#generation,
            known: this.#allSteps.length,
          }),
        );
      } catch (error) {
        this.state.set({ ...this.state.value, error: error as Error });
      }
    }
    this.#isLoading = false;
  }

  #applyOutline({ edition: generation, from, items, events, ...summary }: Outline): void {
    if (generation === this.#generation && items.length === 0 && !this.state.value.error) return;
    // Invalidate the cache: a remask may have changed the texts.
    if (generation !== this.#generation && !changedSessionIds.value) {
      this.eventsByKey.value.clear();
      this.#requestedKeys.clear();
    }
    this.#generation = generation;
    this.#allSteps.length = from;
    for (const [key, type, time, name, preview, bytes, callIndex, failed, inherited, agent] of items) {
      const callStep = this.#allSteps[callIndex];
      const step = { key, type, time, name, preview, bytes, failed, inherited, agent, isPaired: !!callStep };
      if (callStep) this.#allSteps[callIndex] = { ...callStep, result: step };
      this.#allSteps.push(step);
    }
    this.#cacheEvents(events);
    this.state.set({ summary, steps: this.#allSteps.filter((step) => !step.isPaired) });
  }
}
