{# Inputs: name of a view, select, replace. No result. #}
{% if replace and dialect.name == "postgres" %}
{% include "deploy/replace_postgres_view.sql" %}
{% else %}
{% if replace and not dialect.replace_view %}
DROP VIEW IF EXISTS {{ name }};
{% endif %}
{{ dialect.replace_view if replace and dialect.replace_view else "CREATE VIEW" }} {{ name }} AS
{{ select }}
{% endif %}
