// The URL holds the page state: the path selects the screen, and the query string holds all other state.

import { Store, useStore } from "./store.ts";

export type Params = Record<string, string | number | null | undefined>;

const currentUrl = new Store(new URL(location.href));
addEventListener("popstate", () => currentUrl.set(new URL(location.href)));

export function buildHref(path: string, params: Params = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(params)) {
    if (value !== undefined && value !== null && value !== "") query.set(name, String(value));
  }
  return query.size > 0 ? `${path}?${query}` : path;
}

let navigationCount = 0;
/** The number of history entries pushed so far. */
export const getNavigationCount = () => navigationCount;

export function navigate(targetUrl: string, mode: "push" | "replace" = "push"): void {
  const url = new URL(targetUrl, location.href);
  if (mode === "push") navigationCount++;
  currentUrl.set(url);
  try {
    history[mode === "push" ? "pushState" : "replaceState"](null, "", url);
  } catch {
    // Safari rate-limits history updates, and fast typing can exceed the limit.
  }
}

export function getCurrentPath(): string {
  return currentUrl.value.pathname;
}

export function getCurrentParams(): Record<string, string | undefined> {
  return Object.fromEntries(currentUrl.value.searchParams);
}

/** Returns the current URL with `changes` applied to its query parameters. */
export function buildUpdatedHref(changes: Params): string {
  return buildHref(getCurrentPath(), { ...getCurrentParams(), ...changes });
}

export function updateParams(changes: Params): void {
  navigate(buildUpdatedHref(changes), "replace");
}

export function useParams(): Record<string, string | undefined> {
  useStore(currentUrl);
  return getCurrentParams();
}

/** Returns the filter parameters that all screens share. */
export function getFilterParams(): Params {
  const { runtime, project, since, until } = getCurrentParams();
  return { runtime, project, since, until };
}

export function buildSessionHref(
  session: { runtime: string | null; session_id: string | null },
  extraParams: Params = {},
) {
  const retainedParams =
    getCurrentPath() === "/sessions" ? { ...getCurrentParams(), at: null, mark: null } : getFilterParams();
  return buildHref("/sessions", { ...retainedParams, id: session.session_id, of: session.runtime, ...extraParams });
}

/** Handles clicks on internal links with client-side navigation. */
export function handleLinkClick(event: MouseEvent): void {
  const link = event.target instanceof Element ? event.target.closest("a[href^='/']") : null;
  if (!link || event.button !== 0 || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  navigate(link.getAttribute("href") ?? "/");
}
