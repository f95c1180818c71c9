{# DuckDB. Inputs: relation; columns, pairs of SQL for a file's cells and whether they were read as numbers; typed.
   One row: for each column, the numeric type that it can take, or NULL. An integer is written back as it was.
   If `typed`, any number will do, unless a cell is spelled as only a code is: +44, 1234E5, or 47.10 beside 47.1. #}
SELECT
{% for cell, is_number in columns %}
{% set point = "strpos(replace(" ~ cell ~ ", ',', '.'), '.')" %}
{% set decimals = "CASE WHEN " ~ point ~ " > 1 THEN strlen(" ~ cell ~ ") - " ~ point ~ " END" %}
  CASE
    WHEN bool_and(regexp_full_match({{ cell }}, '0|-?[1-9][0-9]{0,17}')) THEN 'BIGINT'
{% if typed %}
    WHEN bool_or(regexp_matches({{ cell }}, '^([+]|0[0-9]|[0-9]+[eE][0-9]+$|[0-9]{16})')) THEN NULL
    WHEN bool_or({{ decimals }} > 1 AND suffix({{ cell }}, '0')) AND MIN({{ decimals }}) < MAX({{ decimals }}) THEN NULL
    WHEN {{ "TRUE" if is_number else "bool_and(regexp_full_match(" ~ cell ~ ", '-?[0-9]+([.][0-9]+)?'))" }} THEN 'DOUBLE'
{% endif %}
  END,
{% endfor %}
FROM {{ relation }} AS t
