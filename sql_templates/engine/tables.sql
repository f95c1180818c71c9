{# Statements that make and refill a user's table. Inputs: table and other, names in SQL. No result unless one is stated. #}

{# SQL Server has no CREATE TABLE AS, and there `select` is the name of a view. #}
{% macro create(table, select) %}
{% if dialect.name == "sqlserver" %}
SELECT * INTO {{ table }} FROM {{ select }}
{% else %}
CREATE TABLE {{ table }} {{ "ENGINE = MergeTree ORDER BY tuple() " if dialect.name == "clickhouse" }}AS
{{ select }}
{% endif %}
{% endmacro %}

{# A row is a row of the table. #}
{% macro all_rows(table) %}
SELECT * FROM {{ table }}
{% endmacro %}

{# One row: the number of rows. #}
{% macro count(table) %}
SELECT COUNT(*) AS n FROM {{ table }}
{% endmacro %}

{# Unlike TRUNCATE, DELETE blocks no reader, and each reader sees either all the old rows or all the new. #}
{% macro empty(table) %}
DELETE FROM {{ table }} WHERE 1 = 1
{% endmacro %}

{% macro fill(table, other, columns) %}
{% set listed = columns | map("identifier") | join(", ") %}
INSERT INTO {{ table }} ({{ listed }}) SELECT {{ listed }} FROM {{ other }}
{% endmacro %}

{# A row is a foreign key by which deleting the table's rows would change another table. parts: of the table's name.
   It is empty for an engine that enforces no such key, or whose DROP would follow it too. #}
{% macro cascading_keys(table, parts) %}
{% if dialect.name == "postgres" %}
SELECT CAST(conname AS TEXT) FROM pg_catalog.pg_constraint
WHERE confrelid = to_regclass({{ table | text }}) AND confdeltype IN ('c', 'n', 'd')
{% elif dialect.name == "mysql" %}
SELECT constraint_name FROM information_schema.referential_constraints
WHERE unique_constraint_schema = {{ parts[-2] | text if parts[1:] else "DATABASE()" }}
  AND referenced_table_name = {{ parts[-1] | text }} AND delete_rule NOT IN ('RESTRICT', 'NO ACTION')
{% elif dialect.name == "sqlserver" %}
SELECT name FROM sys.foreign_keys WHERE referenced_object_id = OBJECT_ID({{ table | text }}) AND delete_referential_action > 0
{% elif dialect.name == "oracle" %}
SELECT f.constraint_name
FROM all_constraints f JOIN all_constraints k ON k.owner = f.r_owner AND k.constraint_name = f.r_constraint_name
WHERE k.table_name = {{ parts[-1] | text }} AND f.delete_rule <> 'NO ACTION'
{% endif %}
{% endmacro %}

{# PostgreSQL. A row is a change that gives the table the other's columns. A column keeps a type that holds the new
   values or else refuses them, since a view on the column forbids another type. #}
{% macro column_changes(table, other) %}
SELECT CASE
    WHEN n.attname IS NULL THEN 'DROP COLUMN ' || quote_ident(o.attname)
    WHEN o.attname IS NULL THEN 'ADD COLUMN ' || quote_ident(n.attname) || ' ' || n.type
    ELSE 'ALTER COLUMN ' || quote_ident(n.attname) || ' TYPE ' || n.type || ' USING NULL'
  END
FROM {% for name, alias in [(table, "o"), (other, "n")] %}{{ " FULL JOIN " if not loop.first }}(
  SELECT a.attname, a.attnum, format_type(a.atttypid, a.atttypmod) AS type, format_type(a.atttypid, NULL) AS base
  FROM pg_catalog.pg_attribute AS a
  WHERE a.attrelid = to_regclass({{ name | text }}) AND a.attnum > 0 AND NOT a.attisdropped
) AS {{ alias }}{% endfor %} ON o.attname = n.attname
WHERE (
  o.type = n.type
  OR n.base IN ('smallint', 'integer', 'bigint') AND o.base IN ('smallint', 'integer', 'bigint', 'numeric')
  OR n.base IN ('smallint', 'integer', 'real') AND o.base = 'double precision'
  OR n.base IN ('text', 'character varying') AND o.base IN ('text', 'character varying')
) IS NOT TRUE
ORDER BY n.attnum
{% endmacro %}

{% macro alter(table, changes) %}
ALTER TABLE {{ table }} {{ changes | join(", ") }}
{% endmacro %}

{# PostgreSQL. It has a row if the name is a table's, and not a view's. #}
{% macro is_table(table) %}
SELECT 1 FROM pg_catalog.pg_class WHERE oid = to_regclass({{ table | text }}) AND relkind IN ('r', 'p')
{% endmacro %}
