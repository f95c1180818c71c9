{# Inputs: levels, from score_levels.sql with y apart; part, SQL over t. A row is a part: the target's sum of
   squares about its mean, and the sums behind Spearman's correlation. A rank is the share of the weight below a
   value, ties counting half, less 1/2, so that it averages zero. #}
{% macro rank(column) -%}
(SUM(w) OVER (PARTITION BY part ORDER BY {{ column }}) - SUM(w) OVER (PARTITION BY part, {{ column }}) / 2)
      / SUM(w) OVER (PARTITION BY part) - {{ 0.5 | double }}
{%- endmacro %}
SELECT
  part,
  SUM(w * deviation * deviation) AS target_squares,
  SUM(w * score_rank * target_rank) AS rank_products,
  SUM(w * score_rank * score_rank) AS score_rank_squares,
  SUM(w * target_rank * target_rank) AS target_rank_squares
FROM (
  SELECT
    part,
    w,
    y - SUM(bad) OVER (PARTITION BY part) / SUM(w) OVER (PARTITION BY part) AS deviation,
    {{ rank("score") }} AS score_rank,
    {{ rank("y") }} AS target_rank
  FROM (SELECT {{ part }} AS part, t.score, t.y, t.w, t.bad FROM {{ levels }} AS t WHERE t.w > 0) AS levels
) AS ranks
GROUP BY part
