{# Inputs: levels, from score_levels.sql; part and score, SQL over t; classes, whether rows are good and bad; least, the
   least probability in the log loss; most, a number of levels; strata, integer SQL over t.score.
   A row is one level of one part's ScoreCounts, in rising order. Where a part has more than `most` scores, a level is a
   run of neighbours with an even share of the weight. A run ends where a stratum does, and at the cut-off of the KS. #}
{% from "validate/expressions.sql" import log_loss with context %}
{% set sums = ["bad", "squares", "bad_squares", "score_sum", "predicted", "squared_error", "log_loss"] %}
{% set running = "(PARTITION BY part ORDER BY score ROWS UNBOUNDED PRECEDING)" %}
WITH scores AS (
  SELECT part, score, SUM(n) AS n, SUM(w) AS w, SUM(good) AS good, SUM(profit) AS profit
    {%- for name in sums %}, SUM({{ name }}) AS {{ name }}{% endfor %}

  FROM (
    SELECT
      {{ part }} AS part,
      {{ score }} AS score,
      t.n, t.w, t.bad, t.squares, t.bad_squares, t.squared_error,
      {{ "t.w - t.bad" if classes else 0 | double }} AS good,
      t.w * {{ score }} AS score_sum,
      t.w * t.probability AS predicted,
      {{ log_loss("t.w", "t.bad", "t.probability", least) if classes else 0 | double }} AS log_loss,
      t.gain - t.loss AS profit
    FROM {{ levels }} AS t
    WHERE t.w > 0
  ) AS levels
  GROUP BY part, score
),
totals AS (
  SELECT part, COUNT(*) AS all_scores, SUM(w) AS all_w, SUM(bad) AS all_bad, SUM(good) AS all_good FROM scores GROUP BY part
),
ranked AS (
  SELECT
    s.*,
    CASE WHEN all_scores <= {{ most }} THEN place ELSE FLOOR({{ most }} * (w_so_far - w / 2) / all_w) END AS run,
    COALESCE(ABS(good_so_far / NULLIF(all_good, 0) - bad_so_far / NULLIF(all_bad, 0)), 0) AS gap
  FROM (
    SELECT
      scores.*,
      ROW_NUMBER() OVER (PARTITION BY part ORDER BY score) AS place,
      SUM(w) OVER {{ running }} AS w_so_far,
      SUM(bad) OVER {{ running }} AS bad_so_far,
      SUM(good) OVER {{ running }} AS good_so_far
    FROM scores
  ) AS s
  JOIN totals ON totals.part = s.part
)
SELECT
  part,
  CAST(MIN(score) AS {{ dialect.double_type }}) AS low,
  CAST(MAX(score) AS {{ dialect.double_type }}) AS high,
  CAST(SUM(n) AS {{ dialect.integer_type }}) AS n,
  SUM(w) AS w,
{% for name in sums %}
  SUM({{ name }}) AS {{ name }},
{% endfor %}
  SUM(bad * (good_so_far - good / 2)) AS goods_below,
  SUM(profit) AS profit
FROM (
  SELECT
    t.*,
{% for stratum in strata %}
    {{ stratum }} AS stratum{{ loop.index0 }},
{% endfor %}
    t.place > FIRST_VALUE(t.place) OVER (PARTITION BY t.part ORDER BY t.gap DESC, t.place) AS past_ks
  FROM ranked AS t
) AS runs
GROUP BY part, run, past_ks{% for _ in strata %}, stratum{{ loop.index0 }}{% endfor %}

ORDER BY part, low
