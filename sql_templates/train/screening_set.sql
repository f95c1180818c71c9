{# Inputs: relation; values, y, w and hash (SQL over t, the last for an integer); threshold and limit.
   A row is a training row, drawn with the chance w / threshold. #}
{% from "macros/draw.sql" import draw with context %}
SELECT *
FROM (
  SELECT {% for _ in values %}x{{ loop.index0 }}, {% endfor %}y, w, {{ draw("h", prime) }} AS draw
  FROM (
    SELECT
{% for value in values %}
      {{ value }} AS x{{ loop.index0 }},
{% endfor %}
      {{ y }} AS y, {{ w }} AS w, {{ hash }} % {{ prime }} AS h
    FROM {{ relation }} AS t {{ dialect.fence }}
  ) AS hashed
) AS drawn
WHERE draw * {{ threshold | double }} < w
LIMIT {{ limit }}
