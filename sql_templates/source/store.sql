{# DuckDB. Inputs: relation (all text), names, numbers (the names to try as numbers), whole (those of them that began
   with whole numbers), texts (the names to store as written), marks (a decimal mark or none, by name), marker_pattern.
   A row is one of the relation's. The column in place 0 becomes n0 as a number and c0 as text, and so on.
   Among numbers, a marker of a missing value is NaN, and a cell that needs a closer look is minus infinity. Besides
   words, those are what a cast would spoil: a leading zero, more digits than a double holds, or a band such as 18_25. #}
SELECT
{% for name in names %}
{% set cell = "t." ~ (name | identifier) %}
{% if name in numbers %}
  {# DuckDB does not look for common subexpressions inside a CASE. That search takes the square of the columns. #}
  CASE WHEN {{ cell }} IS NOT NULL THEN COALESCE(
{% if name in whole %}
    CASE
      WHEN {{ cell }} BETWEEN '00' AND '0:' OR {{ cell }} BETWEEN ' 00' AND ' 0:' OR strlen({{ cell }}) > 15
        OR contains({{ cell }}, '_')
      THEN NULL
      ELSE
{% endif %}
{% set no_point = "replace(" ~ cell ~ ", '.', '!')" %}
    TRY_CAST({{ {".": cell, ",": "replace(" ~ no_point ~ ", ',', '.')", none: no_point}[marks[name]] }} AS DOUBLE){{ " END" if name in whole }},
    CASE WHEN regexp_full_match({{ cell }}, {{ marker_pattern | text }}) THEN 'nan'::DOUBLE ELSE '-inf'::DOUBLE END
  ) END AS n{{ loop.index0 }},
{% endif %}
{% if name in texts %}
  {{ cell }} AS c{{ loop.index0 }},
{% endif %}
{% endfor %}
FROM {{ relation }} AS t
