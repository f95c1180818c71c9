{# No inputs. One row: whether DuckDB draws a progress bar on standard output. #}
SELECT current_setting('enable_progress_bar')
