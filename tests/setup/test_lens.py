"""The lens's calibration, on rendered boards of known intrinsics."""

import cv2
import numpy as np
import pytest

from gazeedge.apps.setup import board, lens
from gazeedge.apps.setup.calibrating import examine
from gazeedge.errors import UserError
from tests.setup.boards import FOCAL_PX, K1, SIZE_PX, good_poses, picture, pose


def held(grey, views):
    """The outcome of holding the board still for two pictures."""
    return examine(grey, examine(grey, None, views), views)


def projected(poses, bow_mm=0.0, noise_px=0.15):
    points_mm = board.corners_mm().astype(float)
    points_mm -= points_mm.mean(axis=0)
    points_mm[:, 2] = bow_mm * (points_mm[:, 0] / points_mm[:, 0].max()) ** 2
    matrix, random = np.array([[FOCAL_PX, 0, 670], [0, FOCAL_PX, 380], [0, 0, 1]]), np.random.default_rng(0)
    seen = (
        cv2.projectPoints(points_mm, cv2.Rodrigues(turn)[0], at, matrix, np.array([K1, 0, 0, 0])) for turn, at in poses
    )
    return [lens.View("left", (each[0].reshape(-1, 2) + random.normal(0, noise_px, (54, 2))).tolist()) for each in seen]


def test_pictures_give_the_lens_and_a_creased_board_is_taken_again():
    poses, views = list(good_poses()), []
    for number, placed in enumerate(poses):
        glance = held(picture(placed, off_centre_px=(25, -15), warp_mm=0.4 * (number == 4)), views)
        views = glance.views
    assert "Dropped 1 " in glance.setback
    assert (glance.lens, lens.wanted(views)) == (None, {"left": 0, "right": 1, "top": 0, "bottom": 0})
    found = held(picture(poses[4], off_centre_px=(25, -15)), views).lens
    assert found.focal_px == pytest.approx(FOCAL_PX, rel=0.003)
    assert found.distortion[0] == pytest.approx(K1, abs=0.01)


def test_poor_and_similar_views_are_refused_with_advice():
    first = picture(pose("top"))
    assert examine(first, None, []).advice == "Hold it still."
    views = held(first, []).views
    assert [view.edge for view in views] == ["top"]
    for advice, grey in {
        "whole board": picture(pose("left", (130, 0))),
        "Tilt the board's left edge": picture(pose("left", tilt_deg=8)),
        "blurred": picture(pose("left"), blur_px=3.5),
        "Too like": picture(pose("top", (10, 5), tilt_deg=33)),
    }.items():
        glance = held(grey, views)
        assert advice in glance.advice
        assert glance.views == views
    assert examine(picture(pose("left", (5, 0))), examine(picture(pose("left")), None, []), []).views == []


def test_a_bowed_board_gives_the_same_focal_length():
    assert lens.calibrate(projected(good_poses(), bow_mm=1.0), SIZE_PX).focal_px == pytest.approx(FOCAL_PX, rel=0.006)


def test_views_that_do_not_fix_the_focal_length_give_none():
    distant = [(turn, at * (1, 1, 3)) for turn, at in list(good_poses())[::2]]
    with pytest.raises(UserError, match="only to ±"):
        lens.calibrate(projected(distant, noise_px=0.4), SIZE_PX)
