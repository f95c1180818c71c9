{# Inputs: name of a scratch view, select. No result. #}
CREATE {{ "TEMPORARY " if dialect.name in ("duckdb", "postgres", "snowflake", "spark", "sqlite") }}VIEW {{ name }} AS
{{ select }}
