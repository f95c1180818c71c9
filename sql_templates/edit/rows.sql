{# SQL for the editor's own copy of the rows. #}

{# The rows of a relation. With a `name`, each gets a number of its own in that column. #}
{% macro copied(relation, name) %}
SELECT t.*{% if name %}, {{ dialect.row_id_form }} AS {{ name }}{% endif %} FROM {{ relation }} AS t
{%- endmacro %}

{# True for about `share` of the rows. Their numbers are scattered, so that a pattern in their order does no harm. #}
{% macro is_drawn(name, share) -%}
t.{{ name }} % 2147483647 * 1327217885 % 2147483647 < {{ (share * 2147483647) | int }}
{%- endmacro %}

{# A row's number and its code, which is under `codes`, as one integer. #}
{% macro tagged(name, code, codes) -%}
t.{{ name }} * {{ codes }} + {{ code }}
{%- endmacro %}

{# Some values (SQL over t) of every row. #}
{% macro values(relation, listed) %}
SELECT {% for value in listed %}{{ value }} AS x{{ loop.index0 }}{{ ", " if not loop.last }}{% endfor %}

FROM {{ relation }} AS t
{%- endmacro %}

{# Each row's bin and period as one cell, with its weight and its target. #}
{% macro binned(relation, code, codes, period, w, y) -%}
(SELECT {{ code }} + {{ codes }} * ({{ period }}) AS cell, {{ w }} AS w, {{ y }} AS y FROM {{ relation }} AS t {{ dialect.fence }})
{%- endmacro %}
