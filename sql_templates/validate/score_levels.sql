{# Inputs: scored, a relation with part, score, probability, y (NULL in a row that is left out) and w, and with gain and
   loss if `money` is set; apart, more of its columns whose values stay apart; sampling, whether w is a sampling weight.
   A row is one score in one part, with the sums over its labelled rows. #}
{% set square = "t.w * t.w" if sampling else "t.w" %}
SELECT
  t.part,
  t.score,
{% for column in apart %}
  t.{{ column }},
{% endfor %}
  COUNT(t.y) AS n,
  COUNT(*) - COUNT(t.y) AS left_out,
  SUM(CASE WHEN t.y IS NULL THEN {{ 0 | double }} ELSE t.w END) AS w,
  COALESCE(SUM(t.w * t.y), 0) AS bad,
  SUM(CASE WHEN t.y IS NULL THEN {{ 0 | double }} ELSE {{ square }} END) AS squares,
  COALESCE(SUM({{ square }} * t.y), 0) AS bad_squares,
  COALESCE(SUM(t.w * (t.y - t.probability) * (t.y - t.probability)), 0) AS squared_error,
{% if money %}
  COALESCE(SUM(t.w * (1 - t.y) * t.gain), 0) AS gain,
  COALESCE(SUM(t.w * t.y * t.loss), 0) AS loss,
  COUNT(CASE WHEN t.y < 1 AND t.gain IS NULL THEN 1 END) AS without_gain,
  COUNT(CASE WHEN t.y > 0 AND t.loss IS NULL THEN 1 END) AS without_loss,
{% else %}
  {{ 0 | double }} AS gain,
  {{ 0 | double }} AS loss,
{% endif %}
  MIN(t.probability) AS probability
FROM {{ scored }} AS t
GROUP BY t.part, t.score{% for column in apart %}, t.{{ column }}{% endfor %}
