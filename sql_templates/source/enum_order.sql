{# DuckDB or PostgreSQL. Inputs: relation, column (over t). A row is one of the labels of the column's enum, in order. #}
{% set no_value = "(SELECT " ~ column ~ " FROM " ~ relation ~ " AS t LIMIT 0)" %}
{% if dialect.name == "duckdb" %}
SELECT UNNEST(enum_range({{ no_value }})) AS label
{% else %}
SELECT CAST(enumlabel AS TEXT) AS label FROM pg_enum WHERE enumtypid = pg_typeof({{ no_value }}) ORDER BY enumsortorder
{% endif %}
