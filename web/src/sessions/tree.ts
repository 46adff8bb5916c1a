import { parseTimestamp } from "../core/format.ts";
import { getSessionKey, type Session, type SessionsReport } from "../core/records.ts";

export interface TreeRow {
  key: string;
  session: Session;
  /** Whether the row is nested under a parent row. */
  isChild: boolean;
  childCount: number;
}

export const getListKey = (session: Session) =>
  getSessionKey(session) + (session.agent_id ? `/${session.agent_id}` : "");

/** Returns the sessions, followed by the sub-agents that share their parent's session id. */
export function listSessionsWithSubAgents({ sessions, sub_agents }: SessionsReport): Session[] {
  const sessionsByKey = new Map(sessions.rows.map((session) => [getSessionKey(session), session]));
  const agents = sub_agents.rows.flatMap((agent) => {
    const parent = sessionsByKey.get(getSessionKey(agent));
    return parent ? { ...parent, ...agent, user_msgs: 0, parent_session_id: parent.session_id } : [];
  });
  return [...sessions.rows, ...agents];
}

/** Nests sub-agents and forks under their topmost ancestor in `sessions`. Groups keep their input order. */
export function buildTreeRows(
  sessions: Session[],
  isExpanded: (key: string, childKeys: string[]) => boolean,
): TreeRow[] {
  const sessionsByKey = new Map(sessions.map((session) => [getListKey(session), session]));
  const findRoot = (session: Session) => {
    const visited = new Set([session]);
    for (let root = session; ; visited.add(root)) {
      const parent = sessionsByKey.get(getSessionKey({ runtime: root.runtime, session_id: root.parent_session_id }));
      if (!parent) return root;
      if (visited.has(parent)) return session;
      root = parent;
    }
  };
  return [...Map.groupBy(sessions, findRoot)].flatMap(([root, members]) => {
    const key = getListKey(root);
    const children = members
      .filter((session) => session !== root)
      .sort((a, b) => parseTimestamp(a.first_ts) - parseTimestamp(b.first_ts))
      .map((session) => ({ key: getListKey(session), session, isChild: true, childCount: 0 }));
    const childKeys = children.map((child) => child.key);
    return [
      { key, session: root, isChild: false, childCount: childKeys.length },
      ...(isExpanded(key, childKeys) ? children : []),
    ];
  });
}
