{# Inputs: relation, y, w (SQL), values (SQL, a column each: all text or all doubles), numeric, limit.
   A row is one of a column's heaviest categories, with how many categories and rows the column has in all. #}
{% from "macros/stacking.sql" import stacked, first_of_each with context %}
{% for some in values | batch(values | length if dialect.scans_columns_together else 1) %}
{% set by_column = "PARTITION BY place" if some[1:] else "" %}
{% set counted %}
  SELECT
    {{ "place" if some[1:] else loop.index0 ~ " AS place" }}, x AS category, COUNT(*) AS row_count, SUM(w) AS weight, SUM(w * y) AS total,
    COUNT(*) OVER ({{ by_column }}) AS categories,
    CAST(SUM(COUNT(*)) OVER ({{ by_column }}) AS {{ dialect.integer_type }}) AS filled_rows
  FROM {{ stacked(relation, some, loop.index0, {"w": w, "y": y}) }} AS categories
  WHERE x IS NOT NULL{% if numeric %} AND NOT ({{ dialect.is_nan("x") }}){% endif %}

  GROUP BY {{ "place, " if some[1:] }}x
{%- endset %}
{{ first_of_each(counted, "place, category, row_count, weight, total, categories, filled_rows", some, limit, "weight DESC, category") }}
{{ "UNION ALL" if not loop.last }}
{% endfor %}
