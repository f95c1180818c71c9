{# Inputs: codes (the table), columns (its packs and values), w (SQL), limit, and how patterns are chosen:
   - "rows": every row, as it is;
   - "chance": each row with the chance boost x w / threshold, its weight raised to match;
   - "priority": the patterns with the highest boost x weight / draw, which needs all of them grouped first.
   boost (SQL) and hash (SQL for an integer) depend on a row's columns alone, so no choice depends on order or engine.
   by_label keeps goods and bads apart. A row is a pattern: rows with the same codes and values. #}
{% set pattern = columns | join(", ") ~ (", y" if by_label else "") %}
{% from "macros/draw.sql" import draw with context %}
{% macro drawn(relation) %}
  SELECT *, {{ draw("h", prime) }} AS draw
  FROM (SELECT *, {{ boost }} AS boost, {{ hash }} % {{ prime }} AS h FROM {{ relation }} AS t {{ dialect.fence }}) AS hashed
{% endmacro %}
{% macro grouped(relation, w) %}
  SELECT {{ pattern }}, SUM({{ w }}) AS weight, SUM({{ w }} * y) AS total, SUM({{ w }} * y * y) AS squares
  FROM {{ relation }} AS t
  GROUP BY {{ pattern }}
{% endmacro %}
{% if choice == "rows" %}
SELECT {% for column in columns %}{{ column }}, {% endfor %}{{ w }} AS weight, {{ w }} * y AS total, {{ w }} * y * y AS squares
FROM {{ codes }} AS t
{% elif choice == "chance" %}
{% set chosen %}(SELECT * FROM ({{ drawn(codes) }}) AS t WHERE draw * {{ threshold | double }} < boost * {{ w }}){% endset %}
{{ grouped(chosen, "GREATEST(" ~ w ~ ", " ~ threshold | double ~ " / boost)") }}
LIMIT {{ limit }}
{% else %}
SELECT {{ columns | join(", ") }}, weight, total, squares, boost, boost * weight / draw AS priority
FROM ({{ drawn("(" ~ grouped(codes, w) ~ ")") }}) AS patterns
ORDER BY priority DESC, {{ pattern }}
LIMIT {{ limit }}
{% endif %}
