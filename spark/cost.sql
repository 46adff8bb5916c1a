-- What usage would cost at API prices, by the rules of docs/cost.md. Run this after views.sql, with the variable
-- `prices` set to a file that the cluster can read: the output of `transcript-lake prices export`, or data/prices.tsv.

CREATE TEMPORARY VIEW price_lines (
  models STRING, tiers STRING, from_day DATE, until_day DATE, prompt_above INT, prompt_up_to INT,
  input DECIMAL(12, 6), output DECIMAL(12, 6), cache_read DECIMAL(12, 6), cache_write DECIMAL(12, 6),
  cache_write_1h DECIMAL(12, 6), web_searches DECIMAL(12, 6), from_minute INT, until_minute INT)
USING csv OPTIONS (path '${prices}', sep '\t', comment '#', mode 'FAILFAST');

CREATE TEMPORARY VIEW prices AS
SELECT * EXCEPT (models, tiers)
FROM price_lines
LATERAL VIEW explode(split(models, ' ')) AS model
LATERAL VIEW explode(split(tiers, ' ')) AS service_tier;

CREATE TEMPORARY VIEW listed_models AS SELECT DISTINCT model FROM prices;

-- These patterns must match those of `priced` in sql/prices.sql.
CREATE TEMPORARY VIEW billable AS
SELECT
  e.*, CAST(e.ts AS DATE) AS day, hour(e.ts) * 60 + minute(e.ts) AS utc_minute,
  coalesce(by_full.model, by_unprefixed.model, by_undated.model, regexp_replace(e.undated_name,
    r'([-:@](latest|20\d\d-?\d\d-?\d\d|[01]\d-?[0-3]\d|[01]\d-20\d\d|00\d|preview|exp|customtools|thinking|think|minimal|low|medium|high|xhigh|256k|1m))+$',
    '')) AS listed_as
FROM (
  SELECT
    *, translate(lower(model), '. ', '--') AS full_name,
    regexp_replace(full_name, '^(.*/)?(([a-z]+-)?(anthropic|openai)-)?', '') AS unprefixed_name,
    regexp_replace(unprefixed_name, r'(-latest|@default|[-@]20\d\d-?\d\d-?\d\d)?(-v\d:\d|-v1)?(\[1m\])?$', '') AS undated_name
  FROM event_facts) AS e
LEFT JOIN listed_models AS by_full ON by_full.model = e.full_name
LEFT JOIN listed_models AS by_unprefixed ON by_unprefixed.model = e.unprefixed_name
LEFT JOIN listed_models AS by_undated ON by_undated.model = e.undated_name
WHERE e.tokens_in IS NOT NULL OR e.tokens_out IS NOT NULL;

-- `cost_usd` is null where no token has a price.
CREATE TEMPORARY VIEW cost_daily AS
SELECT
  b.day, b.machine, b.runtime, b.project, b.model, sum(b.tokens_in) AS tokens_in, sum(b.tokens_out) AS tokens_out,
  CAST(sum(
    ((zeroifnull(b.tokens_in) - zeroifnull(b.cache_read_tokens) - zeroifnull(b.cache_creation_tokens)) * p.input
      + zeroifnull(b.tokens_out) * p.output
      + zeroifnull(b.cache_read_tokens) * p.cache_read
      + (zeroifnull(b.cache_creation_tokens) - zeroifnull(b.cache_creation_1h_tokens)) * p.cache_write
      + zeroifnull(b.cache_creation_1h_tokens) * p.cache_write_1h)
    * if(b.inference_geo = 'us' AND p.service_tier <> '*', 1.1, 1)
    + zeroifnull(b.web_searches) * 1000 * p.web_searches) AS DOUBLE) / 1e6 AS cost_usd,
  sum(if(p.model IS NULL, zeroifnull(b.tokens_in) + zeroifnull(b.tokens_out), 0)) AS unpriced_tokens
FROM billable AS b
LEFT JOIN prices AS p
  ON p.model = b.listed_as
  AND (p.service_tier = '*' OR (p.service_tier = b.service_tier AND coalesce(b.inference_geo, 'us') = 'us'))
  AND b.day >= p.from_day AND b.day < p.until_day AND b.utc_minute >= p.from_minute AND b.utc_minute < p.until_minute
  AND greatest(b.prompt_size, 1) > p.prompt_above AND b.prompt_size <= p.prompt_up_to
GROUP BY ALL;
