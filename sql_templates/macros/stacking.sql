{# Many columns in one scan, for an engine that `scans_columns_together`. Elsewhere a scan has one column. #}

{# A relation with a row for each row and value: place (counted from `first`), x, and `carried` (SQL by name). #}
{% macro stacked(relation, values, first, carried) -%}
{% set computed %}{% for name, sql in carried.items() %}, {{ sql }} AS {{ name }}{% endfor %}{% endset %}
{% set names %}{% for name in carried %}, {{ name }}{% endfor %}{% endset %}
{% if values | length == 1 %}
(SELECT {{ first }} AS place, {{ values[0] }} AS x{{ computed }} FROM {{ relation }} AS t)
{%- else %}
(
  SELECT {{ first }} + position AS place, x{{ names }}
  FROM (
    SELECT {{ dialect.stack_form.format("x" ~ range(values | length) | join(", x")) }} AS (position, x){{ names }}
    FROM (
      SELECT {% for value in values %}{{ value }} AS x{{ loop.index0 }}{{ ", " if not loop.last }}{% endfor %}{{ computed }}
      FROM {{ relation }} AS t
    ) AS t
  ) AS t
)
{%- endif %}
{%- endmacro %}

{# The first `most` rows of each place in a query over `stacked`. Without an order, any will do. #}
{% macro first_of_each(select, columns, values, most, order=none) -%}
{% if values | length == 1 %}
SELECT * FROM (
{{ select }}
{% if order %}  ORDER BY {{ order }}
{% endif %}
  LIMIT {{ most }}
) AS first_rows
{%- else %}
SELECT {{ columns }}
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY place ORDER BY {{ order or "place" }}) AS standing FROM (
{{ select }}
) AS all_rows) AS first_rows
WHERE standing <= {{ most }}
{%- endif %}
{%- endmacro %}
