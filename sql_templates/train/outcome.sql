{# Expressions for a row's target. They are NULL in a row that is left out. #}

{# bad, good: SQL literals that `label` is compared with. #}
{% macro binary(label, bad, good) -%}
CASE
{%- for literals, y in ((bad, 1.0), (good, 0.0)) if literals %} WHEN {{ label }} IN ({{ literals | join(", ") }}) THEN {{ y | double }}{% endfor %}
 END
{%- endmacro %}

{% macro continuous(number) -%}
CASE WHEN NOT ({{ dialect.is_nan(number) }}) THEN {{ number }} END
{%- endmacro %}

{% macro folded(text) -%}
LOWER(TRIM({{ text }}))
{%- endmacro %}

{% macro is_used(y, w) -%}
{{ y }} IS NOT NULL AND {{ w }} > 0
{%- endmacro %}

{% macro if_weighed(y, w) -%}
CASE WHEN {{ w }} > 0 THEN {{ y }} END
{%- endmacro %}

{% macro has_label(y) -%}
CASE WHEN {{ y }} IS NULL THEN 0 ELSE 1 END
{%- endmacro %}

{% macro standardised(y, mean, spread) -%}
(({{ y }} - {{ mean | double }}) / {{ spread | double }})
{%- endmacro %}

{# The score in whole steps, which `per_point` of make a point. #}
{% macro score_step(score, per_point) -%}
CAST(FLOOR(LEAST(GREATEST({{ score }} * {{ per_point | double }} + {{ 1e-6 | double }}, {{ (-1e15) | double }}), {{ 1e15 | double }})) AS {{ dialect.integer_type }})
{%- endmacro %}

{# A row's weight if its score's step is in a range, and otherwise 0. #}
{% macro weight_between(w, step, low, high) -%}
CASE WHEN {{ step }} BETWEEN {{ low | integer }} AND {{ high | integer }} THEN {{ w }} ELSE 0 END
{%- endmacro %}
