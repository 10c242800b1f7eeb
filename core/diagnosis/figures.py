"""Numbers with their units, short enough for a phone."""

from collections.abc import Callable
from decimal import Decimal

from core.contracts.evidence import Unit

Scale = tuple[tuple[float, str], ...]  # the largest first

_PLAIN: Scale = ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"), (1, ""))
_SCALES: dict[Unit, Scale] = {
    "": _PLAIN,
    "ratio": ((0.01, "%"),),
    "seconds": ((86_400, " d"), (3600, " h"), (60, " min"), (1, " s"), (1e-3, " ms"), (1e-6, " µs")),
    "bytes": ((2**40, " TiB"), (2**30, " GiB"), (2**20, " MiB"), (2**10, " KiB"), (1, " B")),
    "per_second": tuple((size, f"{suffix}/s") for size, suffix in _PLAIN),
    "cores": ((1, " cores"),),
}


def quantity(value: float, unit: Unit = "", beside: float | None = None) -> str:
    """Such as 18 ms, 41%, 1.2 GiB or 12/s, with as many digits as tell it from the number `beside` it."""
    if not unit:
        return figure(value, beside)
    if unit == "ratio" and beside is None and 0.99 < value < 1:  # nearly all is not all
        beside = 1
    written = _distinct(value, beside, 2, lambda number, digits: _scaled(number, digits, _SCALES[unit]))
    return "1 core" if written == "1 cores" else written


def figure(value: float, beside: float | None = None) -> str:
    """A number of unknown unit."""
    return _distinct(value, beside, 3, _short)


def _distinct(value: float, beside: float | None, least: int, write: Callable[[float, int], str]) -> str:
    for digits in range(least, 8):
        if beside is None or beside == value or write(value, digits) != write(beside, digits):
            return write(value, digits)
    return write(value, least)


def _scaled(value: float, digits: int, scale: Scale) -> str:
    size, suffix = next((step for step in scale if abs(value) >= 0.9995 * step[0]), scale[-1])
    if not value:
        return "0" + dict(scale).get(1, suffix)
    number = value / size
    digits = max(digits, len(f"{abs(number):.0f}"))  # 123 ms is not 120 ms
    rounded = f"{number:.{digits}g}"
    return (f"{Decimal(rounded):f}" if abs(number) >= 1e-5 else rounded) + suffix


def _short(value: float, digits: int) -> str:
    value = float(f"{value:.{digits}g}")
    size, suffix = next((step for step in _PLAIN if abs(value) >= step[0]), _PLAIN[-1])
    return f"{value / size:.{digits}g}{suffix}"
