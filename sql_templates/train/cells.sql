{# Inputs: relation, y, w (SQL), powers (of ten, that bring three digits before the point; per_log and shift give
   the index), smallest and largest (magnitudes), and scans: the place of
   a first column, and it and the next that share its special (codes), nudge and zooms. values has each column's SQL, for a
   double. Arithmetic alone makes the grid, so it is the same in any row order and on any engine.
   A row is a cell of a column: its values that share three significant digits or, with zooms, one step of a zoom.
   A special code is a cell of its own, except with zooms. Missing values are in no cell. #}
{% from "macros/stacking.sql" import stacked with context %}
{% for first, columns in scans %}
{% set column = columns[0] %}
SELECT
  {{ "MIN(place)" if columns[1:] else first }} AS place, MIN(x) AS lowest, MAX(x) AS highest,
  COUNT(*) AS row_count, {{ "COUNT(*)" if w == 1 | double else "SUM(w)" }} AS weight, SUM(w * y) AS total
FROM (
  SELECT place, x, w, y,
{% if column.zooms %}
    CASE
{% for zoom in column.zooms %}
      WHEN x BETWEEN {{ zoom.lowest | double }} AND {{ zoom.highest | double }}
      THEN {{ loop.index0 * 10000 }} + FLOOR((x - {{ zoom.origin | double }}) / {{ zoom.step | double }})
{% endfor %}
    END AS cell
{% else %}
{% if column.special %}
    CASE{% for code in column.special %} WHEN x = {{ code | double }} THEN {{ 1000000 + loop.index0 }}{% endfor %} ELSE
{% endif %}
    CAST(decade * 10000 + FLOOR(clamped * {{ dialect.lookup(powers, "decade") }} + {{ column.nudge | double }}) AS INTEGER)
    {{- " END" if column.special }} AS cell
{% endif %}
  FROM (
    SELECT *, CAST(FLOOR(LN(ABS(clamped) + {{ smallest | double }}) * {{ per_log | double }} + {{ shift | double }}) AS {{ dialect.integer_type }}) AS decade
    FROM (
      SELECT place, x, w, y, LEAST(GREATEST(x, {{ (-largest) | double }}), {{ largest | double }}) AS clamped
      FROM {{ stacked(relation, values[first:first + columns | length], first, {"w": w, "y": y}) }} AS cells
      WHERE x IS NOT NULL AND NOT ({{ dialect.is_nan("x") }})
{%- if column.special and column.zooms %} AND x NOT IN ({{ column.special | map("double") | join(", ") }}){% endif %}

    ) AS cells
  {{ dialect.fence }}) AS cells
{{ dialect.fence }}) AS cells
{{ "WHERE cell IS NOT NULL" if column.zooms }}
GROUP BY {{ "CAST(cell AS BIGINT) + CAST(place AS BIGINT) * 10000019" if columns[1:] else "cell" }}
{{ "UNION ALL" if not loop.last }}
{% endfor %}
