{# It continues a WITH that ends in card_scored, whose columns are period_key, w, and for each of `expected` its bin id
   b0, b1, ... and any points p0, p1, ...
   Inputs: expected, the TrainingBins; limits, each one's shift_limit; by; sampling, whether w is a sampling weight;
   empty_share; statuses, pairs of a least PSI and a word; stable, the word for the rest.
   A row is one of `expected` in one period. It runs in every dialect. The test is shift_statistic, of numerics/metrics.py. #}
{% from "macros/rows.sql" import constant_rows with context %}
{% set AS = dialect.alias_keyword %}
{% macro of_variable(prefix, entries) -%}
CASE v.variable_id{% for _ in entries %} WHEN {{ loop.index0 }} THEN s.{{ prefix }}{{ loop.index0 }}{% endfor %} END
{%- endmacro %}
{% macro or_small(share, other) -%}
CASE WHEN {{ share }} > 0 THEN {{ share }} WHEN {{ other }} > 0 AND {{ other }} < {{ empty_share | double }} THEN {{ other }} ELSE {{ empty_share | double }} END
{%- endmacro %}
{% set log_ratio = dialect.ln_form.format(or_small("c.new_share", "c.old_share") ~ "\n      / " ~ or_small("c.old_share", "c.new_share")) %}
{% set names, shares = [], [] %}
{% for each in expected %}
{% set id, (least, per_period) = loop.index0, limits[loop.index0] %}
{% set _ = names.append([id, each.name | text, (each.mean_points or 0.0) | double, 1 if each.is_characteristic else 0,
     each.effective_rows | double, ((each.freedom + 2) / 6) | double, least | double, per_period | double]) %}
{% for share in each.shares %}
{% set _ = shares.append([id, each.ids[loop.index0] | integer, share | double]) %}
{% endfor %}
{% endfor %}
, card_variables AS (
{{ constant_rows(["variable_id", "label", "training_points", "has_bins", "training_rows", "williams", "least_statistic", "per_period"], names) -}}
),
card_training AS (
{{ constant_rows(["variable_id", "bin_id", "training_share"], shares) -}}
),
card_stacked AS (
  SELECT{{ dialect.cross_join_hint_form.format("v") }}
    s.period_key,
    v.variable_id,
    s.w,
    {{ of_variable("b", expected) }} AS bin_id,
    {{ of_variable("p", expected | rejectattr("mean_points", "none") | list) }} AS points
  FROM card_scored {{ AS }}s CROSS JOIN card_variables {{ AS }}v
),
card_counts AS (
  SELECT
    s.period_key, s.variable_id, s.bin_id, COUNT(*) AS bin_rows, SUM(s.w) AS bin_weight,
    SUM({{ "s.w * s.w" if sampling else "s.w" }}) AS bin_squares, SUM(s.w * s.points) AS bin_points
  FROM card_stacked {{ AS }}s
  GROUP BY s.period_key, s.variable_id, s.bin_id
),
{% set binned = "SUM(CASE WHEN c.bin_id IS NULL THEN 0 ELSE c.bin_weight END)" %}
-- Every bin of the card, also those that a period leaves empty.
card_compared AS (
  SELECT
    c.period_key AS period_key,
    e.variable_id AS variable_id,
    e.bin_id AS card_bin,
    MAX(e.training_share) AS old_share,
    SUM(CASE WHEN c.bin_id = e.bin_id THEN c.bin_weight ELSE 0 END) / {{ binned }} AS new_share,
    SUM(CASE WHEN c.bin_id = e.bin_id THEN c.bin_rows ELSE 0 END) AS new_rows,
    SUM(CASE WHEN c.bin_id = e.bin_id THEN c.bin_squares ELSE 0 END) / {{ binned }} / {{ binned }} AS share_squares,
    SUM(c.bin_points) / SUM(c.bin_weight) AS new_points
  FROM card_counts {{ AS }}c JOIN card_training {{ AS }}e ON e.variable_id = c.variable_id
  GROUP BY c.period_key, e.variable_id, e.bin_id
  HAVING {{ binned }} > 0
),
card_summed AS (
  SELECT
    c.period_key,
    c.variable_id,
    SUM((c.new_share - c.old_share) * {{ log_ratio }}) AS psi,
    SUM(c.new_share * {{ log_ratio }}) AS divergence,
    1 / SUM(c.share_squares) AS effective_rows,
    SUM(c.new_rows) AS row_count,
    MAX(c.new_points) AS mean_points,
    SUM(CASE WHEN c.card_bin = -1 THEN c.new_rows ELSE 0 END) AS missing_rows,
    SUM(CASE WHEN c.card_bin = -2 THEN c.new_rows ELSE 0 END) AS unseen_rows
  FROM card_compared {{ AS }}c
  GROUP BY c.period_key, c.variable_id
),
card_tested AS (
  SELECT
    s.period_key AS period_key, s.variable_id AS variable_id, s.psi, s.row_count, s.mean_points, s.missing_rows, s.unseen_rows,
    2 * (s.effective_rows - 1) * s.divergence
      / (1 + s.effective_rows / v.training_rows + v.williams / s.effective_rows) AS statistic,
    SUM(CASE WHEN s.variable_id = 0 THEN 1 ELSE 0 END) OVER () AS periods
  FROM card_summed {{ AS }}s JOIN card_variables {{ AS }}v ON v.variable_id = s.variable_id
)
SELECT
{% if by %}
  s.period_key AS {{ dialect.column("period") }},
{% endif %}
  v.label AS {{ dialect.column("variable") }},
  s.psi AS psi,
  CASE WHEN s.statistic <= v.least_statistic + v.per_period * {{ dialect.ln_form.format(dialect.to_number("s.periods")) }} THEN {{ stable | text }}
   {% for least, word in statuses %} WHEN s.psi >= {{ least | double }} THEN {{ word | text }}{% endfor %} ELSE {{ stable | text }} END AS {{ dialect.column("status") }},
  s.row_count AS {{ dialect.column("rows") }},
  s.mean_points AS mean_points,
  s.mean_points - v.training_points AS shift,
  CASE WHEN v.has_bins = 1 THEN s.missing_rows END AS {{ dialect.column("missing") }},
  CASE WHEN v.has_bins = 1 THEN s.unseen_rows END AS unseen
FROM card_tested {{ AS }}s JOIN card_variables {{ AS }}v ON v.variable_id = s.variable_id
{% if dialect.sorts_by_results %}
ORDER BY {{ dialect.column("period") ~ ", " if by }}CASE {{ dialect.column("variable") }}
{%- for row in names %} WHEN {{ row[1] }} THEN {{ row[0] }}{% endfor %} END
{%- else %}
ORDER BY {{ "s.period_key, " if by }}s.variable_id
{%- endif %}{{ dialect.after_order }}
