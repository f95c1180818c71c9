{# PostgreSQL and SQLite. Inputs: action. No result. The name means the latest savepoint, so they can nest. #}
{{ {"set": "SAVEPOINT", "roll back": "ROLLBACK TO SAVEPOINT", "release": "RELEASE SAVEPOINT"}[action] }} scorecard_db
