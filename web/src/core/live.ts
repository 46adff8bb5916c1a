// Long-polls the server for changes to the lake.

import { ApiError, getJson } from "./api.ts";
import { Store } from "./store.ts";

export type ConnectionState = "connecting" | "streaming" | "idle" | "stale" | "offline" | "unauthorized";

interface ChangesResponse {
  version: number;
  lake: string;
  streaming: boolean;
  behind: string | null;
  sessions?: string[];
}

export const connectionState = new Store<ConnectionState>("connecting");
/** Why the lake is missing events from its sources, or null if it is up to date. */
export const staleWarning = new Store<string | null>(null);
export const lakePath = new Store("");
/** The ids of the sessions affected by the latest change, or null if any session may have changed. */
export const changedSessionIds = new Store<string[] | null>(null);

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const waitForVisibilityChange = () =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));

export async function pollChanges(): Promise<never> {
  let version: number | undefined;
  for (;;) {
    // Browsers allow six connections per server across all tabs, so hidden tabs do not poll.
    while (document.hidden) await waitForVisibilityChange();
    try {
      const changes = await getJson<ChangesResponse>("changes", { after: version });
      const state = changes.behind ? "stale" : changes.streaming ? "streaming" : "idle";
      if (staleWarning.value !== changes.behind) staleWarning.set(changes.behind);
      if (connectionState.value !== state) connectionState.set(state);
      if (lakePath.value !== changes.lake) lakePath.set(changes.lake);
      if (changes.version !== version) changedSessionIds.set(changes.sessions ?? null);
      version = changes.version;
    } catch (error) {
      connectionState.set(error instanceof ApiError && error.status === 401 ? "unauthorized" : "offline");
      version = undefined;
      await sleep(2000);
    }
  }
}
