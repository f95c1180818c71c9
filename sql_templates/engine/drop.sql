{# Inputs: kind (TABLE or VIEW), name. No result. Oracle has had IF EXISTS only since version 23. #}
DROP {{ kind }} {{ "IF EXISTS " if dialect.name != "oracle" }}{{ name }}
