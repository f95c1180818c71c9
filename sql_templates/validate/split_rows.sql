{# Inputs: relation, with the columns place and k0, k1, ...; kept, their number; side, its column; sides, by sample.
   A row is one of the relation's, in the order of the source, with its kept columns and the name of its sample. #}
SELECT
{% for at in range(kept) %}
  t.{{ ("k" ~ at) | identifier }},
{% endfor %}
  CASE t.{{ side }}{% for sample, number in sides.items() %} WHEN {{ number }} THEN {{ sample | text }}{% endfor %} END AS sample_name
FROM {{ relation }} AS t
ORDER BY t.{{ "place" | identifier }}
