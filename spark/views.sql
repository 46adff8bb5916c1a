-- The main views of docs/sql.md, for Spark.

-- Nulls the token counters where `usage_counts` is false, because another lake's copy of the request is counted.
CREATE TEMPORARY VIEW event_facts AS
SELECT
  * EXCEPT (tokens_in, tokens_out, extra, usage_key, cache_read_tokens, cache_creation_tokens,
    cache_creation_1h_tokens, reasoning_tokens, web_searches, usage_counts, service_tier, logged_tier),
  logged_tier AS service_tier,
  if(usage_counts, tokens_in, NULL) AS tokens_in, if(usage_counts, tokens_out, NULL) AS tokens_out,
  if(usage_counts, extra, regexp_replace(extra,
    '"(usage_key|web_searches|(input_non_cached|cache_[a-z1_]+|reasoning)_tokens)":("[^"]*"|-?[0-9]+),', '')) AS extra,
  if(usage_counts, usage_key, NULL) AS usage_key,
  if(usage_counts, cache_read_tokens, NULL) AS cache_read_tokens,
  if(usage_counts, cache_creation_tokens, NULL) AS cache_creation_tokens,
  if(usage_counts, cache_creation_1h_tokens, NULL) AS cache_creation_1h_tokens,
  if(usage_counts, reasoning_tokens, NULL) AS reasoning_tokens,
  if(usage_counts, web_searches, NULL) AS web_searches
FROM published_events;

CREATE TEMPORARY VIEW events AS
SELECT ts, runtime, machine, session_id, project, event_type, text, tool_name, model, tokens_in, tokens_out, extra,
  batch AS filename
FROM event_facts;

-- Hook decisions form a separate session only if no conversation has the same `session_id`.
CREATE TEMPORARY VIEW session_facts AS
SELECT * EXCEPT (rank, last_step_key, abort_key, task_complete_key),
  coalesce(task_complete_key > last_step_key, false) AS is_turn_closed,
  coalesce(abort_key > last_step_key
    AND NOT coalesce(task_complete_key > last_step_key AND task_complete_key < abort_key, false), false) AS is_turn_aborted
FROM (
  SELECT *, row_number() OVER (PARTITION BY session_id ORDER BY runtime = 'hooks') AS rank
  FROM (
    SELECT
      runtime, session_id, min_by(project, (agent_id IS NOT NULL, sort_key)) FILTER (WHERE project <> '') AS project,
      coalesce(min(ts) FILTER (WHERE is_activity), max(ts)) AS first_ts,
      coalesce(max(ts) FILTER (WHERE is_activity), max(ts)) AS last_ts,
      count_if(is_activity AND event_type = 'user') AS user_msgs,
      count_if(is_activity AND event_type = 'assistant') AS assistant_msgs,
      count_if(is_activity AND event_type = 'tool_call') AS tool_calls,
      sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
      coalesce(max(source_stem_hash) FILTER (WHERE agent_id IS NULL), max(source_stem_hash)) AS oko_session_hash,
      coalesce(
        max_by(headline, (kind <> 'summary', sort_key)) FILTER (WHERE has_headline AND event_type = 'meta' AND kind <> 'task'),
        min_by(headline, sort_key) FILTER (WHERE has_headline AND (event_type = 'user' OR kind = 'task'))) AS title,
      max_by(git_branch, sort_key) FILTER (WHERE agent_id IS NULL AND git_branch <> '') AS git_branch,
      max_by(parent_session_id, (coalesce(kind, '') <> 'inherited', sort_key))
        FILTER (WHERE agent_id IS NULL AND parent_session_id NOT IN ('', session_id)) AS parent_session_id,
      max_by(headline, sort_key) FILTER (WHERE is_main_thread AND event_type = 'user') AS last_user_text,
      max_by(event_type, sort_key) FILTER (WHERE is_main_thread AND is_step) AS last_step,
      max(sort_key) FILTER (WHERE is_main_thread AND is_step) AS last_step_key,
      max(sort_key) FILTER (WHERE is_main_thread AND kind IN ('interrupted', 'error')) AS abort_key,
      max(sort_key) FILTER (WHERE is_main_thread AND kind = 'task_complete') AS task_complete_key
    FROM (
      SELECT *,
        (coalesce(seq, -1), ts, byte_offset) AS sort_key, agent_id IS NULL AND headline <> '' AS has_headline,
        agent_id IS NULL AND NOT sidechain AS is_main_thread,
        event_type IN ('user', 'assistant', 'tool_call', 'tool_result')
          OR kind IN ('completed', 'session.task_complete') AS is_step
      FROM event_facts
      WHERE session_id IS NOT NULL)
    GROUP BY runtime, session_id
    HAVING bool_or(is_activity) OR NOT bool_or(is_warmup)))
WHERE runtime <> 'hooks' OR rank = 1;

CREATE TEMPORARY VIEW sessions AS
SELECT * EXCEPT (last_user_text, last_step, is_turn_closed, is_turn_aborted) FROM session_facts;

-- A turn without a logged end counts as in progress until a timeout.
CREATE TEMPORARY VIEW interrupted_sessions AS
SELECT
  runtime, session_id, project, stopped_as, first_ts, last_ts, user_msgs, assistant_msgs, tool_calls, last_user_text
FROM (
  SELECT *,
    CASE WHEN last_step = 'user' OR (last_step = 'assistant' AND is_turn_aborted) THEN 'unanswered'
      WHEN last_step IN ('tool_call', 'tool_result') AND (is_turn_aborted OR NOT is_turn_closed) THEN 'cut_off_mid_tool'
    END AS stopped_as,
    unix_seconds(current_timestamp()) - timestampdiff(SECOND, TIMESTAMP_NTZ '1970-01-01 00:00:00', last_ts) AS idle_seconds
  FROM session_facts)
WHERE stopped_as IS NOT NULL AND (is_turn_aborted OR is_turn_closed
  OR NOT coalesce(idle_seconds > -300 AND idle_seconds < if(last_step = 'user', 300, 3600), false));

CREATE TEMPORARY VIEW tools_daily AS
SELECT CAST(ts AS DATE) AS day, runtime, tool_name, count(*) AS calls, count(DISTINCT session_id) AS sessions
FROM event_facts
WHERE event_type = 'tool_call' AND tool_name IS NOT NULL AND NOT is_warmup
GROUP BY ALL;

CREATE TEMPORARY VIEW tokens_daily AS
SELECT
  CAST(ts AS DATE) AS day, runtime, model, sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
  count(DISTINCT session_id) AS sessions
FROM events
WHERE tokens_in IS NOT NULL OR tokens_out IS NOT NULL
GROUP BY ALL;

CREATE TEMPORARY VIEW labels AS SELECT * EXCEPT (line) FROM published_label_lines;
