{# Inputs: relation; packs, lists of pairs of SQL for a value and whether it is a number; limit.
   A row is one of the commonest patterns of missing values, with its number of rows. Bit i of p0 is set if the first
   pack's value i is missing, and so on. Among equally common patterns, the remainder picks without favouring a column. #}
SELECT {% for _ in packs %}p{{ loop.index0 }}, {% endfor %}COUNT(*) AS row_count
FROM (
  SELECT
{% for pack in packs %}
    CAST(0 AS {{ dialect.integer_type }})
{% for value, is_number in pack %}
      + CASE WHEN {{ value }} IS NULL{{ " OR " ~ dialect.is_nan(value) if is_number }} THEN {{ 2 ** loop.index0 }} ELSE 0 END
{% endfor %}
    AS p{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
  FROM {{ relation }} AS t
) AS patterns
GROUP BY {% for _ in packs %}p{{ loop.index0 }}{{ ", " if not loop.last }}{% endfor +%}
ORDER BY row_count DESC, p0 % 997{% for _ in packs %}, p{{ loop.index0 }}{% endfor +%}
LIMIT {{ limit }}
