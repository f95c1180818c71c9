{# No inputs and no result. #}
SET enable_progress_bar = false
