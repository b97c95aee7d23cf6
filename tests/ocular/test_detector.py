import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from gazeedge.vision.ocular.detector import Eye, detect_eye
from gazeedge.vision.ocular.drawing import GLINT_BGR, PUPIL_BGR, draw_eye
from tests.ocular.eyes import DrawnEye


@pytest.mark.parametrize("px_per_mm", [2.75, 4.0, 8.75])
@pytest.mark.parametrize("pupil_mm", [2.0, 4.0, 7.5])
def test_finds_a_pupil_of_any_size_at_any_scale(px_per_mm, pupil_mm):
    drawn = DrawnEye(px_per_mm=px_per_mm, pupil_mm=pupil_mm, lid=-5.2)
    eye = detect_eye(drawn.image())
    assert math.dist(eye.pupil.centre_px, drawn.pupil_px) < 0.15
    assert eye.pupil.axes_px[0] == pytest.approx(pupil_mm * px_per_mm, abs=0.7)
    assert np.array(eye.glints_px) == pytest.approx(np.array(sorted(drawn.glints_px)), abs=0.1)


@pytest.mark.parametrize(("aspect", "tilt_deg"), [(0.8, 20), (0.7, -55), (0.6, 85)])
def test_measures_the_ellipse_of_an_eye_seen_from_the_side(aspect, tilt_deg):
    pupil = detect_eye(DrawnEye(px_per_mm=6, aspect=aspect, tilt_deg=tilt_deg, glints=()).image()).pupil
    assert pupil.axes_px == pytest.approx((24, 24 * aspect), abs=0.6)
    assert pupil.angle_deg == pytest.approx(tilt_deg, abs=3)


def test_a_large_picture_is_answered_in_its_own_pixels():
    drawn = DrawnEye()
    eye = detect_eye(cv2.resize(drawn.image(), None, fx=7, fy=7, interpolation=cv2.INTER_CUBIC))
    assert math.dist(eye.pupil.centre_px, np.multiply(drawn.pupil_px, 7) + 3) < 0.7
    assert math.dist(eye.glints_px[1], np.multiply(drawn.glints_px[0], 7) + 3) < 0.7


def test_a_lone_glint_comes_first():
    drawn = DrawnEye(glints=((0.8, 1.2),))
    first, second = detect_eye(drawn.image()).glints_px
    assert math.dist(first, drawn.glints_px[0]) < 0.1
    assert second is None


def test_confidence_falls_as_the_lid_comes_down():
    wide, drooping = (detect_eye(DrawnEye(lid=lid).image()).pupil.confidence for lid in (-4.5, -1.2))
    assert drooping < wide - 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_closed_eye_has_no_pupil(seed):
    assert detect_eye(DrawnEye(lid=4.9, seed=seed).image()) == Eye()


@pytest.mark.parametrize("level", [0, 90, 255])
@pytest.mark.parametrize("shape", [(0, 0), (1, 1), (13, 12), (12, 300), (5, 4000), (120, 160)])
def test_a_blank_picture_has_no_pupil(shape, level):
    assert detect_eye(np.full(shape, level, np.uint8)) == Eye()


def test_noise_has_no_pupil():
    random = np.random.default_rng(0)
    assert not any(detect_eye(random.normal(40, 8, (90, 120)).astype(np.uint8)).pupil for _ in range(20))


@given(arrays(np.uint8, st.tuples(st.integers(2, 12), st.integers(2, 12))), st.integers(2, 12))
def test_any_picture_gives_finite_numbers_or_nothing(blocks, zoom):
    eye = detect_eye(cv2.resize(blocks, None, fx=zoom, fy=zoom))
    points = [eye.pupil.centre_px, eye.pupil.axes_px] if eye.pupil else []
    assert np.isfinite(points + [glint for glint in eye.glints_px if glint]).all()


def test_drawing_marks_the_pupil_and_each_glint():
    image, zoom = DrawnEye().image(), 5
    eye = detect_eye(image)
    canvas = np.zeros((zoom * image.shape[0], zoom * image.shape[1], 3), np.uint8)
    draw_eye(canvas, Eye(), zoom)
    assert not canvas.any()
    draw_eye(canvas, eye, zoom)
    for (x, y), colour in zip((eye.pupil.centre_px, *eye.glints_px), (PUPIL_BGR, *GLINT_BGR), strict=True):
        assert tuple(canvas[round(zoom * y + 2), round(zoom * x + 2)]) == colour
