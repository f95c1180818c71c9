{# DuckDB. Inputs: table (from store.sql), columns (its column for each name), and of those: integers, marked (which
   hold NaN), and unless_blank (a row is left out if all of these are empty).
   A row is one of the file's, with whole numbers as integers and every missing number as NULL. #}
{% import "source/cells.sql" as cells with context %}
SELECT
{% for name, column in columns.items() %}
{% set value = "NULLIF(t." ~ column ~ ", 'nan'::DOUBLE)" if column in marked else "t." ~ column %}
  {{ "CAST(" ~ value ~ " AS BIGINT)" if column in integers else value }} AS {{ name | identifier }},
{% endfor %}
FROM {{ table }} AS t
{% if unless_blank %}
WHERE NOT ({{ cells.blank_row(unless_blank) }})
{% endif %}
