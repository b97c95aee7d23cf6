"""One gaze and one radius from the glint estimate and the appearance estimate."""

import math

from gazeedge.records import Estimate, GazeSource

DECISIVE_RATIO = 2.0  # appearance answers alone when the glints' radius is this many times its own; a guess


def fuse(glint: Estimate | None, appearance: Estimate | None) -> tuple[Estimate, GazeSource] | None:
    """The glints' gaze, drawn towards appearance's only as far as appearance is the surer.

    Appearance is taught by the glints, so the two share errors and their agreement proves nothing. The radius is
    therefore the weighted mean of theirs, which holds under any correlation. If their circles do not even touch, one
    of them is wrong, and the radius grows by the gap.
    """
    if appearance is None or (glint is not None and glint.radius95_px <= appearance.radius95_px):
        return None if glint is None else (glint, GazeSource.KAPPA)
    if glint is None or glint.radius95_px >= DECISIVE_RATIO * appearance.radius95_px:
        return appearance, GazeSource.APPEARANCE
    share = math.log(glint.radius95_px / appearance.radius95_px, DECISIVE_RATIO)
    dx_px, dy_px = appearance.x_px - glint.x_px, appearance.y_px - glint.y_px
    gap_px = max(0.0, math.hypot(dx_px, dy_px) - glint.radius95_px - appearance.radius95_px)
    radius_px = share * appearance.radius95_px + (1 - share) * glint.radius95_px + gap_px
    return Estimate(glint.x_px + share * dx_px, glint.y_px + share * dy_px, radius_px), GazeSource.FUSED
