{# The CASE that finds a value's bin.
   value: SQL for a double if `numeric`, else for text. tested: the rules that are tried in turn.
   rest: the last rule, or the rules of all the ranges, to be searched by halves.
   outcomes: SQL by bin id. label: a function of the bin id, for a commented CASE with a line a bin. #}

{% macro literal(one, numeric) -%}
{{ one | double if numeric else (one ~ (dialect.end_mark if one.endswith(" ") else "")) | text }}
{%- endmacro %}

{% macro is_listed(value, numeric, values) -%}
{% if numeric and not dialect.exact_equality %}
{% for number in values %}
{{ value }} BETWEEN {{ number | double }} AND {{ number | double }}{{ " OR " if not loop.last }}
{%- endfor %}
{% elif dialect.scans_lists and values | length > 48 %}
{% set ordered = values | sort(case_sensitive=true) %}
{% set half = ordered | length // 2 %}
CASE WHEN {{ value }} < {{ literal(ordered[half], numeric) }}
{#- #} THEN {{ is_listed(value, numeric, ordered[:half]) }} ELSE {{ is_listed(value, numeric, ordered[half:]) }} END
{%- else %}
{% for some in values | batch(dialect.max_list_items or values | length or 1) %}
{{ value }} {{ "= " if some | length == 1 else "IN (" }}
{%- for one in some %}{{ literal(one, numeric) }}{{ ", " if not loop.last }}{% endfor %}
{{ ")" if some | length > 1 }}{{ " OR " if not loop.last }}
{%- endfor %}
{% endif %}
{%- endmacro %}

{% macro holds(value, numeric, rule) -%}
{% if rule.test == "missing" %}
{{ value }} IS NULL
{%- if numeric and dialect.nan_form %} OR {{ dialect.is_nan(value) }}{% endif %}
{%- if numeric and rule.values %} OR ABS({{ value }}) > {{ rule.values[0] | double }}{% endif %}
{% elif rule.test == "in" %}
{{ is_listed(value, numeric, rule.values) }}
{%- else %}
{{ value }} {{ rule.test }} {{ rule.values[0] | double }}
{%- endif %}
{%- endmacro %}

{% macro search(value, rules, outcomes) -%}
{% set half = rules | length // 2 %}
{% if rules | length > 6 %}
CASE WHEN {{ holds(value, true, rules[half - 1]) }} THEN {{ search(value, rules[:half], outcomes) }}
{#- #} ELSE {{ search(value, rules[half:], outcomes) }} END
{%- elif half %}
CASE{% for rule in rules[:-1] %} WHEN {{ holds(value, true, rule) }} THEN {{ outcomes[rule.bin_id] }}{% endfor %}
 ELSE {{ outcomes[rules[-1].bin_id] }} END
{%- else %}
{{ outcomes[rules[0].bin_id] }}
{%- endif %}
{%- endmacro %}

{# listed: pairs of a value and its bin id, in ascending order. #}
{% macro search_listed(value, numeric, listed, outcomes, other) -%}
{% set half = listed | length // 2 %}
{% if listed | length > (64 if dialect.position_form else 4) %}
CASE WHEN {{ value }} < {{ literal(listed[half][0], numeric) }}
{#- #} THEN {{ search_listed(value, numeric, listed[:half], outcomes, other) }}
{#- #} ELSE {{ search_listed(value, numeric, listed[half:], outcomes, other) }} END
{%- elif listed | length > 4 %}
{% set values %}{% for one, _ in listed %}{{ literal(one, numeric) }}{{ ", " if not loop.last }}{% endfor %}{% endset %}
COALESCE([{% for _, bin_id in listed %}{{ outcomes[bin_id] }}{{ ", " if not loop.last }}{% endfor %}]
{#- #}[{{ dialect.position_form.format(values, value) }}], {{ other }})
{%- elif listed %}
CASE{% for one, bin_id in listed %} WHEN {{ value }} = {{ literal(one, numeric) }} THEN {{ outcomes[bin_id] }}{% endfor %}
 ELSE {{ other }} END
{%- else %}
{{ other }}
{%- endif %}
{%- endmacro %}

{% macro searched_case(value, numeric, rules, listed, outcomes) -%}
CASE WHEN {{ holds(value, numeric, rules[0]) }} THEN {{ outcomes[rules[0].bin_id] }}
{#- #} ELSE {{ search_listed(value, numeric, listed, outcomes, outcomes[rules[-1].bin_id]) }} END
{%- endmacro %}

{% macro bin_case(value, numeric, tested, rest, outcomes, label) -%}
{% set start = "\n  " if label else " " %}
CASE
{%- for rule in tested %}
{{ start }}WHEN {{ holds(value, numeric, rule) }} THEN {{ outcomes[rule.bin_id] }}
{%- if label %}  -- bin {{ rule.bin_id }}: {{ label(rule.bin_id) | comment }}{% endif %}
{% endfor %}
{{ start }}ELSE {{ search(value, rest, outcomes) }}
{%- if label and rest | length == 1 %}  -- bin {{ rest[0].bin_id }}: {{ label(rest[0].bin_id) | comment }}{% endif %}
{{ "\n" if label else " " }}END
{%- endmacro %}
