{# Inputs: relation, value (SQL for a number), small.
   One row: how many values are not zero, and how many of those are smaller in size than `small`. #}
SELECT COUNT(*) AS not_zero, COUNT(CASE WHEN ABS(x) < {{ small | double }} THEN 1 END) AS small
FROM (SELECT {{ value }} AS x FROM {{ relation }} AS t) AS s
WHERE x <> 0 AND NOT ({{ dialect.is_nan("x") }})
