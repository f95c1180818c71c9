{# Inputs: codes, a table of bin codes; score, SQL for a double over its columns. A row is one of its rows, with the score. #}
SELECT t.*, {{ score }} AS score FROM {{ codes }} AS t {{ dialect.fence }}
