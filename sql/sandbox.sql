-- Validates and runs the untrusted SQL in the variable `statement`, from the web page or an agent. Prints its
-- columns on one line, then up to `most_rows` rows.
--
-- DuckDB's settings are already locked, and it can open only the files that the views read. It could still write to
-- those files, and some table functions run further SQL or enable logging. Therefore `statement` must parse as a single
-- SELECT whose table functions only generate rows from their arguments or describe the views.

SET VARIABLE checked = (
  SELECT error('sandbox: ' || refusal)
  FROM (
    SELECT CASE
      WHEN (tree ->> 'error_type') = 'parser' THEN 'Parser Error: ' || (tree ->> 'error_message')
      WHEN json_array_length(tree, 'statements') IS DISTINCT FROM 1
        THEN 'only one read-only statement can run here: SELECT, WITH, FROM, DESCRIBE, SUMMARIZE or SHOW TABLES'
      ELSE
        list_filter(tree ->> '$..function.function_name', lambda name: lower(name) NOT IN (
          'range', 'generate_series', 'unnest', 'json_each', 'json_tree', 'duckdb_views', 'duckdb_columns',
          'duckdb_functions'))
        .list_concat(list_filter(tree ->> '$..function_name', lambda name: lower(name) IN (
          'getenv', 'write_log', 'json_serialize_plan')))
        .list_concat(list_filter(
          list_concat(tree ->> '$..table_name', tree ->> '$..schema_name', tree ->> '$..catalog_name'),
          lambda name: regexp_matches(name, '[./]|^(?i:(nd)?jsonl?|parquet)$')))[1]
        || ' cannot be used here: this SQL can only read the lake''s views'
      END AS refusal
    FROM (SELECT json_serialize_sql(getvariable('statement')) AS tree))
  WHERE refusal IS NOT NULL);

.mode list
.headers off
SELECT to_json(list([column_name, column_type]))::VARCHAR FROM (DESCRIBE FROM query(getvariable('statement')));
SELECT json_array(*COLUMNS(*))::VARCHAR FROM (FROM query(getvariable('statement')) LIMIT getvariable('most_rows'));
