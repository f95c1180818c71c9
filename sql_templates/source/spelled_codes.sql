{# Inputs: relation; texts and numbers, SQL for columns of each kind; markers; exact_below.
   One row: for each column, the number of its codes that would change on the way through a double. #}
{% import "source/cells.sql" as cells with context %}
{% import "macros/values.sql" as values with context %}
SELECT
  COUNT(*) AS n
{%- for column in texts %},
  COUNT(CASE WHEN NOT {{ cells.spelled("TRIM(" ~ dialect.to_text(values.without(column, markers)) ~ ")", "-?(?:0|[1-9][0-9]{0,14})(?:[.,]0)?") }} THEN 1 END) AS t{{ loop.index0 }}
{%- endfor %}
{%- for column in numbers %},
  COUNT(CASE WHEN ABS({{ dialect.to_number(column) }}) >= {{ exact_below | double }} THEN 1 END) AS n{{ loop.index0 }}
{%- endfor +%}
FROM {{ relation }} AS t
