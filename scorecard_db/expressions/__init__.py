"""Expressions that derive a value from columns, with one meaning in every SQL dialect, in Python and in PMML.

`parsing` reads the user's text into a `tree.Expression`, which is all that a card stores and that scoring needs.
"""

from scorecard_db.expressions.in_sql import expression_sql
from scorecard_db.expressions.tree import Expression, Node, Operand

__all__ = ["Expression", "Node", "Operand", "expression_sql"]
