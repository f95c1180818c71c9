{# Inputs: codes (the table), columns (those to carry), w (SQL), margin (SQL: the linear predictor), loss.
   A row is a training row, with its weight w, and that times: the loss, its derivative in the margin, and the root of its second
   derivative. `tail` is exp(-|margin|), which cannot overflow; PostgreSQL also raises where it underflows. #}
(
  SELECT {% for column in columns %}{{ column }}, {% endfor %}w,


{% if loss == "logistic" %}
    w * (LN(1 + tail) + CASE WHEN margin > 0 THEN margin * (1 - y) ELSE -margin * y END) AS loss,
    w * (CASE WHEN margin > 0 THEN 1 ELSE tail END / (1 + tail) - y) AS residual,
    SQRT(w * tail) / (1 + tail) AS root_hessian
{% else %}
    w * (margin - y) * (margin - y) / 2 AS loss,
    w * (margin - y) AS residual,
    SQRT(w) AS root_hessian
{% endif %}
  FROM (
    SELECT *, EXP(-LEAST(ABS(margin), {{ 200.0 | double }})) AS tail
    FROM (
      SELECT {% for column in columns %}{{ column }}, {% endfor %}{{ w }} AS w, y, {{ margin }} AS margin
      FROM {{ codes }} AS t {{ dialect.fence }}
    ) AS margins {{ dialect.fence }}
  ) AS margins {{ dialect.fence }}
)
