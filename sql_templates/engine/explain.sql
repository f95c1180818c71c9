{# Spark. Inputs: relation, and optionally `extended`. One row: the plan that reads it, and if extended its views too. #}
EXPLAIN {{ "EXTENDED " if extended | default(false) }}SELECT * FROM {{ relation }} AS t
