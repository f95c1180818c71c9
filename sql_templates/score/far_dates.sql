{# DuckDB and PostgreSQL. Inputs: relation; columns, SQL over t for dates or timestamps.
   One row: for each column, how many of its cells are infinite, or outside the years that Python's dates have. #}
SELECT
{% for column in columns %}
  COUNT(CASE WHEN CAST({{ column }} AS DATE) NOT BETWEEN DATE '0001-01-01' AND DATE '9999-12-31' THEN 1 END) AS c{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
FROM {{ relation }} AS t
