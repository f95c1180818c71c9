{# Inputs: relation, rows. A row is one of any `rows` rows of the relation. #}
SELECT {{ "TOP " ~ rows ~ " " if dialect.name == "sqlserver" }}* FROM {{ relation }} {{ dialect.alias_keyword }}t
{% if dialect.name == "oracle" %}
WHERE ROWNUM <= {{ rows }}
{% elif dialect.name != "sqlserver" %}
LIMIT {{ rows }}
{% endif %}
