{# Small expressions over a table of codes, whose packs are p0, p1, ... and whose kept values are v0, v1, ... #}

{% macro product(factors) -%}
{{ factors | join(" * ") }}
{%- endmacro %}

{% macro bracketed(value) -%}
({{ value }})
{%- endmacro %}

{% macro whole(number) -%}
CAST({{ number }} AS INTEGER)
{%- endmacro %}

{# One key for the values of two packs, each below `width`. #}
{% macro pair_key(first, second, width) -%}
CAST(p{{ first }} AS INTEGER) * {{ width }} + p{{ second }}
{%- endmacro %}

{# Over train/fitted.sql. Times the root of the second derivative, it is the residual. #}
{% macro scaled_residual() -%}
residual / root_hessian
{%- endmacro %}

{% macro hash_of_integer(column, multiple) -%}
CAST({{ column }} AS {{ dialect.integer_type }}) * {{ multiple }}
{%- endmacro %}

{# Values are standardised, so this keeps about five digits of them. #}
{% macro hash_of_value(column, multiple) -%}
CAST(FLOOR(LEAST(ABS({{ column }} + 7) * 100003, 1e15)) AS {{ dialect.integer_type }}) % 1000003 * {{ multiple }}
{%- endmacro %}
