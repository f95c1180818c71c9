{# Inputs: relation, and optionally columns (pairs of a name and SQL over t) and a condition. A row is one of the relation's. #}
SELECT
{% for name, sql in columns | default([]) %}
  {{ sql }} AS {{ name | identifier }}{{ "," if not loop.last }}
{% else %}
  t.*
{% endfor %}
FROM {{ relation }} {{ dialect.alias_keyword }}t
{% if condition | default(none) %}
WHERE {{ condition }}
{% endif %}
