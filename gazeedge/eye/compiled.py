"""Plain functions that compiled code calls too. Their own modules do not load Numba, so the companion need not."""

from gazeedge.eye import cyclopean, screen, terms
from gazeedge.eye.kernels import jitable

angles_deg = jitable(screen.angles_deg)
angles_to_deg = jitable(screen.angles_to_deg)
mm_per_deg = jitable(screen.mm_per_deg)
rolled = jitable(screen.rolled)
screen_point_mm = jitable(screen.screen_point_mm)
from_camera_deg = jitable(cyclopean.from_camera_deg)
split_terms = jitable(terms.split_terms)
common_terms = jitable(terms.common_terms)
