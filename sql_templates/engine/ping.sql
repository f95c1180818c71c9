{# No inputs. One row, which shows that the connection works. #}
SELECT 1{{ dialect.from_nothing }}
