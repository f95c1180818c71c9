{# Expressions that read a column of unknown SQL type as a variable's value, which is NULL where it is missing.
   column: SQL. markers, true_words, false_words: spellings, trimmed and in lower case. #}
{% from "macros/bins.sql" import is_listed with context %}

{% macro spelled_as(column, words) -%}
LOWER(TRIM({{ dialect.to_text(column) }})) IN ({{ words | map("text") | join(", ") }})
{%- endmacro %}

{# DuckDB turns a long IN in a CASE's first WHEN into a join, which loses the rows' order. So none stands there. #}
{% macro without(column, markers) -%}
{% if markers %}
CASE WHEN {{ column }} IS NULL THEN NULL WHEN {{ dialect.may_be_text_form.format(column) ~ " AND " if dialect.may_be_text_form }}
{{- spelled_as(column, markers) }} THEN NULL ELSE {{ column }} END
{%- else %}
{{ column }}
{%- endif %}
{%- endmacro %}

{% macro read_number(column, markers) -%}
{{ dialect.to_number(without(column, markers)) }}
{%- endmacro %}

{# codes: each listed number by what a 32-bit column makes of it. #}
{% macro with_codes_restored(column, value, codes) -%}
CASE{% for rounded, code in codes.items() %} WHEN {{ dialect.is_32_bit_form.format(column) }} AND {{ value }} = {{ rounded | double }} THEN {{ code | double }}{% endfor %}
 ELSE {{ value }} END
{%- endmacro %}

{% macro read_date(column, markers) -%}
{% set days = dialect.days_form.format(without(column, markers)) %}
{% if dialect.zoned_days_form %}
CAST(CASE WHEN {{ dialect.zoned_days_form[0].format(column) }} THEN {{ dialect.zoned_days_form[1].format(column) }} ELSE {{ days }} END AS {{ dialect.double_type }})
{%- else %}
CAST({{ days }} AS {{ dialect.double_type }})
{%- endif %}
{%- endmacro %}

{# keys, here and below: the variable's CategoryKeys, whose method `key` does the same in Python. #}
{% macro lowered(text, keys) -%}
{% set capitals = dict(keys.capitals) %}
{% if not keys.lowers %}
{{ text }}
{%- elif capitals and dialect.lowers == "ascii, then translate" %}
TRANSLATE({{ dialect.lower_form.format(text) }}, {{ capitals | join | text }}, {{ capitals.values() | join | text }})
{%- elif capitals and dialect.lowers == "ascii, then glob" %}
CASE{% for key in keys.beyond_ascii %} WHEN {{ text }} GLOB {{ keys.pattern(key) | text }} THEN {{ key | text }}{% endfor %}
 ELSE {{ dialect.lower_form.format(text) }} END
{%- else %}
{% set lower = dialect.lower_form.format("REPLACE(" ~ text ~ ", " ~ "İ" | text ~ ", 'i')" if "İ" in capitals else text) %}
{{ "REPLACE(" ~ lower ~ ", " ~ "ς" | text ~ ", " ~ "σ" | text ~ ")" if "ς" in capitals else lower }}
{%- endif %}
{%- endmacro %}

{% macro trimmed(text) -%}
{% set without = dialect.without_blanks_form.format(text) %}
{{ "CASE WHEN " ~ dialect.has_blanks_form.format(text) ~ " THEN " ~ without ~ " ELSE " ~ text ~ " END" if dialect.has_blanks_form else without }}
{%- endmacro %}

{# is_tidy: the column has no trailing blanks and no ''. Not NULLIF, which crashes Hive 2.3 on a text table. #}
{% macro read_text(column, keys, is_tidy=false) -%}
{% set cell = dialect.code_text(column) if keys.drops_zeros else dialect.to_text(column) %}
{% set text = cell if is_tidy else trimmed(cell) %}
{% set exact, lower = dialect.exact_form.format, lowered(text, keys) %}
{% set marked = dialect.concatenate([cell, dialect.end_mark | text]) if dialect.end_mark else cell %}
{% set tests %}
{%- if keys.with_blanks %} WHEN {{ column }} IS NULL THEN NULL WHEN {{ is_listed(exact(marked), false, keys.with_blanks) }} THEN {{ marked }}
{%- endif %}
{% if not is_tidy %} WHEN {{ exact(text) }} = '' THEN NULL{% endif %}
{% if keys.drops_zeros %} WHEN {{ exact(text) }} LIKE '%.%0'
{%- if keys.with_zeros %} AND NOT ({{ is_listed(exact(lower), false, keys.with_zeros) }}){% endif %}
 THEN {{ dialect.without_zeros_form.format(text) }}
{%- endif %}
{% if keys.with_case %} WHEN {{ is_listed(exact(lower), false, keys.with_case) }} THEN {{ text }}{% endif %}
{% endset %}
{{ exact("CASE" ~ tests ~ " ELSE " ~ lower ~ " END" if tests else lower) }}
{%- endmacro %}

{# Any other spelling is an unseen category. #}
{% macro read_boolean(column, markers, true_words, false_words) -%}
{% set yes, no = "true" | text, "false" | text %}
{% if not dialect.spells_booleans %}
CASE WHEN {{ column }} THEN {{ yes }} WHEN NOT {{ column }} THEN {{ no }} END
{%- else %}
{% set code = dialect.code_text(column) %}
CASE WHEN {{ column }} IS NULL THEN NULL
{%- if dialect.is_boolean_form %} WHEN {{ dialect.is_boolean_form.format(column) }} THEN {{ dialect.to_text(column) }}{% endif %}
 WHEN {{ spelled_as(column, true_words) }} THEN {{ yes }}
{#- #} WHEN {{ spelled_as(column, false_words) }} THEN {{ no }}
{#- #} WHEN {{ spelled_as(column, markers) }} THEN NULL
{#- #} WHEN {{ code }} LIKE '_.%0' THEN CASE {{ dialect.without_zeros_form.format(code) }}
{#- #} WHEN '1' THEN {{ yes }} WHEN '0' THEN {{ no }} ELSE {{ "other" | text }} END ELSE {{ "other" | text }} END
{%- endif %}
{%- endmacro %}
