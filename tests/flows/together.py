"""One gateway on all four platforms, which costs a third of what four gateways do."""

import pytest

from tests.world import STANDINS

together = pytest.mark.parametrize("world", ["+".join(STANDINS)], indirect=True)


def each_platform(world):
    """Makes each in turn the one that `world` writes to and reads."""
    for im in world.platforms:
        world.im = im
        yield im
