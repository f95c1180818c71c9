{# Inputs: expected and found, relations; keys, each with its SQL over t in both; results, likewise, with a tolerance
   (none for text), and with no SQL for one that is not deployed; listed, the most rows to list, or none.
   Unlisted, it has one row of counts. Listed, a row is a key: up to that many which differ, and as many which do not.
   A union stands in for a full join, which not every engine has. A comparison with NULL or NaN counts as a difference. #}
{% set AS = dialect.alias_keyword %}
{% macro side(number, relation) %}
      SELECT
{% for key in keys %}
        {{ key[number] }} AS k{{ loop.index0 }},
{% endfor %}
{% for result in results %}
{% set type = dialect.to_text if result[2] is none else dialect.to_number %}
        {{ type(result[number]) if result[number] else "CAST(NULL AS " ~ (dialect.text_type if result[2] is none else dialect.double_type) ~ ")" }} AS c{{ loop.index0 }},
{% endfor %}
        {{ number }} AS side
      FROM {{ relation }} {{ AS }}t
{% endmacro %}
{% set key_names %}{% for _ in keys %}k{{ loop.index0 }}{{ ", " if not loop.last }}{% endfor %}{% endset %}
{% set compared %}
  SELECT g.*, CASE WHEN g.expected_rows = 1 AND g.found_rows = 1
{% for _, found, tolerance in results %}
{% set e, f = "g.e" ~ loop.index0, "g.f" ~ loop.index0 %}
{% if found and tolerance is none %}
    AND ({{ dialect.exact_form.format(f) }} = {{ dialect.exact_form.format(e) }} OR {{ f }} IS NULL AND {{ e }} IS NULL)
{% elif found %}
    AND ABS({{ f }} - {{ e }}) <= {{ tolerance | double }} * (1 + ABS({{ e }}))
{% endif %}
{% endfor %}
    THEN 0 ELSE 1 END AS differs
  FROM (
    SELECT
      {{ key_names }},
{% for _ in results %}
      MAX(CASE WHEN side = 0 THEN c{{ loop.index0 }} END) AS e{{ loop.index0 }},
      MAX(CASE WHEN side = 1 THEN c{{ loop.index0 }} END) AS f{{ loop.index0 }},
{% endfor %}
      SUM(1 - side) AS expected_rows,
      SUM(side) AS found_rows
    FROM (
{{ side(0, expected) }}      UNION ALL
{{ side(1, found) }}    ) {{ AS }}u
    GROUP BY {{ key_names }}
  ) {{ AS }}g
{% endset %}
{% if listed is none %}
SELECT COUNT(*) AS all_keys, SUM(c.differs) AS differing, MAX(c.expected_rows) AS most_rows
FROM (
{{ compared }}) {{ AS }}c
{% else %}
SELECT * FROM (
SELECT c.*, ROW_NUMBER() OVER (PARTITION BY c.differs ORDER BY {{ key_names }}) AS place
FROM (
{{ compared }}) {{ AS }}c
) {{ AS }}n
WHERE n.place <= {{ listed }}
{% endif %}
