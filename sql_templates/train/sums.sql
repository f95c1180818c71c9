{# Inputs: slices (relations that together hold the rows, and can be read side by side), keys (SQL for integers that
   are never NULL), measures (SQL by name), portable (for an engine that may lack GROUPING SETS).
   A row is one value of one key, with the sum of each measure. #}
{% from "macros/stacking.sql" import stacked with context %}
{% set sums %}
{% for name in measures %}
  CAST(SUM({{ name }}) AS {{ dialect.double_type }}) AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
{% endset %}
{% macro grouped(relation) %}
SELECT
  CASE{% for _ in keys %} WHEN k{{ loop.index0 }} IS NOT NULL THEN {{ loop.index0 }}{% endfor %} END AS place,
  COALESCE({% for _ in keys %}k{{ loop.index0 }}, {% endfor %}NULL) AS key_value,
{{ sums }}FROM (
  SELECT
{% for key in keys %}
    {{ key }} AS k{{ loop.index0 }},
{% endfor %}
{% for name, measure in measures.items() %}
    {{ measure }} AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
  FROM {{ relation }} AS t
) AS keyed
GROUP BY GROUPING SETS ({% for _ in keys %}(k{{ loop.index0 }}){{ ", " if not loop.last }}{% endfor %})
{% endmacro %}
{% if portable %}
{% from "macros/rows.sql" import constant_rows with context %}
SELECT place, key_value,
{{ sums }}FROM (
  SELECT{{ dialect.cross_join_hint_form.format("v") }}
    v.place,
    CASE v.place{% for key in keys %} WHEN {{ loop.index0 }} THEN {{ key }}{% endfor %} END AS key_value,
{% for name, measure in measures.items() %}
    {{ measure }} AS {{ name }}{{ "," if not loop.last }}
{% endfor %}
  FROM {{ slices[0] }} {{ dialect.alias_keyword }}t CROSS JOIN (
{{ constant_rows(["place"], range(keys | length) | batch(1) | list) -}}
  ) {{ dialect.alias_keyword }}v
) {{ dialect.alias_keyword }}keyed
GROUP BY place, key_value
{% elif dialect.scans_columns_together %}
{# Spark's quick hash table takes one dense integer well, and a pair badly. #}
{% set size = keys | length %}
SELECT PMOD(slot, {{ size }}) AS place, (slot - PMOD(slot, {{ size }})) DIV {{ size }} AS key_value,
{{ sums }}FROM (SELECT *, CAST(x AS BIGINT) * {{ size }} + place AS slot FROM {{ stacked(slices[0], keys, 0, measures) }} AS t) AS keyed
GROUP BY slot
{% elif slices[1:] %}
SELECT place, key_value,
{{ sums }}FROM (
{% for relation in slices %}
{{ grouped(relation) }}{{ "UNION ALL" if not loop.last }}
{% endfor %}
) AS by_slice
GROUP BY place, key_value
{% else %}
{{ grouped(slices[0]) }}
{% endif %}
