"""An expression in a dialect of SQL."""

from collections.abc import Mapping, Sequence

from scorecard_db.bins import FIRST_DAY, LAST_DAY, Bins
from scorecard_db.expressions.tree import LARGEST, LONGEST_CODE, SMALLEST, Expression, Node
from scorecard_db.sql import Dialect, macro
from scorecard_db.sql.categories import keys_of
from scorecard_db.sql.rules import listed_values


def expression_sql(
    expression: Expression, values: Mapping[str, str], dialect: Dialect, bins: Bins | None = None
) -> str:
    """SQL for the result, as `read_value` would read it from a column, or `read_for_bins` with `bins`.

    `values` has SQL for each operand, by name: what `read_for_bins` gives, or for text the column, cast to text.
    """

    def written(name: str, *arguments: object) -> str:
        return macro("macros/expression.sql", name, dialect)(*arguments)

    def operand(node: Node, bins: Bins, value: str) -> str:
        if bins.value_type == "boolean":
            return written("flag", value)
        if bins.value_type == "text":
            return written("tidied", written("tidy", value), bins.untidy)
        codes = listed_values(bins) if node.op == "column" else ()
        if bins.value_type == "date":
            return written("calendar_day", value, codes, FIRST_DAY, LAST_DAY)
        return written("bounded", value, codes, SMALLEST, LARGEST)

    def operation(node: Node, args: Sequence[str]) -> str:
        of_text = bool(args) and expression.nodes[node.args[0]].type == "text"
        match node.op:
            case "column" | "column_with_codes":
                column = expression.operand(node)
                return operand(node, column.binning, values[column.name])
            case "constant":
                return written("constant", node.values, node.type == "text")
            case "bounded":
                return written("bounded", args[0], (), SMALLEST, LARGEST)
            case "=" | "<>" if of_text:
                return written("infix", node.op, [dialect.exact_form.format(each) for each in args])
            case "+" | "-" | "*" | "<" | "<=" | ">" | ">=" | "=" | "<>" | "and" | "or":
                return written("infix", node.op, args)
            case "days":
                return written("infix", "-", args[::-1])
            case "months" | "years":
                return written("completed", *args, 1 if node.op == "months" else 12)
            case "least" | "greatest":
                return written("extreme", node.op, args)
            case "in":
                value = _key(args[0], expression.text_bins, dialect) if of_text else args[0]
                return written("is_among", value, not of_text, expression.matched_by(node))
            case "left":
                return written("tidy", dialect.left_form.format(dialect.to_text(args[0]), int(node.values[0])))
            case "digits":
                return written("digits", args[0], LONGEST_CODE)
            case "/":
                return written("divided", *args)
            case "abs" | "coalesce" | "not":
                return written("called", node.op, args)
            case "case" | "is_null":
                return written(node.op, args)

    if bins is None or bins.value_type != "text":
        return expression.evaluate(operation)
    if labelled := _with_keys_for_results(expression, bins):
        return dialect.exact_form.format(labelled.evaluate(operation))
    return _key(expression.evaluate(operation), bins, dialect)


def _key(text_sql: str, bins: Bins, dialect: Dialect) -> str:
    return macro("macros/values.sql", "read_text", dialect)(text_sql, keys_of(bins), True)


def _with_keys_for_results(expression: Expression, bins: Bins) -> Expression | None:
    """A CASE that only chooses among labels can give their keys at once, which saves repeating it."""
    *nodes, last = expression.nodes
    results = [at for at, arg in enumerate(last.args) if nodes[arg].type == "text"]
    if last.op != "case" or any(nodes[last.args[at]].op != "constant" for at in results):
        return None
    args = list(last.args)
    for at in results:
        keys = (keys_of(bins).key(str(label)) for label in nodes[args[at]].values)
        nodes.append(Node(op="constant", type="text", values=tuple(filter(None, keys))))
        args[at] = len(nodes) - 1
    return expression.model_copy(update={"nodes": (*nodes, last.model_copy(update={"args": tuple(args)}))})
