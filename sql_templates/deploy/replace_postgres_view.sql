{# Inputs: name of a view, select. No result. It is one statement, so a failure changes nothing. #}
{% macro dollar_quote(word) -%}
{% set text = name ~ select %}
{% set free = [] %}
{% for number in range(text.count("$" ~ word) + 1) if "$" ~ word ~ (number or "") ~ "$" not in text %}
{% set _ = free.append(number or "") %}
{% endfor %}
${{ word }}{{ free[0] }}$
{%- endmacro %}
{% macro options(relation) -%}
COALESCE(' WITH (' || array_to_string({{ relation }}.reloptions, ', ') || ')', '')
{%- endmacro %}
{% set grantee = "CASE WHEN g.grantee = 0 THEN 'PUBLIC' ELSE CAST(CAST(g.grantee AS REGROLE) AS TEXT) END" %}
DO {{ dollar_quote("replace") }}
DECLARE
  definition TEXT := {{ dollar_quote("card") }}
{{ select }}
{{ dollar_quote("card") }};
  name TEXT := {{ name | text }};
  earlier pg_catalog.pg_class;
  readers TEXT[];
  step TEXT;
BEGIN
  SELECT * INTO earlier FROM pg_catalog.pg_class WHERE oid = to_regclass(name);
  EXECUTE 'CREATE OR REPLACE VIEW ' || name || {{ options("earlier") }} || ' AS ' || definition;
EXCEPTION WHEN invalid_table_definition THEN
  -- The columns have changed, which that statement does not allow. A new view takes the place of the earlier one,
  -- with its owner, grants and comment, and the views that read it.
  name := CAST(CAST(earlier.relnamespace AS REGNAMESPACE) AS TEXT) || '.' || quote_ident(earlier.relname);
  readers := ARRAY(
    SELECT DISTINCT CAST(CAST(v.oid AS REGCLASS) AS TEXT) || {{ options("v") }} || ' AS ' || pg_get_viewdef(v.oid)
    FROM pg_catalog.pg_depend AS d
    JOIN pg_catalog.pg_rewrite AS r ON r.oid = d.objid AND d.classid = CAST('pg_catalog.pg_rewrite' AS REGCLASS)
    JOIN pg_catalog.pg_class AS v ON v.oid = r.ev_class
    WHERE d.refobjid = earlier.oid AND v.oid <> earlier.oid AND v.relkind = 'v'
  );
  EXECUTE 'ALTER VIEW ' || name || ' RENAME TO scorecard_db_earlier_' || earlier.oid;
  EXECUTE 'CREATE VIEW ' || name || {{ options("earlier") }} || ' AS ' || definition;
  EXECUTE 'ALTER VIEW ' || name || ' OWNER TO ' || CAST(CAST(earlier.relowner AS REGROLE) AS TEXT);
  EXECUTE 'COMMENT ON VIEW ' || name || ' IS ' || quote_nullable(obj_description(earlier.oid, 'pg_class'));
  FOR step IN
    SELECT 'REVOKE ALL ON ' || name || ' FROM ' || {{ grantee }}
    FROM pg_catalog.pg_class AS c, aclexplode(c.relacl) AS g
    WHERE c.oid = to_regclass(name) AND g.grantee <> c.relowner
  LOOP EXECUTE step; END LOOP;
  FOR step IN
    SELECT 'GRANT ' || g.privilege_type || a.on_column || ' ON ' || name || ' TO ' || {{ grantee }}
      || CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' ELSE '' END
    FROM (
      SELECT earlier.relacl AS acl, '' AS on_column
      UNION ALL
      SELECT o.attacl, ' (' || quote_ident(o.attname) || ')'
      FROM pg_catalog.pg_attribute AS o JOIN pg_catalog.pg_attribute AS n ON n.attname = o.attname
      WHERE o.attrelid = earlier.oid AND n.attrelid = to_regclass(name)
    ) AS a, aclexplode(a.acl) AS g
  LOOP EXECUTE step; END LOOP;
  FOREACH step IN ARRAY readers LOOP
    BEGIN
      EXECUTE 'CREATE OR REPLACE VIEW ' || step;
    EXCEPTION WHEN OTHERS THEN
      RAISE EXCEPTION USING MESSAGE = 'the view ' || split_part(step, ' AS ', 1) || ' cannot read the new ' || name
        || ' (' || SQLERRM || '). Change or drop that view first.';
    END;
  END LOOP;
  EXECUTE 'DROP VIEW ' || CAST(CAST(earlier.oid AS REGCLASS) AS TEXT);
END
{{ dollar_quote("replace") }}
