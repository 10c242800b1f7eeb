"""The unit of a query that someone else wrote, where its functions and metric names tell it."""

from typing import NamedTuple

import promql_parser as promql

from core.contracts.evidence import Unit
from core.diagnosis.metrics.alert_query import parse
from core.diagnosis.metrics.discovery import names

_KEEPING = {
    *("sum", "avg", "min", "max", "topk", "bottomk", "quantile", "abs", "clamp", "clamp_min", "clamp_max"),
    *("label_replace", "label_join", "sort", "sort_desc", "increase", "delta"),
    *(f"{each}_over_time" for each in ("avg", "min", "max", "last", "quantile")),
}


class _Quantity(NamedTuple):
    kind: str  # seconds, bytes, ratio or count
    metric: str
    divisor: float = 1
    is_rate: bool = False


def unit_of(query: str) -> tuple[Unit, float]:
    """Its unit, and the divisor that brings its values to that unit."""
    expression = parse(query)
    if not (found := expression and _quantity(expression)):
        return "", 1
    units: dict[tuple[str, bool], Unit] = {
        ("seconds", False): "seconds",
        ("bytes", False): "bytes",
        ("ratio", False): "ratio",
        ("count", True): "per_second",
        ("seconds", True): "cores" if "cpu" in names.words(found.metric) else "",
    }
    unit = units.get((found.kind, found.is_rate), "")
    return unit, found.divisor if unit else 1


def _quantity(expression: promql.Expr) -> _Quantity | None:
    if isinstance(expression, promql.ParenExpr | promql.SubqueryExpr):
        return _quantity(expression.expr)
    if isinstance(expression, promql.MatrixSelector):
        return _quantity(expression.vector_selector)
    if isinstance(expression, promql.VectorSelector):
        return _of_metric(expression.name or "")
    if isinstance(expression, promql.AggregateExpr):
        return _quantity(expression.expr) if str(expression.op) in _KEEPING else None
    if isinstance(expression, promql.Call):
        return _of_call(expression)
    return _of_operation(expression) if isinstance(expression, promql.BinaryExpr) else None


def _of_metric(name: str) -> _Quantity | None:
    said = names.words(name)
    if ":" in name or not said or "per" in said:  # a recording rule's name does not say what it did
        return None
    if said[-1] in ("count", "bucket"):
        return _Quantity("count", name)
    if per_second := names.per_second(name):
        return None if {"timestamp", "start", "boot"} & {*said} else _Quantity("seconds", name, per_second)
    last = said[-2] if said[-1] in ("total", "sum") and said[1:] else said[-1]
    if last in ("bytes", "ratio", "percent"):
        return _Quantity("ratio", name, 100) if last == "percent" else _Quantity(last, name)
    return _Quantity("count", name) if said[-1] == "total" else None


def _of_call(call: promql.Call) -> _Quantity | None:
    function = call.func.name
    inner = next(filter(None, map(_quantity, call.args)), None)
    if inner is None or function in _KEEPING:
        return inner
    if function in ("rate", "irate"):
        return None if inner.is_rate else inner._replace(is_rate=True)
    if function in ("histogram_quantile", "histogram_avg"):
        measured = _of_metric(inner.metric.removesuffix("_bucket"))
        return measured if measured and measured.kind != "count" else None
    return None


def _of_operation(expression: promql.BinaryExpr) -> _Quantity | None:
    operator, sides = str(expression.op), (expression.lhs, expression.rhs)
    left, right = map(_quantity, sides)
    number = next((each.val for each in sides if isinstance(each, promql.NumberLiteral)), None)
    if number is not None and (known := left or right):
        if operator == "*" and number in (0, 100, 1000):  # to percent or milliseconds
            return known._replace(divisor=known.divisor * (number or 1))
        is_complement = operator == "-" and right and known.kind == "ratio" and number == known.divisor
        return (
            known if is_complement or (operator in (">", ">=") and left and not expression.modifier) else None
        )
    if operator in ("and", "unless") or (operator == "or" and sides[1].prettify() == "vector(0)"):
        return left
    if not left or not right or left.is_rate != right.is_rate:
        return None
    is_alike = (left.kind, left.divisor) == (right.kind, right.divisor)
    if operator in ("+", "-", "or"):
        return left if is_alike else None
    if operator != "/":
        return None
    if left.metric.endswith("_sum") and right.metric == left.metric.removesuffix("_sum") + "_count":
        return left._replace(is_rate=False)
    # Two different counts may as well give queries for each request as a share.
    is_share = left.metric == right.metric or left.kind == "bytes" or names.is_of_failures(left.metric)
    is_ratio = is_share and left.kind == right.kind
    return _Quantity("ratio", left.metric, left.divisor / right.divisor) if is_ratio else None
