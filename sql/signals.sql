-- The views that join the lake to Oko's index. docs/oko.md describes them.
--
-- The program reads the index itself, so DuckDB needs no extension and no network. It passes the two tables as NDJSON
-- files, whose paths are in the variables below. Timestamps are epoch milliseconds.

-- REQUIRES-OKO
CREATE TABLE oko_sessions AS
FROM read_json(getvariable('oko_sessions_file'), format = 'newline_delimited',
  columns = {session_id: 'VARCHAR', cwd: 'VARCHAR', mtime_ms: 'BIGINT'});

-- REQUIRES-OKO
CREATE TABLE oko_terms AS
FROM read_json(getvariable('oko_terms_file'), format = 'newline_delimited',
  columns = {session_id: 'VARCHAR', word: 'VARCHAR', severity: 'VARCHAR', hits: 'BIGINT', last_seen_ms: 'BIGINT'})
WHERE session_id IS NOT NULL;

-- Maps each Oko session with a term to one lake session. Oko identifies a session by id or by file name, of which the
-- lake stores a digest. A conversation takes precedence over hook decisions, then an id match over a digest match.
CREATE VIEW oko_frustrated_sessions AS
SELECT scored.*, lake.session_id AS lake_session_id, lake.runtime, lake.project, lake.first_ts, lake.last_ts,
  lake.user_msgs
FROM (
  SELECT session_id,
    sum(hits * CASE severity WHEN 'strong' THEN 3 WHEN 'moderate' THEN 2 ELSE 1 END::HUGEINT) AS frustration_score,
    sum(hits) AS term_hits, count(DISTINCT word) AS distinct_terms
  FROM oko_terms
  GROUP BY session_id) AS scored
LEFT JOIN (SELECT *, unnest([sha256(session_id), oko_session_hash]) AS digest FROM sessions) AS lake
  ON lake.digest = sha256(scored.session_id)
QUALIFY row_number() OVER (
  PARTITION BY scored.session_id
  ORDER BY lake.runtime = 'hooks', lake.session_id <> scored.session_id, lake.last_ts DESC, lake.runtime) = 1;

CREATE VIEW oko_frustration AS
SELECT
  session_id, frustration_score, term_hits, distinct_terms,
  coalesce(runtime, CASE WHEN starts_with(session_id, 'rollout-') THEN 'codex' END) AS runtime,
  coalesce(project, cwd) AS project, first_ts, last_ts, user_msgs
FROM oko_frustrated_sessions
LEFT JOIN (SELECT session_id, max(cwd) AS cwd FROM oko_sessions GROUP BY session_id) USING (session_id)
ORDER BY frustration_score DESC, session_id;

CREATE VIEW hook_frustration_overlap AS
WITH blocked AS MATERIALIZED (
  SELECT DISTINCT session_id FROM hook_decisions WHERE decision = 'block' AND session_id IS NOT NULL)
SELECT
  (SELECT count(*) FROM blocked) AS hook_blocked_sessions,
  count(DISTINCT coalesce(lake_session_id, session_id)) AS frustrated_sessions,
  count(DISTINCT coalesce(lake_session_id, session_id))
    FILTER (session_id IN (FROM blocked) OR lake_session_id IN (FROM blocked)) AS overlap_sessions
FROM oko_frustrated_sessions;

CREATE VIEW hook_frustration_daily AS
SELECT
  day, coalesce(hook_blocks, 0) AS hook_blocks, coalesce(blocked_sessions, 0) AS blocked_sessions,
  coalesce(frustrated_sessions, 0) AS frustrated_sessions, coalesce(term_hits, 0) AS term_hits
FROM (
  SELECT ts::DATE AS day, count(*) AS hook_blocks, count(DISTINCT session_id) AS blocked_sessions
  FROM hook_decisions
  WHERE decision = 'block' AND ts IS NOT NULL
  GROUP BY day)
FULL JOIN (
  SELECT epoch_ms(last_seen_ms)::DATE AS day, count(DISTINCT session_id) AS frustrated_sessions, sum(hits) AS term_hits
  FROM oko_terms
  WHERE last_seen_ms IS NOT NULL
  GROUP BY day) USING (day)
ORDER BY day DESC;

CREATE VIEW oko_lake_freshness AS
SELECT 'oko-index' AS source, epoch_ms(max(mtime_ms)) AS newest_activity, count(*) AS items FROM oko_sessions
UNION ALL
SELECT 'lake:' || runtime, max(last_ts), count(DISTINCT session_id) FROM activity GROUP BY runtime
ORDER BY newest_activity DESC, source DESC;
