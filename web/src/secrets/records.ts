import type { MaskedValue } from "../text/annotated.tsx";

export type ResolutionStatus = "open" | "rotated" | "harmless";

/** A row of the view `masked_secrets`. */
export interface Secret extends MaskedValue {
  id: string;
  class: string;
  confidence: "low" | "medium" | "high";
  status: ResolutionStatus | "reopened";
  account: string | null;
  first_seen: string | null;
  last_seen: string | null;
  events: number;
  sessions: number;
  session_ids: string[];
  context: string | null;
  context_event_id: string | null;
  context_session_id: string | null;
  context_runtime: string | null;
}

export const isResolved = (secret: Secret) => secret.status === "rotated" || secret.status === "harmless";
