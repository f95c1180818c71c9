{# Inputs: relation; columns, SQL over t. A row is a row of the relation. #}
SELECT
{% for column in columns %}
  {{ column }} AS c{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }} {{ dialect.alias_keyword }}t
