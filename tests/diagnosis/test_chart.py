"""Charts, as matplotlib lays them out."""

import math
import warnings

import pytest

from core.diagnosis.chart import Chart, Line, Mark, Panel, Plotter
from core.diagnosis.drawing import draw, figure

ONSET = 1_767_235_320  # 10:42 in Shanghai


def chart(values, unit="", title="payments", marks=(), **more):
    points = [(ONSET - 600 + 60 * n, value) for n, value in enumerate(values) if value is not None]
    panel = Panel(title=title, unit=unit, lines=[Line(points=points)], marks=marks)
    usual = {"start": ONSET - 600, "end": ONSET + 600, "onset": ONSET, "timezone": "Asia/Shanghai"}
    return Chart(panels=[panel], **usual | more)


def texts(labels):
    return [each.get_text() for each in labels]


@pytest.mark.parametrize(
    ("values", "unit", "ticks"),
    [
        ([0.100, 0.101], "seconds", ["0 s", "50 ms", "100 ms", "150 ms"]),
        ([0, 0.41], "ratio", ["0%", "20%", "40%", "60%"]),
        ([2**30, 3.5 * 2**30], "bytes", ["0 B", "1 GiB", "2 GiB", "3 GiB", "4 GiB"]),
        ([-1, 1], "", ["-1", "-0.5", "0", "0.5", "1"]),
        ([0, 0], "ratio", ["0%", "50%", "100%"]),
    ],
)
def test_the_axis_starts_at_zero_and_has_units(values, unit, ticks):
    assert texts(figure(chart(values, unit)).axes[0].get_yticklabels()) == ticks


def test_times_are_local_and_the_onset_changes_and_gaps_show():
    drawn = figure(chart([1, 1, 1, None, 5, 5], marks=[Mark(at=ONSET - 180, label="commit ec40aef")]))
    (axes,) = drawn.axes
    assert "10:40" in texts(axes.get_xticklabels())
    assert drawn.get_supxlabel() == "2026-01-01, UTC+8"
    assert texts(axes.get_legend().get_texts()) == ["Began 10:42", "10:39 commit ec40aef"]
    assert sum(map(math.isnan, axes.lines[0].get_ydata())) == 1


async def test_chinese_has_glyphs_also_in_the_child_and_dollars_are_no_formula():
    chinese = chart([1], title=r"支付服務 · 错误率 $\frac$", language="zh")
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)  # as for a missing glyph
        assert await Plotter().png(chinese) == draw(chinese)


def test_coarser_history_is_no_gap():
    times = [*range(ONSET - 600, ONSET, 120), *range(ONSET, ONSET + 600, 15)]
    panel = Panel(title="t", lines=[Line(points=[(at, 1) for at in times])])
    (axes,) = figure(Chart(panels=[panel], start=times[0], end=times[-1])).axes
    assert not any(map(math.isnan, axes.lines[0].get_ydata()))
