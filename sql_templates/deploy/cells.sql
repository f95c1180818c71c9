{# Expressions for the rows that are passed to a deployed model. #}

{# A NULL of a variable's type, since some engines take a bare NULL for text. kind: the type of its values. #}
{% macro null(kind) -%}
{% if kind == "date" %}
{% set day = dialect.date_form.format("1970-01-01") %}
NULLIF({{ day }}, {{ day }})
{%- elif kind == "boolean" and not dialect.spells_booleans %}
CAST(NULL AS BOOLEAN)
{%- else %}
CAST(NULL AS {{ dialect.double_type if kind == "number" else dialect.text_type }})
{%- endif %}
{%- endmacro %}

{# DuckDB. The table that a table macro is called on, and one of its rows as a struct. #}
{% macro macro_source() -%}
query_table(scorecard_source)
{%- endmacro %}

{% macro whole_row() -%}
struct_pack(*COLUMNS(t.*))
{%- endmacro %}

{# DuckDB. The type of the UDF's one argument. numeric: for each input, whether its values are doubles. #}
{% macro row_type(numeric) -%}
STRUCT({% for each in numeric %}f{{ loop.index0 }} {{ "DOUBLE" if each else "VARCHAR" }}{{ ", " if not loop.last }}{% endfor %})
{%- endmacro %}
