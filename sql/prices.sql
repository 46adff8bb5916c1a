-- Estimates the cost of usage at API prices. docs/cost.md specifies the rules.

-- The program supplies `price_list`: the lines of `transcript-lake prices export`. Rates are US dollars per million
-- tokens or per thousand searches. The tier `*` marks a user-defined price, which applies to any tier and region.
CREATE VIEW prices AS
SELECT * REPLACE (unnest(service_tier) AS service_tier)
FROM (
  SELECT
    unnest(string_split(f[1], ' ')) AS model, string_split(f[2], ' ') AS service_tier,
    f[3]::DATE AS from_day, f[4]::DATE AS until_day, f[5]::INTEGER AS prompt_above, f[6]::INTEGER AS prompt_up_to,
    f[7]::DOUBLE AS input, f[8]::DOUBLE AS output, f[9]::DOUBLE AS cache_read, f[10]::DOUBLE AS cache_write,
    f[11]::DOUBLE AS cache_write_1h, f[12]::DOUBLE AS web_searches, f[13]::INTEGER AS from_minute,
    f[14]::INTEGER AS until_minute
  FROM (SELECT string_split(line, chr(9)) AS f FROM price_list));

-- Here `prompt_above` is exact, so that it works with any threshold. The columns are listed because DuckDB does not
-- prune them below the materialized query in `priced`.
CREATE VIEW billable AS
SELECT
  ts, runtime, session_id, project, model, usage_key, service_tier, inference_geo, sidechain, tokens_in, tokens_out,
  cache_read_tokens, cache_creation_tokens, cache_creation_1h_tokens, reasoning_tokens, web_searches,
  greatest(prompt_size - 1, 0) AS prompt_above, ts::DATE AS utc_day, epoch_ms(ts) // 60000 % 1440 AS utc_minute
FROM event_facts
WHERE tokens_in IS NOT NULL OR tokens_out IS NOT NULL;

-- Cost is linear in the counters, so the `cost` command runs this over aggregates instead of `billable`. Amounts are
-- integer picodollars, so that sums are exact, and are null if there is no price.
--
-- A model is looked up by its full name, then without a gateway's prefix, then without a date or version, then
-- without any suffix that leaves the price unchanged. spark/cost.sql has the same patterns.
-- The tier is matched as a range, because DuckDB runs a LEFT JOIN with an OR as a nested loop.
CREATE VIEW priced AS
WITH rates AS MATERIALIZED (
  SELECT *, if(service_tier = '*', '', service_tier) AS min_tier,
    if(service_tier = '*', chr(1114111), service_tier) AS max_tier
  FROM prices)
SELECT
  *,
  (coalesce(tokens_in, 0) - coalesce(cache_read_tokens, 0) - coalesce(cache_creation_tokens, 0))
      * (input_rate * scale)::BIGINT::HUGEINT
    + coalesce(tokens_out, 0) * (output_rate * scale)::BIGINT::HUGEINT
    + coalesce(cache_read_tokens, 0) * (cache_read_rate * scale)::BIGINT::HUGEINT
    + (coalesce(cache_creation_tokens, 0) - coalesce(cache_creation_1h_tokens, 0))
      * (cache_write_rate * scale)::BIGINT::HUGEINT
    + coalesce(cache_creation_1h_tokens, 0) * (cache_write_1h_rate * scale)::BIGINT::HUGEINT
    + coalesce(web_searches, 0) * (search_rate * 1e9)::BIGINT::HUGEINT AS picodollars,
  if(input_rate * scale IS NULL, coalesce(tokens_in, 0) + coalesce(tokens_out, 0), 0) AS unpriced_tokens
FROM (
  SELECT
    b.*, p.input AS input_rate, p.output AS output_rate, p.cache_read AS cache_read_rate,
    p.cache_write AS cache_write_rate, p.cache_write_1h AS cache_write_1h_rate, p.web_searches AS search_rate,
    CASE WHEN b.inference_geo IS NULL OR p.service_tier = '*' THEN 1e6 WHEN b.inference_geo = 'us' THEN 1.1e6 END AS scale
  FROM (
    SELECT *, CASE WHEN undated_name IN (SELECT model FROM rates) THEN undated_name ELSE regexp_replace(undated_name,
      '([-:@](latest|20\d\d-?\d\d-?\d\d|[01]\d-?[0-3]\d|[01]\d-20\d\d|00\d|preview|exp|customtools|thinking|think|minimal|low|medium|high|xhigh|256k|1m))+$',
      '') END AS listed_as
    FROM (
      SELECT *, CASE WHEN unprefixed_name IN (SELECT model FROM rates) THEN unprefixed_name
        ELSE regexp_replace(unprefixed_name, '(-latest|@default|[-@]20\d\d-?\d\d-?\d\d)?(-v\d:\d|-v1)?(\[1m\])?$', '')
        END AS undated_name
      FROM (
        SELECT *, CASE WHEN full_name IN (SELECT model FROM rates) THEN full_name
          ELSE regexp_replace(full_name, '^(.*/)?(([a-z]+-)?(anthropic|openai)-)?', '') END AS unprefixed_name
        FROM (
          SELECT *, replace(replace(lower(model), '.', '-'), ' ', '-') AS full_name
          FROM /* $billable */ billable /* $end */)))) AS b
  LEFT JOIN rates AS p
    ON p.model = b.listed_as AND b.service_tier >= p.min_tier AND b.service_tier <= p.max_tier
    AND b.utc_day >= p.from_day AND b.utc_day < p.until_day
    AND b.utc_minute >= p.from_minute AND b.utc_minute < p.until_minute
    AND b.prompt_above >= p.prompt_above AND b.prompt_above < p.prompt_up_to);

-- Sums the usage reports of each request. A legacy (0.x) row has no `usage_key` and counts as a separate request.
CREATE VIEW usage AS
SELECT
  min(ts) AS ts, runtime, session_id, max(project) AS project, model, usage_key, max(service_tier) AS service_tier,
  bool_or(sidechain) AS sidechain, sum(tokens_in)::BIGINT AS tokens_in, sum(tokens_out)::BIGINT AS tokens_out,
  coalesce(sum(cache_read_tokens), 0)::BIGINT AS cache_read_tokens,
  coalesce(sum(cache_creation_tokens), 0)::BIGINT AS cache_creation_tokens,
  coalesce(sum(cache_creation_1h_tokens), 0)::BIGINT AS cache_creation_1h_tokens,
  coalesce(sum(reasoning_tokens), 0)::BIGINT AS reasoning_tokens,
  coalesce(sum(web_searches), 0)::BIGINT AS web_searches,
  sum(picodollars) / 1e12 AS cost_usd, sum(unpriced_tokens)::BIGINT AS unpriced_tokens
FROM priced
GROUP BY runtime, session_id, model, usage_key, CASE WHEN usage_key IS NULL THEN uuid() END;
