{# Inputs: relation; value, SQL over t; limit. A row is one of the values, in no order. #}
{% set distinct %}(SELECT DISTINCT {{ value }} AS segment FROM {{ relation }} {{ dialect.alias_keyword }}t){% endset %}
{% with relation = distinct, rows = limit %}{% include "engine/first_rows.sql" %}{% endwith %}
