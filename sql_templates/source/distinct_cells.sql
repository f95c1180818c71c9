{# Inputs: relation, columns (of text, over t), most (rows a column, or none for all).
   A row is one distinct cell of one column, with the number of rows that have it. #}
{% from "macros/stacking.sql" import stacked, first_of_each with context %}
{% for some in columns | batch(columns | length if dialect.scans_columns_together else 1) %}
{% set values = [] %}
{% for column in some %}{{ values.append(dialect.exact_form.format(dialect.to_text(column))) or "" }}{% endfor %}
{% set counted %}
  SELECT {{ "place" if some[1:] else loop.index0 ~ " AS place" }}, x AS cell, COUNT(*) AS row_count
  FROM {{ stacked(relation, values, loop.index0, {}) }} AS cells
  WHERE x IS NOT NULL
  GROUP BY {{ "place, " if some[1:] }}x
{%- endset %}
{{ first_of_each(counted, "place, cell, row_count", some, most) if most else counted }}
{{ "UNION ALL" if not loop.last }}
{% endfor %}
