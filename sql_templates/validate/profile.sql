{# Expressions for the one pass that counts every column's bins in each period. #}

{% macro key(period, size, position) -%}
({{ period }}) * {{ size }} + {{ position }}
{%- endmacro %}

{% macro if_labelled(y, w) -%}
CASE WHEN {{ y }} IS NOT NULL THEN {{ w }} END
{%- endmacro %}

{% macro weighted(y, w) -%}
{{ w }} * {{ y }}
{%- endmacro %}
