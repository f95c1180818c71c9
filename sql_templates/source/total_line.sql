{# DuckDB. Inputs: table (from store.sql), columns (of text), skip (all but the last few rows), pattern.
   A row is a cell of the last rows that matches the pattern and is in no other row of its column. #}
{% for column in columns %}
SELECT last_rows.cell
FROM (SELECT {{ column }} AS cell FROM {{ table }} OFFSET {{ skip }}) AS last_rows
JOIN {{ table }} AS t ON t.{{ column }} = last_rows.cell
WHERE regexp_full_match(last_rows.cell, {{ pattern | text }})
GROUP BY last_rows.cell
HAVING COUNT(*) = 1
{{ "UNION ALL" if not loop.last }}
{% endfor %}
