"""Splits Markdown into pages that each fit in a message."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence

from core.text.markdown.layout import LINE, Layout
from core.text.markdown.parser import parse
from core.text.markdown.writer import to_source

Fits = Callable[[str, int], bool]

_FULL_ENOUGH = 0.86  # the last few percent of a page cost most of the size tests


def split(source: str, fits: Fits, guess: int = 10_000) -> list[str]:
    """Pages of source, in order. Where not even one character fits, a page holds one all the same.

    `guess` is about how many characters a page holds. A good one only saves time.
    """
    if fits(source, 0):
        return [source]
    layout = Layout(parse(source))
    pages: list[str] = []
    start = 0
    while start < layout.size:
        search = _PageSearch(layout, fits, start, len(pages), repeat_header=True)
        end = search.find_end(guess)
        if end is None:
            search = _PageSearch(layout, fits, start, len(pages), repeat_header=False)
            end = search.find_end(1) or start + 1
        if page := search.page(start, end):
            pages.append(page)
        start, guess = end, max(search.fitting, end) - start
    return pages or [source.strip()]


class _PageSearch:
    """Narrows down where one page ends. Every call of `fits` renders a page, so it makes few."""

    def __init__(self, layout: Layout, fits: Fits, start: int, index: int, repeat_header: bool) -> None:
        self._layout = layout
        self._fits = fits
        self._start = start
        self._index = index
        self._repeat_header = repeat_header
        self._results: dict[int, bool] = {}
        self.fitting = start
        self._too_far = layout.size + 1

    def page(self, start: int, end: int) -> str:
        return to_source(self._layout.cut(start, end, self._repeat_header))

    def find_end(self, guess: int) -> int | None:
        self._bracket(guess)
        for rank, positions in self._layout.breaks:
            self._narrow(positions)
            index = bisect_right(positions, self.fitting)
            end = positions[index - 1] if index else 0
            if end <= self._start:
                continue
            # Rather than leave a page half empty, begin a block that has to be split anyway.
            half_empty = 2 * (end - self._start) < self.fitting - self._start
            if half_empty and rank <= LINE and not self._page_fits(end, positions[index], self._index + 1):
                continue
            if self._try(end):
                return end
        self._narrow(range(self._layout.size + 1))
        if self.fitting == self._start:
            return None
        end = self._layout.last_resort(self._start, self.fitting)
        return end if self._try(end) else self.fitting

    def _bracket(self, guess: int) -> None:
        """Pages are much alike, so step outward from the last one's size."""
        step = max(guess // 8, 1)
        aim = min(self._start + guess, self._layout.size)
        # At a break, a try that fits can be the page itself.
        while self.fitting < (end := self._layout.best_break(aim - guess // 32, aim)) < self._too_far:
            aim = min(end + step, self._layout.size) if self._try(end) else end - step
            step *= 2

    def _narrow(self, positions: Sequence[int]) -> None:
        while (low := bisect_right(positions, self.fitting)) < (
            high := bisect_left(positions, self._too_far)
        ):
            best = positions[low - 1] if low else self._start
            if best - self._start >= _FULL_ENOUGH * (self._too_far - self._start):
                return
            self._try(positions[(low + high) // 2])

    def _try(self, end: int) -> bool:
        if end not in self._results:
            self._results[end] = self._page_fits(self._start, end, self._index)
            if self._results[end]:
                self.fitting = max(self.fitting, end)
            elif end > self.fitting:
                self._too_far = min(self._too_far, end)
        return self._results[end]

    def _page_fits(self, start: int, end: int, index: int) -> bool:
        page = self.page(start, end)
        return not page or self._fits(page, index)
