"""Which bright spots are the glints, and which light made each. When in doubt, none."""

import math
from collections.abc import Sequence
from itertools import combinations

from gazeedge.rig import Point
from gazeedge.vision.ocular.reflections import Spot

Glints = tuple[Spot | None, Spot | None]

MAX_COST = 12.0  # costs are sums of squared standard deviations
MIN_LEAD = 3.0  # by which the best pair must beat the next
GAP_LENGTH_SD = 0.13  # corneas, spectacles and the face's distance all change it
GAP_ANGLE_SD = 0.07
LIGHT_SD = 0.5  # of the logarithm of the ratio between the two glints' light
OFFSET_SD_MM = 2.2  # from the pupil to the glints' midpoint


def _light(spot: Spot) -> float:
    """The logarithm of the light in a spot. A clipped core's height is too unsure to count in full."""
    return math.log(min(spot.peak, 400.0) * spot.sigma**2 * (1 + math.log(max(1.0, spot.peak / 400.0))) ** 2)


def _plausibility_cost(a: Spot, b: Spot, pupil_px: Point, px_per_mm: float) -> float:
    offset_mm = math.dist(((a.x + b.x) / 2, (a.y + b.y) / 2), pupil_px) / px_per_mm
    return ((_light(a) - _light(b)) / LIGHT_SD) ** 2 + (offset_mm / OFFSET_SD_MM) ** 2


def match_pair(spots: Sequence[Spot], pupil_px: Point, px_per_mm: float, gap_px: Point, sureness: float) -> Glints:
    """The two like spots that lie `gap_px` apart, in that order. `sureness` above 1 tightens the gap's tolerance."""
    gap = complex(*gap_px)
    ranked = []
    for a, b in combinations(spots, 2):
        ratio = complex(b.x - a.x, b.y - a.y) / gap
        if ratio.real < 0:
            a, b, ratio = b, a, -ratio
        if ratio.real > 0.5:
            cost = (sureness * math.log(ratio.real) / GAP_LENGTH_SD) ** 2 + (ratio.imag / GAP_ANGLE_SD) ** 2
            ranked.append((cost + _plausibility_cost(a, b, pupil_px, px_per_mm), a, b))
    ranked.sort()
    if not ranked or ranked[0][0] > MAX_COST or (len(ranked) > 1 and ranked[1][0] - ranked[0][0] < MIN_LEAD):
        return None, None
    return ranked[0][1:]


def match_lone(spots: Sequence[Spot], last: Glints, pupil_shift_px: Point, gap_px: Point) -> Glints:
    """The one glint that is where, and as bright as, it was a moment ago.

    Glints move with the pupil when the head moves and about half as far when the eye turns. If that leaves room to
    take one for the other, there is no answer.
    """
    gap = math.hypot(*gap_px)
    tolerance = 0.15 * gap + 0.3 * math.hypot(*pupil_shift_px)
    if tolerance > 0.45 * gap:
        return None, None
    found: list[Spot | None] = []
    for light, before in enumerate(last):
        known = before or last[1 - light]
        if known is None:
            return None, None
        side = 0 if before else 2 * light - 1
        x = known.x + side * gap_px[0] + 0.75 * pupil_shift_px[0]
        y = known.y + side * gap_px[1] + 0.75 * pupil_shift_px[1]
        near = [
            spot
            for spot in spots
            if math.hypot(spot.x - x, spot.y - y) < tolerance and abs(_light(spot) - _light(known)) < LIGHT_SD
        ]
        found.append(near[0] if len(near) == 1 else None)
    return (None, None) if all(found) else (found[0], found[1])


def guess_glints(spots: Sequence[Spot], pupil_px: Point, px_per_mm: float) -> Glints:
    """With no rig to go by: two like spots side by side, the left one first, or else one that outshines the rest."""
    ranked = []
    for a, b in combinations(sorted(spots), 2):
        if abs(b.y - a.y) < 0.4 * (b.x - a.x) and b.x - a.x < 6 * px_per_mm:
            tilt_cost = ((b.y - a.y) / (b.x - a.x) / (2 * GAP_ANGLE_SD)) ** 2
            ranked.append((tilt_cost + _plausibility_cost(a, b, pupil_px, px_per_mm), a, b))
    near = sorted((spot for spot in spots if math.dist(spot[:2], pupil_px) < 2 * OFFSET_SD_MM * px_per_mm), key=_light)
    if ranked and (best := min(ranked))[0] < MAX_COST and (not near or _light(near[-1]) - _light(best[1]) < 1.5):
        return best[1:]
    if near and (len(near) == 1 or _light(near[-1]) - _light(near[-2]) > 2 * LIGHT_SD):
        return near[-1], None
    return None, None
