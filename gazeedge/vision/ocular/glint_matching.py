"""Which bright spots are the glints, and which light made each. When in doubt, none."""

import math
from collections.abc import Sequence
from itertools import combinations

from gazeedge.rig import Point
from gazeedge.vision.ocular.reflections import Spot

Glints = tuple[Spot | None, Spot | None]

NO_GLINTS: Glints = (None, None)
# Guesses, checked on real and rendered eyes.
MAX_COST = 12.0  # costs are sums of squared standard deviations
MIN_LEAD = 3.0  # by which the best pair must beat the next
GAP_LENGTH_SD = 0.2  # of its logarithm: corneas and spectacles change it, and a child's face seems farther than it is
LEARNT_LENGTH_SD = 0.08
RELEARNING_COST = 7.0
LEARNING_S = 1.0
GAP_ANGLE_SD = 0.07
LIGHT_SD = 0.5  # of the logarithm of the ratio between the two glints' light
OFFSET_SD_MM = 2.2  # from the pupil to the glints' midpoint
REMATCH_S, SAME_GAP = 0.15, 0.04  # a pair is judged again after this long, or if its gap changes by this share
MEMORY_S = 0.5  # for how long a glint can be known by where it was


def _light(spot: Spot) -> float:
    """The logarithm of the light in a spot."""
    return math.log(spot.peak * spot.sigma**2)


def _plausibility_cost(a: Spot, b: Spot, pupil_px: Point, px_per_mm: float) -> float:
    offset_mm = math.dist(((a.x + b.x) / 2, (a.y + b.y) / 2), pupil_px) / px_per_mm
    log_light_ratio = math.log(a.peak / b.peak * (a.sigma / b.sigma) ** 2)
    return (log_light_ratio / LIGHT_SD) ** 2 + (offset_mm / OFFSET_SD_MM) ** 2


class GlintMatcher:
    """Matches one eye's spots to the lights, and learns how its glints' gap differs from the expected one."""

    def __init__(self) -> None:
        self._log_scale = 0.0
        self._learnt_s = 0.0
        self._last = NO_GLINTS
        self._last_t_s = self._matched_s = -math.inf
        self._last_pupil_px: Point = (0.0, 0.0)

    def match(self, spots: Sequence[Spot], t_s: float, pupil_px: Point, px_per_mm: float, gap_px: Point) -> Glints:
        """Glint 0 and glint 1, given the expected step from one to the other."""
        age_s = t_s - self._last_t_s
        if 0 <= t_s - self._matched_s < REMATCH_S and (glints := _same_pair(spots, self._last)):
            self._last, self._last_t_s, self._last_pupil_px = glints, t_s, pupil_px
            return glints
        first, second = glints = self._match_pair(spots, pupil_px, px_per_mm, complex(*gap_px))
        if first and second:
            step_s, self._matched_s = min(max(t_s - self._matched_s, 1e-3), REMATCH_S), t_s
            self._learnt_s = min(self._learnt_s + step_s, LEARNING_S)
            log_scale = math.log(math.hypot(second.x - first.x, second.y - first.y) / math.hypot(*gap_px))
            self._log_scale += (log_scale - self._log_scale) * step_s / self._learnt_s
        elif 0 <= age_s < MEMORY_S:
            scale = math.exp(self._log_scale)
            shift_px = pupil_px[0] - self._last_pupil_px[0], pupil_px[1] - self._last_pupil_px[1]
            glints = _match_lone(spots, self._last, shift_px, (scale * gap_px[0], scale * gap_px[1]))
        if any(glints):
            self._last, self._last_t_s, self._last_pupil_px = glints, t_s, pupil_px
        return glints

    def _match_pair(self, spots: Sequence[Spot], pupil_px: Point, px_per_mm: float, gap: complex) -> Glints:
        """The two like spots that lie about `gap` apart, if no other two do nearly as well."""
        best, least, next_least = NO_GLINTS, math.inf, math.inf
        for a, b in combinations(spots, 2):
            ratio = complex(b.x - a.x, b.y - a.y) / gap
            if ratio.real < 0:
                a, b, ratio = b, a, -ratio
            if ratio.real > 0.4:
                cost = self._length_cost(math.log(ratio.real)) + (ratio.imag / ratio.real / GAP_ANGLE_SD) ** 2
                cost += _plausibility_cost(a, b, pupil_px, px_per_mm)
                next_least = min(next_least, max(cost, least))
                if cost < least:
                    best, least = (a, b), cost
        return best if least < min(MAX_COST, next_least - MIN_LEAD) else NO_GLINTS

    def _length_cost(self, log_scale: float) -> float:
        cost = (log_scale / GAP_LENGTH_SD) ** 2
        if self._learnt_s < LEARNING_S / 2:
            return cost
        return min(((log_scale - self._log_scale) / LEARNT_LENGTH_SD) ** 2, cost + RELEARNING_COST)


def _same_pair(spots: Sequence[Spot], last: Glints) -> Glints | None:
    """The only two spots, if they lie to each other as the last frame's glints did. That is most frames, and quick."""
    first, second = last
    if len(spots) != 2 or not (first and second):
        return None
    a, b = spots
    ratio = complex(b.x - a.x, b.y - a.y) / complex(second.x - first.x, second.y - first.y)
    return (a, b) if abs(ratio - 1) < SAME_GAP else (b, a) if abs(ratio + 1) < SAME_GAP else None


def _match_lone(spots: Sequence[Spot], last: Glints, pupil_shift_px: Point, gap_px: Point) -> Glints:
    """The one glint that is where, and as bright as, it was a moment ago.

    Glints move with the pupil when the head moves and about half as far when the eye turns. If that leaves room to
    take one for the other, there is no answer.
    """
    gap = math.hypot(*gap_px)
    tolerance = 0.15 * gap + 0.3 * math.hypot(*pupil_shift_px)
    if tolerance > 0.45 * gap:
        return NO_GLINTS
    found: list[Spot | None] = []
    for light, before in enumerate(last):
        known = before or last[1 - light]
        if known is None:
            return NO_GLINTS
        side = 0 if before else 2 * light - 1
        x = known.x + side * gap_px[0] + 0.75 * pupil_shift_px[0]
        y = known.y + side * gap_px[1] + 0.75 * pupil_shift_px[1]
        near = [
            spot
            for spot in spots
            if math.hypot(spot.x - x, spot.y - y) < tolerance and abs(_light(spot) - _light(known)) < LIGHT_SD
        ]
        found.append(near[0] if len(near) == 1 else None)
    return NO_GLINTS if all(found) else (found[0], found[1])


def guess_glints(spots: Sequence[Spot], pupil_px: Point, px_per_mm: float) -> Glints:
    """With no rig to go by: two like spots side by side, the left one first, or else one that outshines the rest."""
    near = sorted((spot for spot in spots if math.dist(spot[:2], pupil_px) < 2 * OFFSET_SD_MM * px_per_mm), key=_light)
    best, least = NO_GLINTS, MAX_COST
    for a, b in combinations(sorted(spots), 2):
        if 0 < b.x - a.x < 6 * px_per_mm:
            cost = ((b.y - a.y) / (b.x - a.x) / (2 * GAP_ANGLE_SD)) ** 2 + _plausibility_cost(a, b, pupil_px, px_per_mm)
            if near:
                cost += (max(0.0, _light(near[-1]) - max(_light(a), _light(b))) / LIGHT_SD) ** 2
            if cost < least:
                best, least = (a, b), cost
    if any(best):
        return best
    if near and (len(near) == 1 or _light(near[-1]) - _light(near[-2]) > 2 * LIGHT_SD):
        return near[-1], None
    return NO_GLINTS
