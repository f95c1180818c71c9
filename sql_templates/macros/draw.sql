{# A number over 0 and up to 1, from an integer `h` that is under the prime. Squaring it scatters it. #}
{% macro draw(h, prime) -%}
CAST(({{ h }} * {{ h }} % {{ prime }} * 48271 + {{ h }}) % {{ prime }} + 1 AS {{ dialect.double_type }}) / {{ prime }}
{%- endmacro %}
