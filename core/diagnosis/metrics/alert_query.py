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
    return _written(expression)


def _written(expression: promql.Expr) -> str:
    # Not str(), which drops the escapes in strings.
    return " ".join(line.strip() for line in expression.prettify().splitlines())


def condition(query: str) -> tuple[str, bool] | None:
    """The comparison of what `without_threshold` measures, and whether a lower value is worse.

    Guards such as `and traffic > 1` are left out, since a fall in traffic is no recovery.
    """
    expression = parse(query)
    if not (found := _comparisons(expression) if expression else []):
        return None
    first = found[0]
    is_low_bad = str(first.op).startswith(">" if _is_number(first.lhs) else "<")
    return " or ".join(f"({_written(each)})" for each in found), is_low_bad


def _comparisons(expression: promql.Expr) -> list[promql.BinaryExpr]:
    if isinstance(expression, promql.ParenExpr):
        return _comparisons(expression.expr)
    if not isinstance(expression, promql.BinaryExpr):
        return []
    if (operator := str(expression.op)) in ("and", "unless"):
        return _comparisons(expression.lhs)
    if operator == "or":
        return _comparisons(expression.lhs) + _comparisons(expression.rhs)
    return [expression] if operator in COMPARISONS else []


def _is_number(expression: promql.Expr) -> bool:
    if isinstance(expression, promql.ParenExpr | promql.UnaryExpr):
        return _is_number(expression.expr)
    if isinstance(expression, promql.BinaryExpr):
        return _is_number(expression.lhs) and _is_number(expression.rhs)
    return isinstance(expression, promql.NumberLiteral)


def alerting(found: list[Series], labels: Mapping[str, str]) -> list[Series]:
    """The series that the alert's labels do not contradict, or else all of them."""
    return [each for each in found if all(labels.get(k, v) == v for k, v in each.labels.items())] or found
