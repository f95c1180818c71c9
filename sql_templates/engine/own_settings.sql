{# No inputs and no result. DuckDB then reads a Parquet file's footer once. #}
SET parquet_metadata_cache = true
