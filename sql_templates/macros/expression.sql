{# The operations of a derived characteristic. Numbers and dates are doubles, and a condition is in brackets.
   value, start, end, args: SQL. codes: special codes, which count as missing. #}
{% from "macros/bins.sql" import is_listed, literal with context %}

{% macro constant(values, is_text) -%}
{{ literal(values[0], not is_text) if values else "CAST(NULL AS " ~ (dialect.text_type if is_text else dialect.double_type) ~ ")" }}
{%- endmacro %}

{# DuckDB turns a long IN in a CASE's first WHEN into a join, which loses the rows' order. #}
{% macro is_among(value, numeric, values) -%}
{% if dialect.contains_form and values | length > 4 %}
{{ dialect.contains_form.format(values | map("double" if numeric else "text") | join(", "), value) }}
{%- else %}
({{ is_listed(value, numeric, values) }})
{%- endif %}
{%- endmacro %}

{# NaN passes neither test of size, whether the engine sorts it last or compares it with nothing. #}
{% macro bounded(value, codes, smallest, largest) -%}
CASE{% if codes %} WHEN {{ is_among(value, true, codes) }} THEN NULL{% endif %}
 WHEN ABS({{ value }}) < {{ smallest | double }} THEN {{ 0 | double }} WHEN ABS({{ value }}) <= {{ largest | double }} THEN {{ value }} END
{%- endmacro %}

{% macro calendar_day(value, codes, first, last) -%}
CASE{% if codes %} WHEN {{ is_among(value, true, codes) }} THEN NULL{% endif %}
 WHEN {{ value }} BETWEEN {{ first | double }} AND {{ last | double }} THEN {{ value }} END
{%- endmacro %}

{% macro flag(value) -%}
CASE {{ value }} WHEN 'true' THEN {{ 1 | double }} WHEN 'false' THEN {{ 0 | double }} END
{%- endmacro %}

{% macro tidy(value) -%}
{{ dialect.exact_form.format(dialect.nullif_form.format(dialect.without_blanks_form.format(value), "''")) }}
{%- endmacro %}

{# untidy: pairs of a spelling in the training file and its tidy text, or '' for a missing value. #}
{% macro tidied(value, untidy) -%}
{% if untidy %}
CASE {{ value }}{% for cell, tidy in untidy %} WHEN {{ cell | text }} THEN {{ tidy | text if tidy else "NULL" }}{% endfor %}
 ELSE {{ value }} END
{%- else %}
{{ value }}
{%- endif %}
{%- endmacro %}

{% macro infix(operator, args) -%}
({{ args | join(" " ~ operator | upper ~ " ") }})
{%- endmacro %}

{% macro called(function, args) -%}
{{ "(NOT " ~ args[0] ~ ")" if function == "not" else function | upper ~ "(" ~ args | join(", ") ~ ")" }}
{%- endmacro %}

{% macro divided(value, divisor) -%}
({{ value }} / {{ dialect.nullif_form.format(divisor, 0 | double) }})
{%- endmacro %}

{% macro is_null(args) -%}
({{ args[0] }} IS NULL)
{%- endmacro %}

{% macro case(args) -%}
CASE{% for pair in args | batch(2) %}{{ " WHEN " ~ pair[0] ~ " THEN " ~ pair[1] if pair[1:] else " ELSE " ~ pair[0] }}{% endfor %} END
{%- endmacro %}

{# LEAST or GREATEST of the values that are not NULL. Where the engine's would be NULL, a number that loses stands in. #}
{% macro extreme(function, args) -%}
{% set is_least = function == "least" %}
{% if dialect.extremes_skip_nulls %}
{{ dialect.extreme(args, is_least) }}
{%- else %}
{% set loser = ((1 if is_least else -1) * dialect.beyond_any_result) | double %}
{% set filled = [] %}
{% for value in args %}{{ filled.append("COALESCE(" ~ value ~ ", " ~ loser ~ ")") or "" }}{% endfor %}
{{ dialect.nullif_form.format(dialect.extreme(filled, is_least), loser) }}
{%- endif %}
{%- endmacro %}

{% macro digits(value, longest) -%}
CASE WHEN ABS({{ value }}) < {{ longest | double }} AND {{ value }} - FLOOR({{ value }}) <= {{ 0 | double }}
{#- #} THEN {{ dialect.to_text("CAST(" ~ value ~ " AS " ~ dialect.integer_type ~ ")") }} END
{%- endmacro %}

{# Counting 100 to a month, the hundreds of a difference between two dates are its completed months. #}
{% macro in_hundreds(days) -%}
{% set day = dialect.from_days_form.format(days) %}
({{ dialect.year_form.format(day) }} * {{ 1200 | double }} + {{ dialect.month_form.format(day) }} * {{ 100 | double }} + {{ dialect.day_form.format(day) }})
{%- endmacro %}

{% macro completed(start, end, months) -%}
CAST({{ dialect.truncate_form.format("(" ~ in_hundreds(end) ~ " - " ~ in_hundreds(start) ~ ") / " ~ (100 * months) | double) }} AS {{ dialect.double_type }})
{%- endmacro %}
