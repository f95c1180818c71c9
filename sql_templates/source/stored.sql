{# DuckDB. Inputs: table (from store.sql), and of its columns: columns (one for each of the file's), numbers, whole.
   One row: the number of rows; whether any is blank; the least and the greatest value of each column of numbers, NaN
   being above all others; and whether each of `whole` stayed whole. #}
{% import "source/cells.sql" as cells with context %}
SELECT
  COUNT(*),
  BOOL_OR({{ cells.blank_row(columns) }}),
  [{% for column in numbers %}MIN(t.{{ column }}), {% endfor %}],
  [{% for column in numbers %}MAX(t.{{ column }}), {% endfor %}],
  [{% for column in whole %}BOOL_AND(t.{{ column }} = trunc(t.{{ column }}) AND
    ABS(t.{{ column }}) NOT BETWEEN 1e15 AND 'inf'::DOUBLE), {% endfor %}]
FROM {{ table }} AS t
