import { buildHref, getCurrentParams, type Params, updateParams } from "./route.ts";

// Remove the token from the URL immediately, so that it does not leak through a copied link or a screenshot.
const urlToken = getCurrentParams().token;
if (urlToken) {
  localStorage.setItem("token", urlToken);
  updateParams({ token: null });
}

export class ApiError extends Error {
  /** The HTTP status, or 0 for a network error. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export async function fetchApi(endpoint: string, params: Params, init: RequestInit = {}): Promise<Response> {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(buildHref(`/api/${endpoint}`, params), { ...init, headers }).catch(() => {
    throw new ApiError(0, "The server does not answer. Is “transcript-lake serve” still running?");
  });
  if (!response.ok) throw new ApiError(response.status, (await response.json()).error);
  return response;
}

export async function getJson<T>(endpoint: string, params: Params = {}, signal?: AbortSignal): Promise<T> {
  return (await fetchApi(endpoint, params, { signal })).json();
}

export async function postJson<T>(endpoint: string, body: object): Promise<T> {
  const init = { method: "POST", body: new Blob([JSON.stringify(body)], { type: "application/json" }) };
  return (await fetchApi(endpoint, {}, init)).json();
}

export function downloadBlob(content: Blob, fileName: string): void {
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: fileName });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
