"""Real people in spectacles, who click on a laptop and move between rounds."""

import csv
import math

import numpy as np
import pytest

from gazeedge.analysis.replay.run import replay, tracker_for
from gazeedge.captures.capture import open_capture
from gazeedge.tracking.settings import TrackerSettings

EYE_MM = (0.0, 80.0, 550.0)


@pytest.mark.parametrize("name", ["laptop-2", "laptop-3"])
def test_a_minute_of_clicks_gives_gaze_with_a_radius_that_holds(shared_data, name):
    capture = open_capture(shared_data / "captures" / name)
    with (capture.folder / "truth.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    scored = [
        ((float(row["x_px"]), float(row["y_px"])), step.sample.gaze)
        for row, step in zip(rows, replay(capture, tracker_for(capture, TrackerSettings())), strict=True)
        if row["state"] == "fixation" and step.sample.t_s >= 60
    ]
    found = [(true_px, (gaze.x_px, gaze.y_px), gaze.radius95_px) for true_px, gaze in scored if gaze]
    assert len(found) >= 0.9 * len(scored)
    assert np.median([capture.rig.screen.angle_deg(EYE_MM, true_px, gaze_px) for true_px, gaze_px, _ in found]) <= 3
    assert np.mean([math.dist(true_px, gaze_px) <= radius_px for true_px, gaze_px, radius_px in found]) >= 0.85
