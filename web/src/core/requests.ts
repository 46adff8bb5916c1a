import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { getJson } from "./api.ts";
import { changedSessionIds } from "./live.ts";
import { buildHref, type Params } from "./route.ts";

/** While a request is pending, `data` holds the previous response. */
export interface RequestState<T> {
  data?: T;
  error?: Error;
  isLoading: boolean;
}

export interface ReportSection<Row> {
  sql: string;
  rows: Row[];
}

/** Keeps at most one request in flight. If `params` changes meanwhile, only its latest value is sent next. */
export function useApiRequest<T>(endpoint: string, params: Params | null): RequestState<T> {
  const [state, setState] = useState<RequestState<T> & { completedUrl?: string }>({ isLoading: false });
  const activeRequest = useRef<AbortController | null>(null);
  const requestUrl = params && buildHref(endpoint, params);
  useLayoutEffect(() => {
    if (!requestUrl || !params || activeRequest.current || state.completedUrl === requestUrl) return;
    activeRequest.current = new AbortController();
    getJson<T>(endpoint, params, activeRequest.current.signal)
      .then(
        (data) => ({ data }),
        (error: Error) => ({ error }),
      )
      .then((result) => {
        activeRequest.current = null;
        setState({ ...result, isLoading: false, completedUrl: requestUrl });
      });
  });
  useLayoutEffect(() => () => activeRequest.current?.abort(), []);
  return requestUrl ? { ...state, isLoading: state.completedUrl !== requestUrl } : { isLoading: false };
}

const MIN_REFRESH_DELAY_MS = 1000;
// Reports run DuckDB. Waiting 20 times a request's duration limits refreshes to about 5% of the time.
const REFRESH_DELAY_FACTOR = 20;

/**
 * Loads a report with stale-while-revalidate, and reloads it when the lake changes (only for changes to the session
 * `sessionId`, if set). Sends no request while `params` is null.
 */
export function useReport<T>(endpoint: string, params: Params | null = {}, sessionId?: string): RequestState<T> {
  const [state, setState] = useState<RequestState<T>>({ isLoading: true });
  const requestUrl = params && buildHref(endpoint, params);
  // `requestUrl` covers both `endpoint` and `params` in the dependency list.
  useLayoutEffect(() => {
    if (!params) return;
    const abortController = new AbortController();
    let isStale = false;
    let isThrottled = false;
    const loadReport = async (stale: 0 | 1) => {
      isThrottled = true;
      isStale = false;
      const startTime = performance.now();
      try {
        const data = await getJson<T & { stale: boolean }>(endpoint, { ...params, stale }, abortController.signal);
        setState({ data, isLoading: false });
        if (data.stale) return void loadReport(0);
      } catch (error) {
        if (abortController.signal.aborted) return;
        setState((previous) =>
          previous.isLoading || !previous.data ? { error: error as Error, isLoading: false } : previous,
        );
      }
      const delayMs = Math.max(MIN_REFRESH_DELAY_MS, (performance.now() - startTime) * REFRESH_DELAY_FACTOR);
      setTimeout(() => {
        isThrottled = false;
        if (isStale && !abortController.signal.aborted) loadReport(0);
      }, delayMs);
    };
    setState((previous) => ({ data: previous.data, isLoading: true }));
    loadReport(1);
    const unsubscribe = changedSessionIds.subscribe(() => {
      if (sessionId && changedSessionIds.value && !changedSessionIds.value.includes(sessionId)) return;
      isStale = true;
      if (!isThrottled) loadReport(0);
    });
    return () => {
      abortController.abort();
      unsubscribe();
    };
  }, [requestUrl, sessionId]);
  return state;
}
