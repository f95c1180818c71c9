{# Spark and PostgreSQL. Inputs: relation, and the names of its columns. One row, which changes when the rows do. #}
{% set row_hash %}
{% if dialect.name == "spark" %}
xxhash64({% for name in columns %}CAST(t.{{ name | identifier }} AS STRING){{ ", " if not loop.last }}{% endfor %})
{%- else %}
hashtextextended(CAST(ROW(t.*) AS TEXT), 0)
{%- endif %}
{% endset %}
SELECT COUNT(*) AS row_count, SUM(CAST({{ row_hash }} AS DECIMAL(20, 0))) AS checksum
FROM {{ relation }} AS t
