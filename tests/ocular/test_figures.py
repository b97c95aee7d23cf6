"""The figures in docs/design/pupils.md. Run with `-s` to print them."""

import csv
import math
from itertools import islice

import cv2
import numpy as np
import pytest

from gazeedge.captures.capture import open_capture
from gazeedge.captures.video import read_video
from gazeedge.vision.ocular.detector import detect_eye
from gazeedge.vision.ocular.follower import PupilTracker, expected_glint_gap_px

POINTS = ("pupil", "glint0", "glint1")
VIDEO_FRAMES = 900


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def detect(path):
    return detect_eye(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))


def test_dim_real_pupils(shared_data):
    folder, errors_px = shared_data / "pupils-itmo", []
    for row in read_rows(folder / "labels.csv"):
        pupil = detect(folder / row["file"]).pupil
        errors_px.append(math.dist(pupil.centre_px, (float(row["pupil_x"]), float(row["pupil_y"]))) if pupil else 999)
    share = np.mean(np.less(errors_px, 3))
    print(f"\n{share:.1%} of {len(errors_px)} within 3 px; median {np.median(errors_px):.2f} px")
    assert share >= 0.94


def test_real_eyes_with_two_glints(shared_data):
    folder = shared_data / "two-glints-itu"
    eyes = [detect(path) for path in folder.glob("*.png")]
    pupils, pairs = sum(bool(eye.pupil) for eye in eyes), sum(all(eye.glints_px) for eye in eyes)
    print(f"\nof {len(eyes)} eyes, {pupils} have a pupil and {pairs} both glints")
    assert pupils >= 57
    assert pairs >= 50
    assert detect(folder / "eye06-170.png").pupil is None  # closed


@pytest.mark.parametrize(("blur_px", "min_found", "max_shift_px"), [(1.0, 0.85, 0.2), (1.5, 0.65, 0.35)])
def test_real_eyes_out_of_focus(shared_data, blur_px, min_found, max_shift_px):
    """These have no labels, so each blurred picture is compared with the sharp one."""
    shifts_px = []
    for path in (shared_data / "two-glints-itu").glob("*.png"):
        sharp = detect(path)
        if sharp.pupil and all(sharp.glints_px):
            image = cv2.GaussianBlur(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), (0, 0), blur_px)
            points_px = np.array([sharp.pupil.centre_px, *sharp.glints_px])
            gap_px = tuple(1.08 * (points_px[2] - points_px[1]))
            found = PupilTracker().follow(image, 0.0, tuple(points_px[0] + 3), 4.0, gap_px)
            moved_px = [getattr(found, f"{point}_px") or (np.nan, np.nan) for point in POINTS] - points_px
            shifts_px.append(np.linalg.norm(moved_px[0] - moved_px[1:].mean(axis=0)))
    share = np.isfinite(shifts_px).mean()
    print(f"\nblurred by {blur_px} px: {share:.0%} of {len(shifts_px)} whole, moved by {np.nanmean(shifts_px):.2f} px")
    assert share > min_found
    assert np.nanmean(shifts_px) < max_shift_px


def follow_capture(folder):
    """Errors as (frame, eye, point, xy), NaN where nothing was found, and which frames are blinks."""
    capture, rows = open_capture(folder), read_rows(folder / "truth.csv")[:VIDEO_FRAMES]
    followers = {"right": PupilTracker(), "left": PupilTracker()}
    errors_px = np.full((len(rows), 2, 3, 2), np.nan)
    for errors, row, (t_s, frame) in zip(errors_px, rows, islice(capture.frames(), VIDEO_FRAMES), strict=True):
        eye_mm = tuple(float(row[f"eye_{axis}_mm"]) for axis in "xyz")
        px_per_mm = capture.rig.camera.focal_px / math.dist(eye_mm, capture.rig.camera.position_mm)
        gap_px = expected_glint_gap_px(capture.rig, eye_mm)
        for error, (side, follower) in zip(errors, followers.items(), strict=True):
            truth = np.array([[float(row[f"{side}_{point}_{axis}"]) for axis in "xy"] for point in POINTS])
            roughly_px = tuple(32 * np.round(truth[0] / 32))
            found = follower.follow(frame, t_s, roughly_px, px_per_mm, gap_px)
            error[:] = [getattr(found, f"{point}_px") or (np.nan, np.nan) for point in POINTS] - truth
    return errors_px, np.array([row["state"] == "blink" for row in rows])


@pytest.mark.parametrize(
    ("name", "max_error_px", "min_found"), [("video-pictures", 0.04, 0.995), ("video-desktop-glasses", 0.07, 0.96)]
)
def test_rendered_video(shared_data, name, max_error_px, min_found):
    errors_px, blinks = follow_capture(shared_data / "captures" / name)
    distances_px, open_px = np.linalg.norm(errors_px, axis=-1), errors_px[~blinks]
    vector_px = np.linalg.norm(open_px[:, :, 0] - open_px[:, :, 1:].mean(axis=2), axis=-1)
    whole = np.isfinite(vector_px)
    print(
        f"\n{name}: pupil {np.nanmean(distances_px[~blinks, :, 0]):.3f} px,",
        f"glint {np.nanmean(distances_px[~blinks, :, 1:]):.3f} px (worst {np.nanmax(distances_px[..., 1:]):.2f}),",
        f"pupil minus midpoint {np.nanmean(vector_px):.3f} px; pupils {np.isfinite(open_px[:, :, 0]).mean():.1%},",
        f"whole eyes {whole.mean():.1%}, frames with one {whole.any(axis=1).mean():.1%}",
    )
    assert np.nanmean(vector_px) < max_error_px
    assert whole.any(axis=1).mean() > min_found
    assert np.nanmax(distances_px[..., 1:]) < 1  # no wrong glint
    assert np.nanmax(distances_px[blinks, :, 0]) < 1  # no pupil invented in a blink


def test_irises_frames_and_shadows_are_seldom_taken_for_the_pupil(shared_data):
    """In these crops an iris spans a quarter to a third of the side. The authors' points are several pixels off."""
    folder, right, irises, elsewhere = shared_data / "pupils-mrl", 0, 0, 0
    for row in read_rows(folder / "labels.csv"):
        image = cv2.imread(str(folder / row["file"]), cv2.IMREAD_GRAYSCALE)
        if pupil := detect_eye(image).pupil:
            labelled_px = [float(row[f"pupil_{axis}"] or "nan") for axis in "xy"]
            is_near, is_large = (
                math.dist(pupil.centre_px, labelled_px) < len(image) / 10,
                pupil.axes_px[0] > len(image) / 5,
            )
            right, irises, elsewhere = (
                right + (is_near and not is_large),
                irises + (is_near and is_large),
                elsewhere + (not is_near),
            )
    print(f"\n{right} pupils, {irises} irises, and {elsewhere} away from the label or in a shut eye")
    assert right >= 60
    assert irises <= 4
    assert elsewhere <= 8


def test_a_followed_pupil_is_the_one_that_a_still_shows(shared_data):
    follower, ratios = PupilTracker(), []
    for t_s, frame in islice(read_video(shared_data / "video-itu" / "eye6.mp4"), 380, None):
        still = detect_eye(frame).pupil
        followed = follower.follow(frame, t_s, still.centre_px if still else (106.0, 80.0), 4.0, (10.0, 0.0))
        if still and followed.pupil_px:
            ratios.append(followed.pupil_diameter_px / still.axes_px[0])
    assert len(ratios) > 100
    assert max(ratios) < 1.15
