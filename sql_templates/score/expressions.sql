{# Expressions of the scoring query. score, points, rank, best, place: SQL. ranking, reason: see scoring/reasons.py. #}

{% macro probability(score, scale, limit) -%}
{% set log_odds_of_good %}({{ scale.offset | double }} - {{ score }}) / {{ scale.factor | double }}{% endset %}
CASE
  WHEN {{ log_odds_of_good }} > {{ limit }} THEN {{ 0 | double }}
  WHEN {{ log_odds_of_good }} < -{{ limit }} THEN {{ 1 | double }}
  ELSE 1 / (1 + {{ dialect.exp_form.format(log_odds_of_good) }})
END
{%- endmacro %}

{% macro floored(probability, score, curve) -%}
CASE WHEN {{ score }} {{ ">" if curve.factor < 0 else "<" }} {{ curve.score_at(curve.floor) | double }} THEN {{ curve.floor | double }} ELSE {{ probability }} END
{%- endmacro %}

{% macro grade(score, within, bounded, last) -%}
{% if bounded %}
CASE
{% for label, bound in bounded %}
  WHEN {{ score }} {{ within }} {{ bound }} THEN {{ label }}
{% endfor %}
  ELSE {{ last }}
END
{%- else %}
{{ last }}
{%- endif %}
{%- endmacro %}

{% macro rank(points, ranking, reason, max_steps) -%}
{% set count = ranking.reasons | length %}
{% if ranking.steps_a_point is none %}
{{ ranking.rank_at_no_points(reason) | integer }} {{ "-" if ranking.sign > 0 else "+" }} {{ count }} * CAST({{ points }} AS {{ dialect.integer_type }})
{%- else %}
{% set steps %}({{ reason.baseline | double }} - {{ points }}) * {{ (ranking.sign * ranking.steps_a_point) | double }}{% endset %}
CASE WHEN {{ steps }} >= {{ max_steps | double }} THEN {{ max_steps | integer }}
{#- #} WHEN {{ steps }} >= 1 THEN CAST(FLOOR({{ steps }}) AS {{ dialect.integer_type }}) ELSE -1 END * {{ count }} + {{ reason.place }}
{%- endif %}
{%- endmacro %}

{% macro below(rank, best) -%}
CASE WHEN {{ rank }} < {{ best }} THEN {{ rank }} ELSE -1 END
{%- endmacro %}

{% macro place(best, ranking) -%}
CASE WHEN {{ best }} >= 0 THEN {{ dialect.remainder_form.format(best, ranking.reasons | length) }} END
{%- endmacro %}

{% macro wording(place, ranking) -%}
CASE {{ place }}
{% for reason in ranking.reasons %}
  WHEN {{ reason.place }} THEN {{ reason.wording | text }}
{% endfor %}
END
{%- endmacro %}
