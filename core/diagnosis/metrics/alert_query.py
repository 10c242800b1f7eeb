"""An alert's own query, made to show healthy times too."""

import re
from collections.abc import Mapping

import promql_parser as promql

from core.contracts.findings import Series

COMPARISONS = {">", ">=", "<", "<=", "==", "!="}
# The query comes from outside, and on a deep one the parser holds the interpreter for seconds.
LONGEST, MOST_OPERATORS = 4000, 200
_OPERATOR = re.compile(r"[-+*/%^(<>]|[=!]=|(?:or|and|unless|atan2)\b", re.IGNORECASE)


def parse(query: str) -> promql.Expr | None:
    if len(query) > LONGEST or len(_OPERATOR.findall(query)) > MOST_OPERATORS:
        return None
    try:
        return promql.parse(query)
    except ValueError:  # perhaps another dialect, which the server may still know
        return None


def without_threshold(query: str) -> str:
    expression = parse(query)
    try:
        return query if expression is None else _measured(expression)
    except RecursionError:
        return query


def _measured(expression: promql.Expr) -> str:
    if isinstance(expression, promql.ParenExpr):
        return _measured(expression.expr)
    if isinstance(expression, promql.BinaryExpr):
        operator, left, right = str(expression.op), expression.lhs, expression.rhs
        if operator in COMPARISONS:
            return _measured(right if _is_number(left) else left)
        if operator in ("and", "unless"):
            return _measured(left)
        if operator == "or":
            return " or ".join(dict.fromkeys([_measured(left), _measured(right)]))
    # Not str(), which drops the escapes in strings.
    return " ".join(line.strip() for line in expression.prettify().splitlines())


def _is_number(expression: promql.Expr) -> bool:
    if isinstance(expression, promql.ParenExpr | promql.UnaryExpr):
        return _is_number(expression.expr)
    if isinstance(expression, promql.BinaryExpr):
        return _is_number(expression.lhs) and _is_number(expression.rhs)
    return isinstance(expression, promql.NumberLiteral)


def alerting(found: list[Series], labels: Mapping[str, str]) -> list[Series]:
    """The series that the alert's labels do not contradict, or else all of them."""
    return [each for each in found if all(labels.get(k, v) == v for k, v in each.labels.items())] or found
