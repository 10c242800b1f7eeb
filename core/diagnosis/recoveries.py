"""Telling a fault that ended and came back from one that only pauses, in metrics and logs alike."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

LEAST_SECONDS = 30
STANDS_OUT = 4  # times the longest ordinary pause
RARE = 5  # at most one pause in this many is a recovery
MOST = 3  # a fault that pauses more often is flapping
LAG_SECONDS = 60  # by which its signs may follow an onset


class Pause(NamedTuple):
    since: float
    until: float


def recoveries(pauses: Sequence[Pause], onset: float) -> list[Pause]:
    """Those before the fault of that onset, in order.

    `pauses` has one between each sign of the fault and the next, even if it has no length.
    """
    lengths = sorted((until - since for since, until in pauses), reverse=True)
    longest = lengths[: min(len(lengths) // RARE, MOST) + 1]
    outstanding = [a for a, b in pairwise(longest) if a >= max(LEAST_SECONDS, STANDS_OUT * b)]
    if not outstanding:
        return []
    # An onset within a pause belongs to the nearer side.
    return [
        Pause(since, until)
        for since, until in pauses
        if until - since >= outstanding[-1] and since <= onset
        if until - onset <= max(onset - since, LAG_SECONDS)
    ]
