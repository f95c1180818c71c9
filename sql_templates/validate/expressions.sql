{# Expressions for validation. Each argument is SQL, unless it says otherwise. #}

{% macro product(factors) -%}
{{ factors | join(" * ") }}
{%- endmacro %}

{# NULL for NaN and the infinities. NaN is above every number in the engines that compute statistics. #}
{% macro finite(number) -%}
CASE WHEN ABS({{ number }}) <= {{ 1e100 | double }} THEN {{ number }} END
{%- endmacro %}

{% macro is_known(value) -%}
{{ value }} IS NOT NULL
{%- endmacro %}

{# least: a number, the least probability that an outcome counts as having. #}
{% macro log_loss(count, bad, probability, least) -%}
(({{ bad }} - {{ count }}) * LN(GREATEST(1 - {{ probability }}, {{ least | double }})) - {{ bad }} * LN(GREATEST({{ probability }}, {{ least | double }})))
{%- endmacro %}

{% macro squared_error(w, y, prediction) -%}
{{ w }} * POWER({{ y }} - ({{ prediction }}), 2)
{%- endmacro %}

{# The score with one characteristic's points replaced by their mean, a number. bin_id is NULL in the rows that it does
   not apply to, or none if there are no such rows. #}
{% macro levelled(score, points, mean, bin_id) -%}
({{ score }} - {{ points }} + {% if bin_id %}CASE WHEN {{ bin_id }} IS NULL THEN 0 ELSE {{ mean | double }} END{% else %}{{ mean | double }}{% endif %})
{%- endmacro %}

{# 1 if the score is at the cut-off, a number, or on its safe side. Otherwise 0. #}
{% macro approves(score, cutoff, higher_is_safer) -%}
CASE WHEN {{ score }} {{ ">=" if higher_is_safer else "<=" }} {{ cutoff | double }} THEN 1 ELSE 0 END
{%- endmacro %}

{# From 0, approved by both, to 3, declined by both. Each argument is 1 where that score approves. #}
{% macro swap_set(own, challenger) -%}
3 - 2 * {{ own }} - {{ challenger }}
{%- endmacro %}

{# One integer for a part and a key from 0 to `size` - 1. #}
{% macro in_part(key, size) -%}
{{ key }} + {{ size }} * t.part
{%- endmacro %}

{# A bin id as a code from 0, times its stride. A row that has no bin gets the id `absent`. The rest are numbers. #}
{% macro code(bin_id, lowest, absent, stride) -%}
(COALESCE({{ bin_id }}, {{ absent }}) + {{ -lowest }}) * {{ stride }}
{%- endmacro %}

{# Weighted: 1 if two scores differ, their difference, and its size. #}
{% macro changed(w, new, old) -%}
CASE WHEN {{ new }} = {{ old }} THEN 0 ELSE {{ w }} END
{%- endmacro %}
{% macro mean(w, new, old) -%}
{{ w }} * ({{ new }} - {{ old }})
{%- endmacro %}
{% macro mean_size(w, new, old) -%}
{{ w }} * ABS({{ new }} - {{ old }})
{%- endmacro %}

{# A date's period as a number, such as 202403, 20241 or 2024. period: month, quarter, year, or none for the value itself. #}
{% macro period_key(date, period) -%}
{% set year, month = dialect.year_form.format(date), dialect.month_form.format(date) %}
{% if period == "quarter" %}
10 * {{ year }} + CASE WHEN {{ month }} > 9 THEN 4 WHEN {{ month }} > 6 THEN 3 WHEN {{ month }} > 3 THEN 2 ELSE 1 END
{%- elif period == "month" %}
100 * {{ year }} + {{ month }}
{%- else %}
{{ year if period else date }}
{%- endif %}
{%- endmacro %}
