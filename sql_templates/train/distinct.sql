{# Inputs: relation, values (SQL, a column each). One row: for each, its different values and the rows that have one. #}
SELECT
{% for value in values %}
  COUNT(DISTINCT {{ value }}) AS distinct{{ loop.index0 }}, COUNT({{ value }}) AS filled{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }} AS t
