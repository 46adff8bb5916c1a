-- Deduplicates published events, and each request's tokens, across lakes.
-- Requires `published_rows` and `published_labels`, the raw published files. Must run in both Spark and DuckDB.

-- While a lake republishes a day, that day's events temporarily exist in two files.
CREATE TEMPORARY VIEW usage_reports AS
SELECT DISTINCT lake, runtime, usage_key, event_id, tokens_in, tokens_out, web_searches
FROM published_rows
WHERE usage_key IS NOT NULL;

-- A lake's rows for one request sum to the latest usage report that it ingested, but lakes split that sum differently.
-- Therefore only one lake's rows are counted: the lake with the highest totals, then with the most reports.
CREATE TEMPORARY VIEW usage_owners AS
SELECT runtime, usage_key, max_by(lake, (total_out, total_in, searches, reports, lake)) AS lake
FROM (
  SELECT
    lake, runtime, usage_key, coalesce(sum(tokens_out), 0) AS total_out, coalesce(sum(tokens_in), 0) AS total_in,
    coalesce(sum(web_searches), 0) AS searches, count(*) AS reports
  FROM usage_reports
  GROUP BY lake, runtime, usage_key) AS totals
GROUP BY runtime, usage_key
HAVING count(*) > 1;

-- Selects one copy of each duplicated event: the copy whose tokens are counted, otherwise the one in the highest batch.
CREATE TEMPORARY VIEW event_owners AS
SELECT r.event_id, max_by(r.batch, (coalesce(u.lake = r.lake, false), r.batch)) AS batch
FROM published_rows AS r
LEFT JOIN usage_owners AS u ON u.runtime = r.runtime AND u.usage_key = r.usage_key
WHERE r.event_id IN (SELECT event_id FROM published_rows GROUP BY event_id HAVING count(*) > 1)
GROUP BY r.event_id;

-- Legacy (0.x) rows have no stable id. They are superseded by any lake that has re-ingested the session. Re-ingestion
-- covers a session from its start, except for hook decision logs, whose oldest records may have been deleted.
CREATE TEMPORARY VIEW reread_sessions AS
SELECT
  runtime, session_id, min(CASE WHEN runtime = 'hooks' AND NOT has_old THEN first_ts END) AS first_ts,
  max(CASE WHEN NOT has_old THEN last_ts END) AS last_ts
FROM (
  SELECT runtime, session_id, min(ts) AS first_ts, max(ts) AS last_ts, bool_or(event_id LIKE 'old-%') AS has_old
  FROM published_rows
  GROUP BY lake, runtime, session_id) AS spans
GROUP BY runtime, session_id
HAVING bool_or(has_old) AND NOT bool_and(has_old);

-- The last five columns come from `extra`: batches have no column for warm-ups, the region or the exact prompt size,
-- and older batches store `standard` for any tier that was not listed. The rules are those of `event_facts` in views.sql.
CREATE TEMPORARY VIEW published_events AS
SELECT r.*, coalesce(u.lake = r.lake, true) AS usage_counts,
  coalesce(contains(r.extra, '"warmup":true'), false) AS is_warmup,
  NOT coalesce(contains(r.extra, '"warmup":true'), false) AND NOT (r.event_type = 'meta'
    AND coalesce(r.kind, '') IN ('title', 'title_change', 'summary', 'inherited', 'injected', 'usage')) AS is_activity,
  CASE WHEN r.service_tier <> 'standard' OR coalesce(r.tokens_in, r.tokens_out) IS NULL THEN r.service_tier
    WHEN regexp_extract(r.extra, '"speed":"([^"]*)"', 1) NOT IN ('', 'standard')
      THEN regexp_extract(r.extra, '"speed":"([^"]*)"', 1)
    WHEN regexp_extract(r.extra, '"service_tier":"([^"]*)"', 1) NOT IN ('', 'standard', 'default', 'auto')
      THEN regexp_extract(r.extra, '"service_tier":"([^"]*)"', 1)
    ELSE 'standard' END AS logged_tier,
  CASE WHEN regexp_extract(r.extra, '"inference_geo":"([^"]*)"', 1) NOT IN ('', 'global', 'not_available')
    THEN regexp_extract(r.extra, '"inference_geo":"([^"]*)"', 1) END AS inference_geo,
  CASE WHEN r.kind IN ('settings', 'totals') OR r.usage_key = r.session_id THEN 0
    ELSE coalesce(try_cast(regexp_extract(r.extra, '"prompt_tokens":([0-9]+)', 1) AS BIGINT), r.tokens_in, 0)
    END AS prompt_size
FROM published_rows AS r
LEFT JOIN usage_owners AS u ON u.runtime = r.runtime AND u.usage_key = r.usage_key
LEFT JOIN event_owners AS e ON e.event_id = r.event_id
LEFT JOIN reread_sessions AS s ON s.runtime = r.runtime AND s.session_id = r.session_id
WHERE coalesce(e.batch = r.batch, true)
  AND NOT coalesce(r.event_id LIKE 'old-%' AND r.ts BETWEEN coalesce(s.first_ts, r.ts) AND s.last_ts, false);

CREATE TEMPORARY VIEW published_label_lines AS
SELECT ts, session_id, runtime, aspect, value, note, source, max(batch) AS filename, max(line) AS line
FROM published_labels
GROUP BY ts, session_id, runtime, aspect, value, note, source;
