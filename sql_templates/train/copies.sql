{# Inputs: relation; columns, each as SQL for a double, its special codes, and the two ends that it is clamped to;
   pairs of their places. One row: for each pair, the rows that have either value and both, and in those with both
   the means of each, of their squares and of their product. Each column is scaled to run from 0 to 1. #}
SELECT
{% for a, b in pairs %}
  COUNT(COALESCE(x{{ a }}, x{{ b }})) AS either{{ loop.index0 }}, COUNT(x{{ a }} + x{{ b }}) AS both{{ loop.index0 }},
  AVG(x{{ a }} + 0 * x{{ b }}) AS a{{ loop.index0 }}, AVG(x{{ b }} + 0 * x{{ a }}) AS b{{ loop.index0 }},
  AVG(x{{ a }} * x{{ a }} + 0 * x{{ b }}) AS aa{{ loop.index0 }}, AVG(x{{ b }} * x{{ b }} + 0 * x{{ a }}) AS bb{{ loop.index0 }},
  AVG(x{{ a }} * x{{ b }}) AS ab{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
FROM (
  SELECT
{% for value, codes, low, high in columns %}
    CASE WHEN {{ value }} IS NOT NULL AND NOT ({{ dialect.is_nan(value) }})
{%- if codes %} AND {{ value }} NOT IN ({{ codes | map("double") | join(", ") }}){% endif %}

    THEN (LEAST(GREATEST({{ value }}, {{ low | double }}), {{ high | double }}) / 2 - {{ (low / 2) | double }}) / {{ [high / 2 - low / 2, 1e-300] | max | double }}
    END AS x{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
  FROM {{ relation }} AS t
{{ dialect.fence }}) AS scaled
