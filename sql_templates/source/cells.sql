{# Expressions that turn a column's cells into plain values. column: SQL. markers: spellings of a missing value. #}
{% import "macros/values.sql" as values with context %}

{# DuckDB only, since it reads the files. #}
{% macro tidy(column) -%}
nfc_normalize(TRIM(REPLACE({{ column }}, chr(160), ' '), ' ' || chr(9)))
{%- endmacro %}

{% macro is_untidy(column) -%}
({{ column }} <> {{ tidy(column) }} OR LOWER({{ column }}) = 'null')
{%- endmacro %}

{% macro without_null_word(text) -%}
CASE WHEN LOWER({{ text }}) <> 'null' THEN {{ text }} END
{%- endmacro %}

{# Where a SAS, SPSS or Stata file has one of these special missing values, its code stands in for NULL. #}
{% macro with_missing_codes(column, code, codes) -%}
COALESCE({{ column }}, CASE{% for each in codes %} WHEN {{ code }} = {{ each | double }} THEN {{ code }}{% endfor %} END)
{%- endmacro %}

{% macro cast(column, type) -%}
CAST({{ column }} AS {{ type }})
{%- endmacro %}

{# untidy: pairs of a spelling and its category, or '' for a missing value. #}
{% macro as_tidied(text, untidy) -%}
{% if untidy %}
NULLIF(CASE{% for cell, category in untidy %} WHEN {{ text }} = {{ cell | text }} THEN {{ category | text }}{% endfor %} ELSE {{ text }} END, '')
{%- else %}
{{ text }}
{%- endif %}
{%- endmacro %}

{% macro spelled(cell, pattern) -%}
{{ dialect.matches_form.format(cell, ("^(?:" ~ pattern ~ ")$") | text) }}
{%- endmacro %}

{# NULL unless the cell is a number. plain: the pattern of those that stand alone, if any. digits: that of the digits of
   amounts, and amounts: their affixes. ornaments: characters to leave out. mark: the decimal mark. fractions: whether
   13.5% is 0.135. It gets an exponent, since a division would not give exactly that number. #}
{% macro number(column, plain, digits, amounts, ornaments, mark, fractions) -%}
{% set cell = "LOWER(TRIM(" ~ dialect.to_text(column) ~ "))" %}
CASE
{%- if plain %} WHEN {{ spelled(cell, plain) }} THEN {{ dialect.to_number(bare(cell, ornaments, mark)) }}{% endif %}
{% for affixes in amounts %}
{% set start, others = affixes.before | length + 1, affixes.before | length + affixes.after | length %}
{% set text = bare("SUBSTR(" ~ cell ~ ", " ~ start ~ ", LENGTH(" ~ cell ~ ") - " ~ others ~ ")", ornaments, mark) %}
 WHEN {{ dialect.matches_form.format(cell, affixes.pattern(digits) | text) }} THEN {{ "0 - " if affixes.is_negative }}
{{- dialect.to_number(dialect.concatenate([text, "'e-2'"]) if fractions and affixes.unit == "%" else text) }}
{%- endfor %} END
{%- endmacro %}

{% macro bare(digits, ornaments, mark) -%}
{% set cell = namespace(text=digits) %}
{% for character in ornaments %}
{% set cell.text = "REPLACE(" ~ cell.text ~ ", " ~ (character | text) ~ ", '')" %}
{% endfor %}
{{ cell.text if mark == "." else "REPLACE(" ~ cell.text ~ ", ',', '.')" }}
{%- endmacro %}

{% macro iso_date(column, markers) -%}
CAST(SUBSTR(TRIM({{ dialect.to_text(values.without(column, markers)) }}), 1, 10) AS DATE)
{%- endmacro %}

{# DuckDB only. The time of day is cut off, and every separator becomes a hyphen. formats: for strptime. #}
{% macro other_date(column, markers, formats) -%}
{% set day = "regexp_replace(TRIM(" ~ dialect.to_text(values.without(column, markers)) ~ "), '[ Tt][0-9]{1,2}:.*', '')" %}
CAST(strptime(regexp_replace({{ day }}, '[ ,./]+', '-', 'g'), [{{ formats | map("text") | join(", ") }}]) AS DATE)
{%- endmacro %}

{# A boolean as one of two words, or without them as 1 or 0. #}
{% macro either(column, if_true=none, if_false=none) -%}
CASE WHEN {{ column }} THEN {{ if_true | text if if_true else 1 }} WHEN NOT {{ column }} THEN {{ if_false | text if if_false else 0 }} END
{%- endmacro %}

{# A number as text. spelled: the text of particular numbers. #}
{% macro respelled(column, spelled) -%}
{% set number = dialect.to_number(column) %}
CASE WHEN {{ dialect.is_nan(number) }} THEN NULL
{%- for value, spelling in spelled.items() %} WHEN {{ number }} = {{ value | double }} THEN {{ spelling | text }}{% endfor %}
 ELSE {{ dialect.to_text(column) }} END
{%- endmacro %}

{# Every one of these columns of t is empty. #}
{% macro blank_row(columns) -%}
COALESCE({% for column in columns %}t.{{ column }} IS NOT NULL OR NULL{{ ", " if not loop.last }}{% endfor %}) IS NULL
{%- endmacro %}
