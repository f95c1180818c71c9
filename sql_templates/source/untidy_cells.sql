{# DuckDB. Inputs: relation, column (of text, over t), most. A row is one of the most frequent cells that tidying
   changes, or that spell NULL. #}
{% import "source/cells.sql" as cells with context %}
SELECT cell
FROM (SELECT {{ column }} AS cell, COUNT(*) AS row_count FROM {{ relation }} AS t GROUP BY cell) AS counted
WHERE {{ cells.is_untidy("cell") }}
ORDER BY row_count DESC, cell
LIMIT {{ most }}
