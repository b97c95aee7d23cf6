"""Plain functions that compiled code calls too. Their own modules do not load Numba, so the companion need not."""

from numba.extending import register_jitable

from gazeedge.eye import cyclopean, screen, terms

angles_deg = register_jitable(screen.angles_deg)
angles_to_deg = register_jitable(screen.angles_to_deg)
mm_per_deg = register_jitable(screen.mm_per_deg)
rolled = register_jitable(screen.rolled)
screen_point_mm = register_jitable(screen.screen_point_mm)
from_camera_deg = register_jitable(cyclopean.from_camera_deg)
common_terms = register_jitable(terms.common_terms)
