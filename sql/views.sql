-- The views over a lake, whose root is in the variable `lake_data`. docs/sql.md describes them.
--
-- The program parses this file as a list of named queries and passes DuckDB only those that a command needs.
-- It replaces `lake_lines` with a snapshot of the partitions, and reads `event_facts`, `session_parts` and `activity`
-- from the Parquet cache where possible. Those three views must therefore give the same query results when they are
-- computed over any split of a partition's lines and then concatenated.
--
-- A comment of the form `$name` starts a parameter, and the comment `$end` ends it. The program replaces the text
-- between them, which is the value for other DuckDB clients. A missing parameter is an error.

SET TimeZone = 'UTC';

-- A truncated or malformed line is read as a row of nulls. `_file` and `_offset` are not stored in partitions: the
-- program adds them to the lines that it copies to a temporary file.
CREATE VIEW lake_lines AS
SELECT
  CASE WHEN suffix(ts, 'Z') THEN try_cast(ts AS TIMESTAMP) ELSE try_cast(ts AS TIMESTAMPTZ)::TIMESTAMP END AS ts,
  runtime, machine, session_id, project, event_type, text, tool_name, model, tokens_in, tokens_out, extra,
  coalesce(_file, filename) AS filename, _offset AS byte_offset
FROM read_json(/* $partition_files */ getvariable('lake_data') || '/events/*/*/*.ndjson' /* $end */,
  format = 'newline_delimited', records = true, ignore_errors = true, filename = true, hive_partitioning = false,
  columns = {
    ts: 'VARCHAR', runtime: 'VARCHAR', machine: 'VARCHAR', session_id: 'VARCHAR', project: 'VARCHAR',
    event_type: 'VARCHAR', text: 'VARCHAR', tool_name: 'VARCHAR', model: 'VARCHAR', tokens_in: 'BIGINT',
    tokens_out: 'BIGINT', extra: 'JSON', _file: 'VARCHAR', _offset: 'BIGINT'})
WHERE event_type IS NOT NULL;

-- Each event, with typed columns for the keys of `extra` that other views use.
CREATE VIEW event_facts AS
SELECT
  * EXCLUDE (x), x.kind, x.seq, coalesce(x.sidechain, false) AS sidechain, x.agent_id,
  -- Rows of format 0 that have not been migrated have only `tool_use_id`.
  coalesce(x.call_id, x.tool_use_id) AS call_id, x.is_error, x.git_branch,
  -- A session of another client, from which history was imported, is not a parent.
  CASE WHEN coalesce(x.parent_runtime = runtime, true) THEN x.parent_session_id END AS parent_session_id,
  coalesce(x.warmup, false) AS is_warmup,
  -- Events of these kinds can have another session's timestamp. DuckDB would plan an IN of this length as a join.
  NOT is_warmup AND NOT (event_type = 'meta' AND list_contains(
    ['title', 'title_change', 'summary', 'inherited', 'injected', 'usage'], coalesce(x.kind, ''))) AS is_activity,
  x.source_stem_hash, x.masked, x.usage_key, x.cache_read_tokens, x.cache_creation_tokens,
  x.cache_creation_1h_tokens, x.reasoning_tokens, x.web_searches,
  -- An unknown speed or tier keeps its name, so that it matches no price.
  CASE WHEN x.speed NOT IN ('', 'standard') THEN x.speed
    WHEN x.service_tier NOT IN ('', 'standard', 'default', 'auto') THEN x.service_tier
    ELSE 'standard' END AS service_tier,
  CASE WHEN x.inference_geo NOT IN ('', 'global', 'not_available') THEN x.inference_geo END AS inference_geo,
  -- The size of the request's prompt in tokens, or 0 for an aggregate of several requests.
  CASE WHEN x.kind IN ('settings', 'totals') OR x.usage_key = session_id THEN 0
    ELSE coalesce(x.prompt_tokens, tokens_in, 0) END AS prompt_size,
  -- The largest price threshold that the prompt exceeds.
  /* $prompt_above */ CASE
    WHEN prompt_size <= 32000 THEN 0 WHEN prompt_size <= 100000 THEN 32000 WHEN prompt_size <= 128000 THEN 100000
    WHEN prompt_size <= 199999 THEN 128000 WHEN prompt_size <= 200000 THEN 199999
    WHEN prompt_size <= 255999 THEN 200000 WHEN prompt_size <= 256000 THEN 255999
    WHEN prompt_size <= 272000 THEN 256000 WHEN prompt_size <= 512000 THEN 272000 ELSE 512000
    END /* $end */ AS prompt_above,
  CASE WHEN event_type = 'user' OR x.kind IN ('title', 'title_change', 'summary', 'session_start', 'task')
    THEN left(text, 240) END AS headline
FROM (
  SELECT *, from_json(extra, '{
    "kind": "VARCHAR", "seq": "INTEGER", "sidechain": "BOOLEAN", "agent_id": "VARCHAR", "call_id": "VARCHAR",
    "tool_use_id": "VARCHAR", "is_error": "BOOLEAN", "git_branch": "VARCHAR", "parent_session_id": "VARCHAR",
    "source_stem_hash": "VARCHAR", "masked": "JSON", "usage_key": "VARCHAR", "prompt_tokens": "BIGINT",
    "cache_read_tokens": "BIGINT", "cache_creation_tokens": "BIGINT", "cache_creation_1h_tokens": "BIGINT",
    "reasoning_tokens": "BIGINT", "web_searches": "BIGINT", "service_tier": "VARCHAR", "speed": "VARCHAR",
    "inference_geo": "VARCHAR", "parent_runtime": "VARCHAR", "warmup": "BOOLEAN"}') AS x
  FROM /* $lake_lines */ lake_lines /* $end */);

CREATE VIEW events AS
SELECT ts, runtime, machine, session_id, project, event_type, text, tool_name, model, tokens_in, tokens_out, extra,
  filename
FROM event_facts;

-- Aggregates per partition and session. `sort_key` orders a thread's events by `seq`; legacy (0.x) rows have no `seq`
-- and come first, ordered by time and line. It has 37 digits, or 38 with a leading priority, so its text order equals
-- its numeric order. src/model/session_attributes.cpp applies the same rules to one session.
CREATE VIEW session_parts AS
SELECT
  filename, runtime, session_id,
  min(ts) FILTER (is_activity) AS first_active_ts, max(ts) FILTER (is_activity) AS last_active_ts, max(ts) AS last_ts,
  bool_or(is_activity) AS has_activity, bool_or(is_warmup) AS has_warmup,
  count(*) FILTER (is_activity AND event_type = 'user') AS user_msgs,
  count(*) FILTER (is_activity AND event_type = 'assistant') AS assistant_msgs,
  count(*) FILTER (is_activity AND event_type = 'tool_call') AS tool_calls,
  sum(tokens_in)::BIGINT AS tokens_in, sum(tokens_out)::BIGINT AS tokens_out,
  max(source_stem_hash) FILTER (agent_id IS NULL) AS own_stem_hash, max(source_stem_hash) AS any_stem_hash,
  arg_min(project, project_sort_key) FILTER (project <> '') AS project,
  (min(project_sort_key) FILTER (project <> ''))::VARCHAR AS project_key,
  arg_max(parent_session_id, parent_sort_key) FILTER (has_parent) AS parent_session_id,
  (max(parent_sort_key) FILTER (has_parent))::VARCHAR AS parent_key,
  list(DISTINCT git_branch) FILTER (git_branch IS NOT NULL) AS git_branches,
  arg_max(git_branch, sort_key) FILTER (is_branch) AS git_branch,
  (max(sort_key) FILTER (is_branch))::VARCHAR AS git_branch_key,
  arg_max(event_type, sort_key) FILTER (is_step) AS last_step,
  (max(sort_key) FILTER (is_step))::VARCHAR AS last_step_key,
  (max(sort_key) FILTER (is_main_thread AND kind IN ('interrupted', 'error')))::VARCHAR AS abort_key,
  (max(sort_key) FILTER (is_main_thread AND kind = 'task_complete'))::VARCHAR AS task_complete_key,
  arg_max(headline, sort_key) FILTER (is_prompt) AS last_prompt,
  (max(sort_key) FILTER (is_prompt))::VARCHAR AS last_prompt_key,
  arg_min(headline, sort_key) FILTER (is_request) AS first_request,
  (min(sort_key) FILTER (is_request))::VARCHAR AS first_request_key,
  arg_max(headline, title_sort_key) FILTER (is_title) AS title,
  (max(title_sort_key) FILTER (is_title))::VARCHAR AS title_key
FROM (
  SELECT *,
    sort_key + if(agent_id IS NULL, 1, 2) * 10000000000000000000000000000000000000 AS project_sort_key,
    sort_key + if(kind = 'inherited', 1, 2) * 10000000000000000000000000000000000000 AS parent_sort_key,
    sort_key + if(kind = 'summary', 1, 2) * 10000000000000000000000000000000000000 AS title_sort_key,
    agent_id IS NULL AND NOT sidechain AS is_main_thread,
    is_main_thread AND (event_type IN ('user', 'assistant', 'tool_call', 'tool_result')
      OR kind IN ('completed', 'session.task_complete')) AS is_step,
    is_main_thread AND event_type = 'user' AS is_prompt,
    agent_id IS NULL AND headline <> '' AND (event_type = 'user' OR kind = 'task') AS is_request,
    agent_id IS NULL AND headline <> '' AND event_type = 'meta' AND kind <> 'task' AS is_title,
    agent_id IS NULL AND git_branch <> '' AS is_branch,
    agent_id IS NULL AND parent_session_id NOT IN ('', session_id) AS has_parent
  FROM (
    SELECT *,
      (coalesce(seq, -1) + 5000000000::HUGEINT) * 1000000000000000000000000000
        + coalesce(epoch_ms(ts), 0)::HUGEINT * 1000000000000 + coalesce(byte_offset, row_number() OVER ()) AS sort_key
    FROM /* $event_facts */ event_facts /* $end */
    WHERE session_id IS NOT NULL))
GROUP BY filename, runtime, session_id;

-- Totals per 15-minute slot and price category. Every time zone's day starts on a slot boundary.
-- Warm-up agents contribute only their tokens.
CREATE VIEW activity AS
SELECT
  filename, runtime, session_id, project,
  /* $slot */ make_timestamp(epoch_us(ts) // 900000000 * 900000000) /* $end */ AS slot,
  model, service_tier, inference_geo, prompt_above, min(ts) AS first_ts, max(ts) AS last_ts,
  min(ts) FILTER (is_activity) AS first_active_ts, max(ts) FILTER (is_activity) AS last_active_ts,
  count(*) FILTER (NOT is_warmup) AS events,
  count(*) FILTER (is_activity AND event_type = 'user') AS user_msgs,
  count(*) FILTER (is_activity AND event_type = 'assistant') AS assistant_msgs,
  count(*) FILTER (is_activity AND event_type = 'tool_call') AS tool_calls,
  sum(tokens_in)::BIGINT AS tokens_in, sum(tokens_out)::BIGINT AS tokens_out,
  sum(cache_read_tokens)::BIGINT AS cache_read_tokens, sum(cache_creation_tokens)::BIGINT AS cache_creation_tokens,
  sum(cache_creation_1h_tokens)::BIGINT AS cache_creation_1h_tokens, sum(web_searches)::BIGINT AS web_searches
FROM /* $event_facts */ event_facts /* $end */
GROUP BY ALL;

-- Hook decisions form a separate session only if no conversation has the same `session_id`.
CREATE VIEW session_facts AS
SELECT
  runtime, session_id, arg_min(project, project_key) AS project,
  coalesce(min(first_active_ts), max(last_ts)) AS first_ts, coalesce(max(last_active_ts), max(last_ts)) AS last_ts,
  sum(user_msgs)::BIGINT AS user_msgs, sum(assistant_msgs)::BIGINT AS assistant_msgs,
  sum(tool_calls)::BIGINT AS tool_calls, sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
  coalesce(max(own_stem_hash), max(any_stem_hash)) AS oko_session_hash,
  coalesce(arg_max(title, title_key), arg_min(first_request, first_request_key)) AS title,
  arg_max(git_branch, git_branch_key) AS git_branch, arg_max(parent_session_id, parent_key) AS parent_session_id,
  arg_max(last_prompt, last_prompt_key) AS last_user_text, arg_max(last_step, last_step_key) AS last_step,
  coalesce(max(task_complete_key) > max(last_step_key), false) AS is_turn_closed,
  -- An abort after the turn was closed belongs to another operation, such as a compaction.
  coalesce(max(abort_key) > max(last_step_key)
    AND NOT (is_turn_closed AND max(task_complete_key) < max(abort_key)), false) AS is_turn_aborted
FROM session_parts
GROUP BY runtime, session_id
HAVING bool_or(has_activity) OR NOT bool_or(has_warmup)
QUALIFY runtime IS DISTINCT FROM 'hooks' OR row_number() OVER (PARTITION BY session_id ORDER BY runtime = 'hooks') = 1;

CREATE VIEW sessions AS
SELECT * EXCLUDE (last_user_text, last_step, is_turn_closed, is_turn_aborted) FROM session_facts;

-- Sessions whose last turn has no final reply. Clients log nothing while a tool runs or a model thinks, and nothing
-- when they are killed, so a turn without a logged end counts as in progress until a timeout.
CREATE VIEW unfinished_sessions AS
SELECT *,
  CASE WHEN NOT (is_turn_aborted OR is_turn_closed) AND epoch_ms(last_ts) < epoch_ms(now()) + 300000
    THEN make_timestamp(epoch_us(last_ts) + if(last_step = 'user', 300, 3600)::BIGINT * 1000000) END AS working_until,
  coalesce(epoch_ms(working_until) > epoch_ms(now()), false) AS is_working
FROM (
  SELECT *,
    CASE WHEN last_step = 'user' OR (last_step = 'assistant' AND is_turn_aborted) THEN 'unanswered'
      WHEN last_step IN ('tool_call', 'tool_result') AND (is_turn_aborted OR NOT is_turn_closed) THEN 'cut_off_mid_tool'
    END AS stopped_as
  FROM session_facts)
WHERE stopped_as IS NOT NULL;

CREATE VIEW interrupted_sessions AS
SELECT
  runtime, session_id, project, stopped_as, first_ts, last_ts, user_msgs, assistant_msgs, tool_calls, last_user_text
FROM unfinished_sessions
WHERE NOT is_working;

CREATE VIEW working_sessions AS
SELECT
  runtime, session_id, project, working_until, first_ts, last_ts, user_msgs, assistant_msgs, tool_calls, last_user_text
FROM unfinished_sessions
WHERE is_working;

CREATE VIEW tools_daily AS
SELECT ts::DATE AS day, runtime, tool_name, count(*) AS calls, count(DISTINCT session_id) AS sessions
FROM event_facts
WHERE event_type = 'tool_call' AND tool_name IS NOT NULL AND NOT is_warmup
GROUP BY ALL;

CREATE VIEW tokens_daily AS
SELECT
  slot::DATE AS day, runtime, model, sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
  count(DISTINCT session_id) AS sessions
FROM activity
WHERE tokens_in IS NOT NULL OR tokens_out IS NOT NULL
GROUP BY ALL;

-- Calls, results, and the prompts that separate calls without an id. Only legacy rows can share an `event_key`.
CREATE VIEW tool_events AS
SELECT *, hash(runtime, session_id, agent_id) AS thread_key, hash(runtime, session_id, agent_id, call_id, seq, ts) AS event_key
FROM event_facts
WHERE event_type IN ('user', 'tool_call', 'tool_result') AND NOT is_warmup;

-- A result matches the latest unmatched call with its id, so calls and results nest, and a call's result is the next
-- event at its depth. Without ids, results match a batch of consecutive calls in order. src/model/call_matcher.hpp
-- applies the same rule to one session. Window functions sort their input, so they get no text columns, and skip the
-- usual case of an id with one call and one result.
CREATE VIEW call_results AS
WITH id_events AS MATERIALIZED (
  SELECT hash(thread_key, call_id) AS id_key, event_key, event_type = 'tool_result' AS is_result, seq, ts
  FROM tool_events
  WHERE call_id <> '' AND event_type <> 'user'),
ids AS MATERIALIZED (
  SELECT id_key, min(event_key) FILTER (NOT is_result) AS call_key, min(event_key) FILTER (is_result) AS result_key,
    coalesce(count(*) = 2 AND min(seq) FILTER (NOT is_result) < min(seq) FILTER (is_result), false) AS is_single_pair
  FROM id_events
  GROUP BY id_key)
SELECT call_key, result_key FROM ids WHERE is_single_pair
UNION ALL
SELECT event_key, min(result_key)
FROM (
  SELECT event_key, is_result, lead(CASE WHEN is_result THEN event_key END) OVER (
    PARTITION BY id_key, depth ORDER BY seq NULLS FIRST, ts, is_result) AS result_key
  FROM (
    SELECT *, is_result::BIGINT + (sum(if(is_result, -1, 1)) OVER (
      PARTITION BY id_key ORDER BY seq NULLS FIRST, ts, is_result ROWS UNBOUNDED PRECEDING))::BIGINT AS depth
    FROM id_events SEMI JOIN (FROM ids WHERE NOT is_single_pair) USING (id_key)
    UNION ALL
    SELECT hash(thread_key, batch), event_key, event_type = 'tool_result', seq, ts,
      row_number() OVER (PARTITION BY thread_key, batch, event_type ORDER BY seq)
    FROM (
      SELECT *, count(*) FILTER (event_type = 'tool_call' AND previous_type IS DISTINCT FROM 'tool_call') OVER (
        PARTITION BY thread_key ORDER BY seq) AS batch
      FROM (
        SELECT thread_key, event_key, event_type, seq, ts,
          lag(event_type) OVER (PARTITION BY thread_key ORDER BY seq) AS previous_type
        FROM tool_events
        WHERE coalesce(call_id, '') = '' AND seq IS NOT NULL))
    WHERE event_type <> 'user'))
WHERE NOT is_result
GROUP BY event_key;

CREATE VIEW paired_calls AS
SELECT
  c.ts, c.runtime, c.session_id, c.project, c.tool_name, c.call_id, c.text AS arguments, c.sidechain, c.seq,
  r.result, r.result_ts, r.is_error, r.files
FROM (FROM tool_events WHERE event_type = 'tool_call') AS c
LEFT JOIN call_results AS p ON p.call_key = c.event_key
LEFT JOIN (
  SELECT event_key, max(text) AS result, max(ts) AS result_ts, bool_or(coalesce(is_error, false)) AS is_error,
    max(CASE WHEN contains(extra, '"files"') THEN extra -> 'files' END) AS files
  FROM tool_events
  WHERE event_type = 'tool_result'
  GROUP BY event_key) AS r ON r.event_key = p.result_key;

CREATE VIEW tool_calls AS
SELECT
  ts, runtime, session_id, project, tool_name, call_id, arguments, result, result_ts,
  epoch_ms(result_ts) - epoch_ms(ts) AS duration_ms, is_error, sidechain, seq
FROM paired_calls;

-- Files listed in the result take precedence over those in the arguments. Long arguments are truncated and then are not
-- valid JSON, so paths are extracted by regular expression. A patch can be string-escaped up to two times.
-- The two parameters are generated from the adapters' tool declarations.
CREATE VIEW named_files AS
SELECT ts, runtime, session_id, project, tool_name, call_id, is_error AS has_call_failed, unnest(CASE
  WHEN json_type(files) = 'ARRAY' THEN from_json(files, '[{"path": "VARCHAR", "action": "VARCHAR", "is_error": "BOOLEAN"}]')
  WHEN action IS NOT NULL AND json_valid(named) THEN
    [{path: json_extract_string(named, '$'), action: action, is_error: NULL}]
  WHEN contains(arguments, '*** Begin Patch') THEN list_transform(
    list_filter(
      regexp_extract_all(
        list_reduce([arguments, '', ''], lambda patch, _: CASE WHEN regexp_matches(patch, 'Begin Patch\s*\n') THEN patch
          ELSE patch.replace('\\', chr(1)).replace('\n', chr(10)).replace('\r', chr(13)).replace(chr(1), '\') END),
        '\*\*\* ((?:Add|Update|Delete) File|Move to): ([^\r\n"]+)', ['verb', 'path']),
      -- Skips template placeholders in scripts.
      lambda line: NOT contains(line.path, '${')),
    lambda line: {path: line.path,
      action: CASE line.verb WHEN 'Update File' THEN 'edit' WHEN 'Delete File' THEN 'delete' ELSE 'write' END,
      is_error: NULL})
  END, recursive := true)
FROM (
  SELECT *,
    CASE WHEN tool_class IN ('read', 'write', 'edit') THEN tool_class
      WHEN tool_class = 'editor' THEN if(regexp_matches(arguments, '[{,]\s*"command"\s*:\s*"view"'), 'read', 'edit')
    END AS action,
    regexp_extract(arguments,
      '[{,]\s*"(?:' || /* $path_keys */ 'absolute_path|filePath|file_path|notebook_path|path' /* $end */
        || ')"\s*:\s*("(?:[^"\\]|\\.)*")', 1) AS named
  FROM (
    SELECT *, /* $file_tool_class */ CASE
      WHEN tool IN ('notebookread', 'read', 'readfile', 'readmediafile', 'view', 'viewimage') THEN 'read'
      WHEN tool IN ('create', 'createfile', 'write', 'writefile') THEN 'write'
      WHEN tool IN ('edit', 'editfile', 'multiedit', 'notebookedit', 'replace', 'strreplace', 'strreplacefile')
        THEN 'edit'
      WHEN tool IN ('strreplacebasededittool', 'strreplaceeditor') THEN 'editor'
      END /* $end */ AS tool_class
    FROM (SELECT *, replace(lower(tool_name), '_', '') AS tool FROM paired_calls)));

-- A Windows path is normalized with forward slashes, then converted back to backslashes.
CREATE VIEW files_touched AS
SELECT
  ts, runtime, session_id, project,
  replace(
    list_reduce(
      string_split(replace(absolute_path, separator, '/'), '/'),
      lambda directory, part: CASE WHEN part = '.' OR (part = '' AND directory <> '') THEN directory
        WHEN part = '..' AND contains(directory, '/') AND NOT suffix(directory, '/..')
          THEN regexp_replace(directory, '/[^/]*$', '')
        ELSE directory || '/' || part END),
    '/', separator) AS path,
  action, tool_name, call_id, coalesce(is_error, has_call_failed) AS is_error
FROM (
  SELECT *,
    CASE WHEN regexp_matches(path, '^([/~]|[A-Za-z]:|\\\\)') OR project IS NULL THEN path
      ELSE rtrim(project, '/') || '/' || path END AS absolute_path,
    if(regexp_matches(absolute_path, '^([A-Za-z]:|\\\\)'), '\', '/') AS separator
  FROM named_files
  WHERE path <> '');

-- One row per entry of `extra.masked`. Legacy rows record secrets only as markers in their text.
-- `id` is the fingerprint. A guessable value has none, so its `id` is a digest of its non-secret attributes.
-- `excerpt` is the text around the entry's marker. Guessable values of equal length have equal markers, so it is the
-- marker whose line best matches the entry's name and account.
CREATE VIEW secret_occurrences AS
SELECT
  ts, runtime, session_id, project, event_id, secret.*,
  secret.fingerprint = '00000000' AS is_guessable,
  CASE WHEN is_guessable
    THEN 'g-' || left(sha256(json_array(secret.kind, secret.name, secret.account, secret.length, project)::VARCHAR), 8)
    ELSE secret.fingerprint END AS id,
  is_guessable OR list_position(fingerprints, secret.fingerprint) = entry_index AS is_first_in_event,
  CASE WHEN list_contains(marker_fingerprints, secret.fingerprint) THEN list_sort(list_transform(
    list_filter(excerpts, lambda e: suffix(e.marker, concat(':' || secret.length, ':', secret.fingerprint, ']'))),
    lambda e, marker_index: {
      mismatch_count: len(list_filter(
        list_append(string_split(secret.account, '@'), secret.name),
        lambda word: NOT contains(e.before || e.after, word))),
      marker_index: marker_index, before: e.before, marker: e.marker, after: e.after}))[1] END AS excerpt
FROM (
  SELECT
    ts, runtime, session_id, project, event_id, excerpts, unnest(secrets) AS secret,
    generate_subscripts(secrets, 1) AS entry_index, list_transform(secrets, lambda s: s.fingerprint) AS fingerprints,
    list_transform(excerpts, lambda e: e.marker[-9:-2]) AS marker_fingerprints
  FROM (
    SELECT
      ts, runtime, session_id, project, extra ->> 'event_id' AS event_id,
      list_concat(
        from_json(masked, '[{"class": "VARCHAR", "kind": "VARCHAR", "name": "VARCHAR", "account": "VARCHAR",
          "fingerprint": "VARCHAR", "length": "BIGINT", "confidence": "VARCHAR"}]'),
        CASE WHEN seq IS NULL THEN list_transform(
          list_filter(
            list_distinct(regexp_extract_all(concat(text, extra), '\[masked:[a-z]+:\d+:[0-9a-f]{8}\]')),
            lambda marker: NOT contains(coalesce(masked::VARCHAR, ''), marker[-9:-2])),
          lambda marker: {class: split_part(marker, ':', 2), kind: NULL, name: NULL, account: NULL,
            fingerprint: marker[-9:-2], length: try_cast(split_part(marker, ':', 3) AS BIGINT), confidence: NULL})
        END) AS secrets,
      -- An excerpt ends at a line break, which tool arguments escape, or at the adjacent marker.
      list_transform(
        list_zip(
          list_transform(parts, lambda part: right(part, 100)), list_transform(parts[2:], lambda part: left(part, 100)),
          true),
        lambda pair: {
          before: regexp_replace(regexp_replace(pair[1], '(?s)^.*(\n|\\n)', ''), '^[a-z0-9:]*[0-9a-f]\]', '…'),
          marker: '[masked:' || split_part(pair[2], ']', 1) || ']',
          after: regexp_replace(pair[2], '(?s)^[^\]]*\]|(\n|\\n).*', '', 'g')}) AS excerpts
    FROM (
      SELECT *, string_split(text, '[masked:') AS parts
      FROM event_facts
      WHERE masked IS NOT NULL OR (seq IS NULL AND (contains(text, '[masked:') OR contains(extra, '[masked:'))))))
WHERE NOT (is_guessable AND secret.kind IS NOT DISTINCT FROM 'repeated');

-- Unlike `read_json`, `read_blob` accepts a glob that matches no file.
CREATE VIEW resolution_lines AS
SELECT unnest(string_split(ltrim(decode(content, 'replace'), chr(65279)), chr(10))) AS text
FROM read_blob(
  replace(regexp_replace(getvariable('lake_data'), '[[*?]', '[\0]', 'g'), '\', '?') || '/resolutions/*.ndjson');

-- The latest record of each secret. src/storage/resolutions.hpp describes the records.
CREATE VIEW secret_resolutions AS
SELECT record.id, unnest(max({resolved_at: record.ts, resolution: record.status, covers_until: record.covers_until}))
FROM (
  SELECT from_json(CASE WHEN json_valid(text) THEN text END,
    '{"ts": "TIMESTAMP", "id": "VARCHAR", "status": "VARCHAR", "covers_until": "TIMESTAMP"}') AS record
  FROM resolution_lines)
WHERE record.ts IS NOT NULL AND record.covers_until IS NOT NULL AND record.status IN ('open', 'rotated', 'harmless')
GROUP BY record.id;

-- The parameter selects the events that supply the counts, times and context. A secret's attributes and status
-- depend on all of its events. The kind `repeated` says only that the value is known from another event, and rows of
-- older formats have no confidence, so both rank last as a source of attributes.
CREATE VIEW masked_secrets AS
SELECT
  fingerprint, attributes.class, attributes.kind, name, first_seen, last_seen, events, sessions, session_ids,
  last_session_id, id, attributes.confidence, account, length, project,
  CASE WHEN coalesce(resolution, 'open') = 'open' THEN 'open'
    WHEN epoch_ms(latest_ts) > epoch_ms(covers_until) THEN 'reopened'
    ELSE resolution END AS status,
  CASE WHEN resolution <> 'open' THEN resolved_at END AS resolved_at,
  trim(regexp_replace(
    regexp_replace(example.excerpt.before, '(?s)^.+(.{60})$', '…\1') || example.excerpt.marker
      || regexp_replace(example.excerpt.after, '(?s)^(.{40}).+', '\1…'),
    '[\p{Cc}\p{Cf}\p{Z}]+', ' ', 'g')) AS context,
  example.event_id AS context_event_id, example.session_id AS context_session_id, example.runtime AS context_runtime
FROM (
  SELECT
    id, max(fingerprint) AS fingerprint,
    arg_max({class: class, kind: coalesce(kind, class), confidence: effective_confidence}, rank) AS attributes,
    arg_max(name, rank) AS name, arg_max(account, rank) AS account, max(length) AS length,
    min(ts) FILTER (is_selected) AS first_seen, max(ts) FILTER (is_selected) AS last_seen, max(ts) AS latest_ts,
    count(*) FILTER (is_selected AND is_first_in_event) AS events,
    list_sort(list_distinct(list(session_id) FILTER (is_selected))) AS session_ids, len(session_ids) AS sessions,
    arg_max(session_id, (ts, session_id)) FILTER (is_selected) AS last_session_id,
    arg_max(project, (ts, project)) FILTER (is_selected) AS project,
    arg_max({excerpt: excerpt, event_id: event_id, session_id: session_id, runtime: runtime},
      (excerpt IS NOT NULL, trim(excerpt.before) <> '', rank, session_id, event_id, excerpt))
      FILTER (is_selected) AS example
  FROM (
    SELECT *,
      coalesce(/* $event_condition */ true /* $end */, false) AS is_selected,
      coalesce(confidence, if(class = 'entropy' AND kind IS DISTINCT FROM 'private-key', 'low', 'medium'))
        AS effective_confidence,
      (kind IS DISTINCT FROM 'repeated', confidence IS NOT NULL, kind IS NOT NULL,
        list_position(['low', 'medium', 'high'], effective_confidence), account IS NOT NULL, name IS NOT NULL,
        class = 'token', coalesce(epoch_us(ts), 0), kind, name, account, class) AS rank
    FROM secret_occurrences)
  GROUP BY id
  HAVING bool_or(is_selected))
LEFT JOIN secret_resolutions USING (id);

CREATE VIEW hook_decisions AS
SELECT
  ts, session_id, project, tool_name AS hook_id, extra ->> 'decision' AS decision, extra ->> 'event' AS hook_event,
  extra ->> 'infra' AS infra, text AS reason
FROM events
WHERE runtime = 'hooks' AND event_type = 'hook_decision';

CREATE VIEW blocks_by_hook AS
SELECT
  hook_id, count(*) AS blocks, count(DISTINCT session_id) AS sessions, min(ts) AS first_block_ts,
  max(ts) AS last_block_ts, arg_max(reason, (ts, reason)) AS last_reason
FROM hook_decisions
WHERE decision = 'block'
GROUP BY hook_id;

-- Every complete line of the label files, with its line number, which orders records with equal timestamps.
-- Unlike `read_json`, `read_blob` accepts a glob that matches no file. A line that is duplicated in a sync tool's copy
-- of labels.ndjson is read only from the file with the shortest name.
CREATE VIEW label_lines AS
SELECT unnest(record), filename, line
FROM (
  SELECT filename, line, from_json(CASE WHEN json_valid(text) THEN text END, '{
    "ts": "TIMESTAMP", "session_id": "VARCHAR", "runtime": "VARCHAR", "aspect": "VARCHAR", "value": "VARCHAR",
    "note": "VARCHAR", "source": "VARCHAR"}') AS record
  FROM (
    SELECT filename, unnest(lines) AS text, generate_subscripts(lines, 1) AS line
    FROM (
      SELECT filename, string_split(ltrim(decode(content, 'replace'), chr(65279)), chr(10))[:-2] AS lines
      FROM read_blob(
        replace(regexp_replace(getvariable('lake_data'), '[[*?]', '[\0]', 'g'), '\', '?') || '/labels/*.ndjson')))
  QUALIFY filename = arg_min(filename, (strlen(filename), filename)) OVER (
    PARTITION BY text, regexp_replace(filename, '/labels[^/]*$', '')))
WHERE record.session_id IS NOT NULL;

CREATE VIEW labels AS
SELECT * EXCLUDE (line) FROM label_lines;
