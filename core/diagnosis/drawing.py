"""Drawing a chart with matplotlib. As a program, it reads a `Chart` as JSON and writes a PNG."""

import math
import os
import sys
import unicodedata
from collections.abc import Sequence
from datetime import datetime
from io import BytesIO
from itertools import accumulate, pairwise
from zoneinfo import ZoneInfo

from matplotlib import dates, font_manager, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from pylopdf_fonts_zh_cn import sans_path

from core.contracts.evidence import Unit
from core.diagnosis.chart import Chart, Line, Panel
from core.diagnosis.figures import quantity
from core.text.formats import utc_offset
from core.text.strings import strings

# A phone shows about four inches, so that is the width at which the type is sized.
WIDTH_INCHES, PANEL_INCHES, ROW_INCHES, DOTS_PER_INCH = 4.8, 2, 0.2, 200
TITLE_COLUMNS, LABEL_COLUMNS, MOST_LABELLED_MARKS = 44, 54, 3
COLOURS = ("#c2410c", "#1d4ed8", "#047857", "#a16207", "#be185d", "#0e7490")
INK, GRID, CHANGE = "#1f2937", "#e5e7eb", "#7c3aed"
DAY = 86_400
# Axes have round steps in the unit that people read.
_STEPS: dict[Unit, tuple[int, ...]] = {"bytes": (2**40, 2**30, 2**20, 2**10), "seconds": (DAY, 3600, 60)}


def draw(chart: Chart) -> bytes:
    style = {
        "font.family": ["DejaVu Sans", _chinese_font()],
        "font.size": 9,
        "text.parse_math": False,  # a dollar sign in a name stays one
        "figure.constrained_layout.h_pad": 0.08,
        "figure.constrained_layout.w_pad": 0.1,
        "axes.spines.top": False,
        "axes.spines.right": False,
    }
    with rc_context(style):  # type: ignore[arg-type]
        figure(chart).savefig(png := BytesIO(), format="png", dpi=DOTS_PER_INCH)
    return png.getvalue()


def figure(chart: Chart) -> Figure:
    rows = sum(len(each.lines) - 1 + len(each.marks[:MOST_LABELLED_MARKS]) for each in chart.panels)
    height = PANEL_INCHES * len(chart.panels) + ROW_INCHES * rows + 0.6
    drawn = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    for place, panel in enumerate(chart.panels):
        axes = drawn.add_subplot(len(chart.panels), 1, place + 1)
        _plot(axes, panel, chart, first_colour=place)
        _value_axis(axes, panel)
        _time_axis(axes, chart)
    zone = ZoneInfo(chart.timezone)
    days = dict.fromkeys(f"{datetime.fromtimestamp(at, zone):%Y-%m-%d}" for at in (chart.start, chart.end))
    drawn.supxlabel(f"{' – '.join(days)}, {utc_offset(chart.end, zone)}", fontsize=8, color=INK)
    return drawn


def _chinese_font() -> str:
    path = str(sans_path())
    font_manager.fontManager.addfont(path)
    return font_manager.FontProperties(fname=path).get_name()


def _plot(axes: Axes, panel: Panel, chart: Chart, first_colour: int) -> None:
    axes.set_title(_cut(panel.title, TITLE_COLUMNS), loc="left", fontsize=11, color=INK)
    legend = []
    for place, line in enumerate(panel.lines, first_colour):
        times, values = zip(*_with_gaps(line), strict=True)
        colour = COLOURS[place % len(COLOURS)]
        # The dots show a sample that has no neighbour.
        (drawn,) = axes.plot([at / DAY for at in times], values, ".-", color=colour, lw=1.6, ms=2, zorder=3)
        drawn.set_clip_on(False)  # a line at zero is not half hidden by the axis
        legend += [(drawn, line.label)] if line.label else []
    if chart.onset is not None and chart.start <= chart.onset <= chart.end:
        drawn = axes.axvline(chart.onset / DAY, color=INK, lw=1, ls="--")
        label = strings.plain(chart.language, "diagnosis.chart_onset", at=_clock(chart.onset, chart))
        legend += [] if first_colour else [(drawn, label)]
    for place, mark in enumerate(panel.marks):
        drawn = axes.axvline(mark.at / DAY, color=CHANGE, lw=1.4, ls=":")
        if place < MOST_LABELLED_MARKS:
            legend.append((drawn, f"{_clock(mark.at, chart)} {mark.label}"))
    if legend:
        axes.legend(
            [drawn for drawn, _ in legend],
            [_cut(label, LABEL_COLUMNS) for _, label in legend],
            loc="upper left",
            bbox_to_anchor=(0, -0.17),
            borderaxespad=0,
            borderpad=0,
            frameon=False,
            fontsize=8,
        )


def _with_gaps(line: Line) -> Sequence[tuple[float, float]]:
    """A line is broken where samples are missing. The usual step may change along it."""
    steps, points = [b[0] - a[0] for a, b in pairwise(line.points)], [line.points[0]]
    for place, point in enumerate(line.points[1:]):
        sides = (steps[max(place - 3, 0) : place], steps[place + 1 : place + 4])
        usual = max((min(side) for side in sides if side), default=steps[place])
        points += [(point[0], math.nan), point] if steps[place] > 1.5 * usual else [point]
    return points


def _value_axis(axes: Axes, panel: Panel) -> None:
    """From zero, so that a wobble looks like one."""
    values = [value for line in panel.lines for _, value in line.points]
    low, high = min(0, *values), max(0, *values)
    size = next((each for each in _STEPS.get(panel.unit, ()) if max(-low, high) > each), 1)
    locator = MaxNLocator(4, steps=[1, 2, 5, 10])
    ticks = [float(each) * size for each in locator.tick_values(low / size, high / size if high > low else 1)]
    axes.set_yticks(ticks, [quantity(each, panel.unit) for each in ticks])
    axes.set_ylim(ticks[0], ticks[-1] + 0.04 * (ticks[-1] - ticks[0]))
    axes.grid(axis="y", color=GRID)


def _time_axis(axes: Axes, chart: Chart) -> None:
    zone, span = ZoneInfo(chart.timezone), chart.end - chart.start
    pattern = "%H:%M:%S" if span < 300 else "%H:%M" if span <= DAY else "%m-%d"
    if DAY < span < 4 * DAY:
        pattern = "%d %H:%M"
    axes.set_xlim(chart.start / DAY, chart.end / DAY)  # matplotlib counts days since 1970
    axes.xaxis.set_major_locator(dates.AutoDateLocator(zone, minticks=3, maxticks=7))  # type: ignore[no-untyped-call]
    axes.xaxis.set_major_formatter(dates.DateFormatter(pattern, zone))  # type: ignore[no-untyped-call]


def _clock(at: float, chart: Chart) -> str:
    pattern = "%H:%M" if chart.end - chart.start <= DAY else "%m-%d %H:%M"
    return datetime.fromtimestamp(at, ZoneInfo(chart.timezone)).strftime(pattern)


def _cut(text: str, columns: int) -> str:
    """A Chinese character takes two columns."""
    line = " ".join(text.split())
    widths = accumulate(1 + (unicodedata.east_asian_width(each) in "WF") for each in line)
    fitting = sum(width <= columns for width in widths)
    return line if fitting == len(line) else line[: fitting - 1] + "…"


if __name__ == "__main__":
    # It has spared the import a search for fonts, and would now hide the Chinese one.
    os.environ.pop("MPL_IGNORE_SYSTEM_FONTS", None)
    sys.stdout.buffer.write(draw(Chart.model_validate_json(sys.stdin.buffer.read())))
