{# Inputs: parts (training.student.Part), whose relations have the variables and the columns label and weight; others,
   names that only have to exist.
   A row is a row of a part, with one weight and one fractional target for its label and its inferred probability. Log
   loss is linear in the target, so the row's loss is exactly the weighted sum of the two losses. #}
{% for part in parts if part.for_label + part.for_probability > 0 %}
{% set both = part.for_label + part.for_probability %}
SELECT
{% for name in variables %}
  t.{{ name | identifier }},
{% endfor %}
{% for name in others %}
  CAST(NULL AS {{ dialect.double_type }}) AS {{ name | identifier }},
{% endfor %}
  ({{ part.for_label | double }} * t.{{ label }} + {{ part.for_probability | double }} * {{ part.probability }}) / {{ both | double }} AS {{ label }},
  {{ both | double }} * t.{{ weight }} AS {{ weight }}
FROM {{ part.relation }} AS t
{{ "UNION ALL" if not loop.last }}
{% endfor %}
