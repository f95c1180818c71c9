{# Inputs: fitted (from fitted.sql), design (SQL over it by position), pairs (of positions).
   One row: the loss, and for each pair the sum of its product. #}
SELECT
  SUM(loss) AS loss,
{% for first, second in pairs %}
  SUM(d{{ first }} * d{{ second }}) AS h{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
FROM (
  SELECT
    loss,
{% for position, column in design.items() %}
    {{ column }} AS d{{ position }}{{ "," if not loop.last }}
{% endfor %}
  FROM {{ fitted }} AS t {{ dialect.fence }}
) AS design
