// API response types that several screens share.

import { formatDollars, sumBy } from "./format.ts";
import type { ReportSection } from "./requests.ts";

export interface SessionId {
  runtime: string;
  session_id: string;
}

export interface Session extends SessionId {
  project: string | null;
  title: string | null;
  first_ts: string | null;
  last_ts: string | null;
  user_msgs: number;
  tool_calls: number;
  tokens_in: number | null;
  tokens_out: number | null;
  git_branch: string | null;
  parent_session_id: string | null;
  /** Set for a sub-agent that shares its parent's `session_id`. */
  agent_id?: string;
}

export interface InterruptedSession extends SessionId {
  project: string | null;
  stopped_as: "unanswered" | "cut_off_mid_tool";
  last_ts: string | null;
  last_user_text: string | null;
}

export interface Usage {
  tokens_in: number;
  tokens_out: number;
  cache_read_tokens: number;
  cost_usd: number | null;
  unpriced_tokens: number;
  unpriced_models: string[];
}

export interface Project {
  project: string | null;
  runtime: string;
}

export interface SessionsReport {
  sessions: ReportSection<Session>;
  interrupted: ReportSection<InterruptedSession>;
  working: ReportSection<SessionId>;
  sub_agents: ReportSection<Omit<Session, "project" | "user_msgs" | "git_branch" | "parent_session_id">>;
  costs: ReportSection<SessionId & Usage>;
  projects: ReportSection<Project>;
}

export const getSessionKey = (session: { runtime: string | null; session_id: string | null }) =>
  `${session.runtime}/${session.session_id}`;

export const STOP_REASON_LABELS = { unanswered: "unanswered", cut_off_mid_tool: "cut off in a tool" };

/** Appends a plus sign if some tokens have no price. */
export function formatTotalCost(rows: Usage[]): string {
  const cost = sumBy(rows, (row) => row.cost_usd ?? 0);
  if (!rows.some((row) => row.unpriced_tokens > 0)) return formatDollars(cost);
  return cost > 0 ? `${formatDollars(cost)}+` : "no price";
}
