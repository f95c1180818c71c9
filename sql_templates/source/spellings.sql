{# Inputs: relation, columns (SQL for text), patterns by spelling, any_pattern (their union), amount_pattern,
   with_unit (the spellings of amounts), in_file.
   A row is one spelling in one column, and for amounts one prefix and suffix, with the number of rows and of distinct
   cells that have it. #}
{% import "source/cells.sql" as cells with context %}
{% set digits = "regexp_replace(regexp_replace(folded, '^[^0-9]+', ''), '[^0-9]+$', '')" %}
SELECT
  place,
  spelling,
  prefix,
  suffix,
  SUM(row_count) AS row_count,
  COUNT(*) AS cell_count,
  MIN(cell) AS example,
  MIN(LENGTH(TRIM(cell))) AS shortest,
  MAX(LENGTH(TRIM(cell))) AS longest,
  {{ "BOOL_OR(" ~ cells.is_untidy("cell") ~ ")" if in_file else "FALSE" }} AS untidy
FROM (
  SELECT
    place,
    cell,
    row_count,
    CASE form
      WHEN 'plain' THEN CASE
{% for spelling, pattern in patterns.items() %}
        WHEN {{ cells.spelled("folded", pattern) }} THEN {{ spelling | text }}
{% endfor %}
      END
      WHEN 'amount' THEN CASE
{% for spelling, pattern in patterns.items() if spelling == "code" or spelling ~ " with unit" in with_unit %}
        WHEN {{ cells.spelled(digits, pattern) }} THEN {{ ("text" if spelling == "code" else spelling ~ " with unit") | text }}
{% endfor %}
        ELSE 'text'
      END
      ELSE form
    END AS spelling,
    CASE WHEN form = 'amount' THEN regexp_replace(folded, '[0-9].*', '') END AS prefix,
    CASE WHEN form = 'amount' THEN regexp_replace(folded, '^.*[0-9]', '') END AS suffix
  FROM (
    SELECT
      place,
      cell,
      row_count,
      LOWER(TRIM(cell)) AS folded,
      {# Most text fails these two patterns, and is spared the rest. #}
      CASE
        WHEN TRIM(cell) = '' THEN 'blank'
        WHEN {{ cells.spelled("LOWER(TRIM(cell))", any_pattern) }} THEN 'plain'
        WHEN {{ dialect.matches_form.format("LOWER(TRIM(cell))", amount_pattern | text) }} THEN 'amount'
        ELSE 'text'
      END AS form
    FROM (
{% with most = none %}{% include "source/distinct_cells.sql" %}{% endwith %}
    ) AS distinct_cells
    {# PostgreSQL would otherwise copy the patterns into each use of form. #}
    {{ "OFFSET 0" if dialect.lateral }}
  ) AS formed_cells
) AS spelled_cells
GROUP BY place, spelling, prefix, suffix
