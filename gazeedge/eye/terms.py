"""The smooth terms that κ and one gain leave out of a real eye. A correction to θ or φ is a weighted sum of them.

The first `COMMON` terms serve both eyes. The other `SPLIT` terms are the first five again, times the axis's `side`,
so their weights describe the left eye's correction less the right's.
"""

from gazeedge.rig import Point, Vector

NAMES = ("1", "pupil", "pupil²", "x", "y", "x²", "xy", "y²", "x³", "x²y", "head x", "head y", "head z")
COMMON, SPLIT = len(NAMES), 5
COUNT = COMMON + SPLIT
EYE_FIXED = 3  # the first terms, and all the split's, turn with the head's roll
CONSTANT, PUPIL, PUPIL_SQUARED, X, Y = range(SPLIT)

# Round numbers, chosen and not fitted.
USUAL_PUPIL_MM = 4.5
UNIT_DEG = 20.0  # of x and y
HEAD_UNIT_MM = 100.0
REACH = 2.0  # in those units; beyond it the terms stay as they are, because polynomials extrapolate badly


def split_terms(pupil_mm: float, gain_basis_deg: Point) -> tuple[float, float, float, float, float]:
    """The first `SPLIT` of `NAMES`. x and y are the axis's gain basis."""
    pupil = pupil_mm - USUAL_PUPIL_MM
    x, y = min(max(gain_basis_deg[0] / UNIT_DEG, -REACH), REACH), min(max(gain_basis_deg[1] / UNIT_DEG, -REACH), REACH)
    return 1.0, pupil, pupil * pupil, x, y


def common_terms(pupil_mm: float, gain_basis_deg: Point, eye_mm: Vector, aim_mm: Vector) -> tuple[float, ...]:
    """In the order of `NAMES`. The head's position counts from the aim."""
    one, pupil, pupil_squared, x, y = split_terms(pupil_mm, gain_basis_deg)
    head_x = min(max((eye_mm[0] - aim_mm[0]) / HEAD_UNIT_MM, -REACH), REACH)
    head_y = min(max((eye_mm[1] - aim_mm[1]) / HEAD_UNIT_MM, -REACH), REACH)
    head_z = min(max((eye_mm[2] - aim_mm[2]) / HEAD_UNIT_MM, -REACH), REACH)
    return one, pupil, pupil_squared, x, y, x * x, x * y, y * y, x * x * x, x * x * y, head_x, head_y, head_z
