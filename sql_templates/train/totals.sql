{# Inputs: relation, y and w (SQL for doubles; y is NULL in a row without a label), centre (a number near the mean of y),
   indeterminate (SQL that is not NULL for a label that is neither bad nor good).
   One row: what is wrong with the weights, and the sums over the rows that have a label and some weight. #}
{% set is_weight = "w >= 0 AND w <= " ~ 1e100 | double %}
SELECT
  COUNT(*) AS all_rows,
  COUNT(labelled) AS labelled_rows,
  COUNT(indeterminate) AS indeterminate_rows,
  COUNT(CASE WHEN labelled = 1 AND w < 0 THEN 1 END) AS negative_weights,
  COUNT(CASE WHEN labelled = 1 AND {{ is_weight }} THEN 1 END) AS usable_weights,
  COUNT(y) AS row_count,
  COUNT(CASE WHEN y <> 0 AND y <> 1 THEN 1 END) AS fractional_rows,
  COUNT(CASE WHEN y IS NOT NULL THEN CASE WHEN w <> FLOOR(w) THEN 1 END END) AS fractional_weights,
  MIN(y) AS lowest,
  MAX(y) AS highest,
  SUM(CASE WHEN y IS NOT NULL THEN w END) AS weight,
  SUM(CASE WHEN y IS NOT NULL THEN w * w END) AS weight_squares,
  SUM(w * y) AS total,
  SUM(w * (y - {{ centre | double }}) * (y - {{ centre | double }})) AS squares
FROM (
  SELECT CASE WHEN y IS NOT NULL THEN 1 END AS labelled, CASE WHEN w > 0 AND {{ is_weight }} THEN y END AS y, w, indeterminate
  FROM (SELECT {{ y }} AS y, {{ w }} AS w, CASE WHEN {{ indeterminate }} IS NOT NULL THEN 1 END AS indeterminate FROM {{ relation }} {{ dialect.alias_keyword }}t {{ dialect.fence }}) {{ dialect.alias_keyword }}outcomes
) {{ dialect.alias_keyword }}used
