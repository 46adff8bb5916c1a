-- The files that `transcript-lake publish` writes, as Spark tables. Run this, once.sql and views.sql, in that
-- order, with the variable `destination` set to a directory or an s3a:// URL. docs/teams.md has an example.

CREATE TEMPORARY VIEW published_rows (
  ts TIMESTAMP_NTZ, runtime STRING, machine STRING, session_id STRING, project STRING, event_type STRING,
  text STRING, tool_name STRING, model STRING, tokens_in BIGINT, tokens_out BIGINT, extra STRING,
  lake STRING, batch STRING, event_id STRING, byte_offset BIGINT, kind STRING, seq INT, sidechain BOOLEAN,
  agent_id STRING, call_id STRING, is_error BOOLEAN, git_branch STRING, parent_session_id STRING, source_stem_hash STRING,
  masked STRING, usage_key STRING, cache_read_tokens BIGINT, cache_creation_tokens BIGINT,
  cache_creation_1h_tokens BIGINT, reasoning_tokens BIGINT, web_searches BIGINT, service_tier STRING,
  prompt_above INT, headline STRING, date STRING)
USING parquet OPTIONS (path '${destination}/events');

CREATE TEMPORARY VIEW published_labels (
  ts TIMESTAMP_NTZ, session_id STRING, runtime STRING, aspect STRING, value STRING, note STRING, source STRING,
  line BIGINT, batch STRING, lake STRING)
USING parquet OPTIONS (path '${destination}/labels');
