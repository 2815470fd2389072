"""Places the cards at their nodes' canvas positions, moved only so far that none covers another."""

import math
from collections.abc import Iterable
from itertools import pairwise

from taskcell_engine.workflow import Node

CARD_WIDTH, CARD_HEIGHT = 156, 62

# The editor's nodes are squares of 100, so rows can move closer and columns need more room.
_ROW_SCALE = 0.7
_COLUMN_PITCH = CARD_WIDTH + 56
_MAX_STRETCH = 1.8
_GAP = 12
# Browsers cannot scroll much further.
_MAX_COORDINATE = 1_000_000


def lay_out(nodes: Iterable[Node]) -> dict[str, tuple[int, int]]:
    """The top left corner of each card, from (0, 0)."""
    spots = sorted(
        (_finite(node.position[1]) * _ROW_SCALE, _finite(node.position[0]), node.name)
        for node in nodes
    )
    stretch = _stretch(spots)
    top = min((y for y, _, _ in spots), default=0)
    left = min((x for _, x, _ in spots), default=0)
    # For each strip of the canvas, the first height at which it is free.
    floors: dict[int, int] = {}
    corners = {}
    for y, x, name in spots:
        across = round((x - left) * stretch)
        strips = range(across // _GAP, (across + CARD_WIDTH) // _GAP + 1)
        down = max(round(y - top), *(floors.get(strip, 0) for strip in strips))
        floors.update(dict.fromkeys(strips, down + CARD_HEIGHT + _GAP))
        corners[name] = (across, down)
    return corners


def _stretch(spots: list[tuple[float, float, str]]) -> float:
    gaps = [b[1] - a[1] for a, b in pairwise(spots) if a[0] == b[0] and a[1] < b[1]]
    return min(max(_COLUMN_PITCH / min(gaps, default=_COLUMN_PITCH), 1), _MAX_STRETCH)


def _finite(coordinate: float) -> float:
    return 0 if math.isnan(coordinate) else min(max(coordinate, -_MAX_COORDINATE), _MAX_COORDINATE)
