{# Inputs: names, in lower case; qualifier, the parts that stand before them; functions, whether to look for those too.
   A row is a view or function of one of the names: its schema, its name and the SQL that defines it. #}
{% set wanted %}({{ names | map("text") | join(", ") }}){% endset %}
{% if dialect.name == "duckdb" %}
SELECT schema_name, view_name, sql FROM duckdb_views() WHERE NOT internal AND lower(view_name) IN {{ wanted }}
{% if functions %}
UNION ALL
SELECT schema_name, function_name, macro_definition FROM duckdb_functions()
WHERE NOT internal AND macro_definition IS NOT NULL AND lower(function_name) IN {{ wanted }}
{% endif %}
{% elif dialect.name == "postgres" %}
{# A table and its partitions share their rows, so each counts as reading the other. #}
SELECT CAST(n.nspname AS TEXT), d.name, d.definition
FROM (
  SELECT relnamespace AS namespace, CAST(relname AS TEXT) AS name, pg_get_viewdef(oid) AS definition
  FROM pg_catalog.pg_class
  WHERE relkind IN ('v', 'm') AND lower(relname) IN {{ wanted }}
  UNION ALL
  SELECT c.relnamespace, CAST(c.relname AS TEXT),
    'TABLE ' || CAST(CAST(CASE WHEN i.inhparent = c.oid THEN i.inhrelid ELSE i.inhparent END AS REGCLASS) AS TEXT)
  FROM pg_catalog.pg_class AS c JOIN pg_catalog.pg_inherits AS i ON c.oid IN (i.inhparent, i.inhrelid)
  WHERE lower(c.relname) IN {{ wanted }}
{% if functions %}
  UNION ALL
  SELECT pronamespace, CAST(proname AS TEXT), COALESCE(NULLIF(prosrc, ''), pg_get_functiondef(oid))
  FROM pg_catalog.pg_proc
  WHERE prokind = 'f' AND lower(proname) IN {{ wanted }}
{% endif %}
) AS d JOIN pg_catalog.pg_namespace AS n ON n.oid = d.namespace
{% elif dialect.name == "sqlite" %}
{% for schema in ([qualifier[-1]] if qualifier else ["main", "temp"]) %}
{{ "UNION ALL " if not loop.first }}SELECT {{ schema | text }}, name, sql FROM {{ schema | identifier }}.sqlite_master
WHERE type = 'view' AND name COLLATE NOCASE IN {{ wanted }}
{% endfor %}
{% elif dialect.name == "oracle" %}
SELECT owner, view_name, text_vc FROM all_views WHERE LOWER(view_name) IN {{ wanted }}
{% else %}
{# BigQuery has a catalog for each data set, and the others one for each database. #}
{% set owner = qualifier if dialect.name == "bigquery" else qualifier[:-1] %}
SELECT table_schema, table_name, view_definition
FROM {% for part in owner %}{{ part | identifier }}.{% endfor %}INFORMATION_SCHEMA.VIEWS
WHERE LOWER(table_name) IN {{ wanted }}
{% endif %}
