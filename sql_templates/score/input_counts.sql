{# Inputs: relation; values, SQL over t for each variable; tests, the conditions on each as s.f0, s.f1, ...
   One row: the number of rows, then for each variable those that are missing, those that are neither missing nor
   listed, and those of the latter that are outside the training range. #}
SELECT
  COUNT(*) AS n
{%- for test in tests %},
{% set unlisted = "NOT (" ~ test.missing ~ " OR " ~ (test.listed or "1 = 0") ~ ")" %}
  COUNT(CASE WHEN {{ test.missing }} THEN 1 END) AS m{{ loop.index0 }},
  COUNT(CASE WHEN {{ unlisted }} THEN 1 END) AS u{{ loop.index0 }},
  {{ "COUNT(CASE WHEN " ~ unlisted ~ " AND (" ~ test.below ~ " OR NOT (" ~ test.up_to_top ~ ")) THEN 1 END)" if "below" in test else 0 }} AS o{{ loop.index0 }}
{%- endfor +%}
FROM (
  SELECT
{% for value in values %}
    {{ value }} AS f{{ loop.index0 }}{{ "," if not loop.last }}
{% endfor %}
  FROM {{ relation }} {{ dialect.alias_keyword }}t
) {{ dialect.alias_keyword }}s
