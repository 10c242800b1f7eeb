"""What a unit may mean. Some have several meanings: 5m is five minutes, or five thousandths of a core."""

from typing import Literal

Kind = Literal["plain", "time", "size", "share", "multiple"]
Unit = tuple[Kind, float]  # its size is in seconds, in bytes, or as a fraction

PLAIN: Unit = ("plain", 1)
PERCENT: Unit = ("share", 0.01)
_UNITS: dict[str, tuple[Unit, ...]] = {}


def _define(names: str, *meanings: Unit) -> None:
    _UNITS.update(dict.fromkeys(names.split(), meanings))


_define("ns nanosecond nanoseconds 纳秒", ("time", 1e-9))
_define("us µs μs microsecond microseconds 微秒", ("time", 1e-6))
_define("ms msec millis millisecond milliseconds 毫秒", ("time", 1e-3))
_define("s sec secs second seconds 秒 秒钟", ("time", 1))
_define("min mins minute minutes 分 分钟", ("time", 60))
_define("h hr hrs hour hours 小时 个小时", ("time", 3600))
_define("d day days 天", ("time", 86400))
_define("week weeks 周", ("time", 604800))
_define("m", ("time", 60), ("plain", 1e-3))
_define("millicores 毫核", ("plain", 1e-3))
_define("byte bytes 字节", ("size", 1))
_define("B", ("size", 1), ("plain", 1e9))
for _power, _letter in enumerate("kmgt", 1):
    _sizes: tuple[Unit, ...] = (("size", 1024**_power), ("size", 1000**_power))
    _word = ("kilo", "mega", "giga", "tera")[_power - 1]
    _define(f"{_letter}i {_letter}ib", _sizes[0])
    _define(f"{_letter}b {_word}bytes", *_sizes)
    _define(_letter.upper(), *_sizes, ("plain", 1000**_power))
_define("g", *_UNITS["gb"])
_define("k thousand 千", ("plain", 1e3))
_define("万", ("plain", 1e4))
_define("million 百万", ("plain", 1e6))
_define("千万", ("plain", 1e7))
_define("亿", ("plain", 1e8))
_define("billion bn", ("plain", 1e9))
_define("% percent pct pp percentage 个百分点", PERCENT)
_define("‰", ("share", 0.001))
_define("x × fold 倍", ("multiple", 1))
_define("times", ("multiple", 1), PLAIN)
_define("rps qps tps req cores core 核 个 次 条 台 行 笔", PLAIN)

NAMES = sorted(_UNITS, key=len, reverse=True)


def meanings(name: str) -> tuple[Unit, ...]:
    return _UNITS.get(name) or _UNITS.get(name.lower(), ())
