"""The programs on the screen, as areas."""

from bisect import bisect_left, bisect_right

import numpy as np

from gazeedge.analysis.aoi.areas import depth_px, rectangle
from gazeedge.analysis.columns import Columns, runs
from gazeedge.host.recording import schema
from gazeedge.host.recording.reader import Recording


class ProgramAreas:
    """A program's area is the part of its windows that no window in front of them hides."""

    def __init__(self, recording: Recording) -> None:
        self._layouts = list(recording.events(schema.PROGRAMS))
        self._starts_s = [layout.t_s for layout in self._layouts]

    def inner_radii_px(self, start_s: float, end_s: float) -> dict[str, float]:
        """For each program with a window in that time, half the shorter side of its largest."""
        radii_px: dict[str, float] = {}
        first, stop = max(0, bisect_right(self._starts_s, start_s) - 1), bisect_left(self._starts_s, end_s)
        for window in (window for layout in self._layouts[first:stop] for window in layout.windows if window.program):
            radii_px[window.program] = max(radii_px.get(window.program, 0), min(window.width_px, window.height_px) / 2)
        return radii_px

    def depths_px(self, looks: Columns) -> dict[str, np.ndarray]:
        depths: dict[str, np.ndarray] = {}
        layouts = np.searchsorted(self._starts_s, looks["t_s"], "right") - 1
        for run in (run for run in runs(layouts) if layouts[run.start] >= 0):
            x_px, y_px = looks["look_x_px"][run], looks["look_y_px"][run]
            hidden_px = np.full(len(x_px), -np.inf)  # the depth in the windows in front
            for window in self._layouts[layouts[run.start]].windows:
                own_px = depth_px(
                    rectangle(window.left_px, window.top_px, window.width_px, window.height_px), x_px, y_px
                )
                if window.program:
                    depth = depths.setdefault(window.program, np.full(len(layouts), -np.inf))
                    depth[run] = np.maximum(depth[run], np.minimum(own_px, -hidden_px))
                hidden_px = np.maximum(hidden_px, own_px)
        return depths
