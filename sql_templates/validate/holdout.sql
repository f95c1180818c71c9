{# Inputs: relation; columns, each a name and SQL over t; side, a name; later, a condition for the rows set aside by a column, or none;
   share, or none; folds, their number or none; seed; key, SQL or none; y, the label or none; numbers and texts, the row's values as SQL.
   A row is a row of the relation, and its side: 0 training, 1 test, 2 set aside. With folds, the side is the fold.

   Without a key, the rows of each class are put in the order of a digest of their values, and every (1 / share)-th is
   held out. So the split depends on neither row order nor engine, keeps the bad rate, and parts identical rows too. #}
{% set modulus = 999983 | double %}
{% macro low_digits(value) -%}
{% set clamped %}GREATEST(LEAST({{ value }}, {{ 9e15 | double }}), {{ -9e15 | double }}){% endset %}
CASE WHEN {{ value }} IS NULL OR {{ dialect.is_nan(value) }} THEN {{ 0.37 | double }} ELSE {{ clamped }} - {{ modulus }} * FLOOR({{ clamped }} / {{ modulus }}) END
{%- endmacro %}
{% macro digest(parts) -%}
{{ dialect.exact_form.format("MD5(CONCAT_WS('|', " ~ (seed | string | text) ~ ", " ~ parts | join(", ") ~ "))") }}
{%- endmacro %}
WITH marked AS (
  SELECT
{% for _, value in columns %}
    {{ value }} AS c{{ loop.index0 }},
{% endfor %}
{% if key and folds %}
    CASE
{% for fold in range(1, folds) %}
      WHEN {{ digest([dialect.to_text(key)]) }} < {{ "%08x" | format(fold * 16 ** 8 // folds) | text }} THEN {{ fold }}
{% endfor %}
      ELSE 0
    END AS fold,
{% elif key %}
    {{ key }} IS NOT NULL AND {{ digest([dialect.to_text(key)]) }} < {{ "%08x" | format((share * 16 ** 8) | int) | text }} AS chosen,
{% elif share or folds %}
    {{ y or 0 }} AS stratum,
    {{ 0 | double }}
{% for value in numbers %}
      + {{ (1 + (loop.index * 0.6180339887498949) % 1) | double }} * {{ low_digits(value) }}
{% endfor %}
      AS mixed,
    CONCAT_WS('|', ''{% for value in texts %}, COALESCE({{ value }}, ''){% endfor %}) AS words,
{% endif %}
    {{ "CASE WHEN " ~ later ~ " THEN 2 ELSE 0 END" if later else 0 }} AS aside
  FROM {{ relation }} AS t
){% if (share or folds) and not key %},
digested AS (
  SELECT marked.*, {{ digest([dialect.to_text("CAST(FLOOR(mixed * 1000) AS " ~ dialect.integer_type ~ ")"), "words"]) }} AS digest
  FROM marked
),
numbered AS (
  -- The digest's first character spreads the sort over many workers, and gives each part its own starting point.
  SELECT
    digested.*,
    ASCII(digest) + {{ seed % 1000 }} + ROW_NUMBER() OVER (PARTITION BY aside, stratum, ASCII(digest) ORDER BY digest, mixed) AS place
  FROM digested
)
{% endif %}

SELECT
{% for column, _ in columns %}
  c{{ loop.index0 }} AS {{ column }},
{% endfor %}
{% if folds %}
  {{ "fold" if key else "place % " ~ folds }} AS {{ side }}
FROM {{ "marked" if key else "numbered" }}
{% elif key %}
  CASE WHEN aside = 0 AND chosen THEN 1 ELSE aside END AS {{ side }}
FROM marked
{% elif share %}
  CASE WHEN aside = 0 AND FLOOR(place * {{ share | double }}) > FLOOR((place - 1) * {{ share | double }}) THEN 1 ELSE aside END AS {{ side }}
FROM numbered
{% else %}
  aside AS {{ side }}
FROM marked
{% endif %}
