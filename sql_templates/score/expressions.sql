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

{% macro is_segment(segment_id, position) -%}
{{ segment_id }} = {{ position }}
{%- endmacro %}

{% macro in_segment(segment_id, position, value, otherwise="NULL") -%}
CASE WHEN {{ is_segment(segment_id, position) }} THEN {{ value }} ELSE {{ otherwise }} END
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

{% macro whole_rank(points, ranking, reason) -%}
{{ ranking.rank_at_no_points(reason) | integer }} {{ "-" if ranking.sign > 0 else "+" }} {{ ranking.reasons | length }} * CAST({{ points }} AS {{ dialect.integer_type }})
{%- endmacro %}

{% macro below_baseline(part, points, ranking) -%}
{% set below %}({{ ranking.baselines[part.characteristic] | double }} - {{ points }}){% if part.share != 1 %} * {{ part.share | double }}{% endif %}{% endset %}
{% if part.bins is none %}
{{ below }}
{%- else %}
CASE WHEN s.reason_bin{{ part.characteristic }} IN ({{ part.bins | join(", ") }}) THEN {{ below }} ELSE {{ 0 | double }} END
{%- endif %}
{%- endmacro %}

{% macro rank(below_baseline, ranking, reason, max_steps) -%}
{% set steps %}{{ below_baseline }} * {{ (ranking.sign * ranking.steps_a_point) | double }}{% endset %}
CASE WHEN {{ steps }} >= {{ max_steps | double }} THEN {{ max_steps | integer }}
{#- #} WHEN {{ steps }} >= 1 THEN CAST(FLOOR({{ steps }}) AS {{ dialect.integer_type }}) ELSE -1 END * {{ ranking.reasons | length }} + {{ reason.place }}
{%- endmacro %}

{% macro below(rank, best) -%}
CASE WHEN {{ rank }} < {{ best }} THEN {{ rank }} ELSE -1 END
{%- endmacro %}

{% macro place(best, ranking) -%}
CASE WHEN {{ best }} >= 0 THEN {{ dialect.remainder_form.format(best, ranking.reasons | length) }} END
{%- endmacro %}

{% macro text_at(place, by_place) -%}
CASE {{ place }}
{% for at, text in by_place.items() %}
  WHEN {{ at }} THEN {{ text | text }}
{% endfor %}
END
{%- endmacro %}
