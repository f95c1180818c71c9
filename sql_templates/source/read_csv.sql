{# DuckDB. Inputs: files (their layouts), columns (the key into a file's positions, by name).
   A row is one of a file's, with every cell as text. #}
{% for file in files %}
SELECT
{% for name, key in columns.items() %}
  t.c{{ file.positions[key] }} AS {{ name | identifier }}{{ "," if not loop.last }}
{% endfor %}
FROM read_csv(
  {{ file.pattern | text }}, compression = {{ file.compression | text }}, auto_detect = false, hive_partitioning = false,
  delim = {{ file.delimiter | text }}, quote = '"', escape = '"', header = false, skip = {{ file.header.skip }},
  buffer_size = 4194304,
  columns = { {% for position in range(file.header.width) %}'c{{ position }}': 'VARCHAR'{{ ", " if not loop.last }}{% endfor %} }
) AS t
{{ "UNION ALL" if not loop.last }}
{% endfor %}
