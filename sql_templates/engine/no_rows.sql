{# Inputs: relation. It has the relation's columns and no row. #}
SELECT * FROM {{ relation }} {{ dialect.alias_keyword }}t {{ "WHERE 1 = 0" if dialect.name in ("oracle", "sqlserver") else "LIMIT 0" }}
