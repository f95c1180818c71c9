{# Inputs: relation, rows. A row is one of any `rows` rows of the relation. #}
SELECT {{ "TOP " ~ rows ~ " " if dialect.name == "sqlserver" }}* FROM {{ relation }} {{ dialect.alias_keyword }}t
{% if dialect.name == "oracle" %}
FETCH FIRST {{ rows }} ROWS ONLY
{% elif dialect.name != "sqlserver" %}
LIMIT {{ rows }}
{% endif %}
