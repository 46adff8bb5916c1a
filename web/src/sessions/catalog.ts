import { useMemo } from "preact/hooks";
import { getSessionKey, type SessionsReport } from "../core/records.ts";
import { useReport } from "../core/requests.ts";

/** Returns the newest sessions, with their titles and projects, for lookups by other screens. */
export function useSessionCatalog() {
  const report = useReport<SessionsReport>("sessions").data;
  return useMemo(() => {
    const sessions = report?.sessions.rows ?? [];
    return {
      sessions,
      projects: report?.projects.rows,
      titles: new Map(sessions.map((session) => [getSessionKey(session), session.title])),
    };
  }, [report]);
}
