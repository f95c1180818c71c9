{# Inputs: name. A condition that every row meets, and that no other query has. #}
{{ name | text }} IS NOT NULL
