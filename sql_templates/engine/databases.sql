{# DuckDB. No inputs. A row is an attached database. #}
SELECT database_name FROM duckdb_databases()
