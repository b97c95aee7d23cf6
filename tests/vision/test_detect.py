import csv
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner

from gazeedge.cli import main
from tools import score_vision
from tools.harness.simulated import Simulated


@pytest.fixture(scope="module")
def picture():
    """A simulated face, and its exact features."""
    simulated = Simulated(1, rig="small", noise=0, blinks_per_min=0)
    return next(simulated.frames(1))[1], next(simulated.features(1))


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def detect(subject, *arguments):
    result = CliRunner().invoke(main, ["detect", subject, *arguments, "-o", "out.csv"])
    assert result.exit_code == 0, result.output
    with Path("out.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def point(row, name):
    return np.array([float(row[f"{name}_x"]), float(row[f"{name}_y"])])


def test_face_gives_each_eye_under_the_name_as_typed_and_draws_it(picture):
    frame, exact = picture
    cv2.imwrite("a, b.png", frame)
    cv2.imwrite("blank.png", np.zeros((1, 1), np.uint8))
    face, blank = detect("face", "./a, b.png", "blank.png", "--draw", "drawn")
    assert list(face) == ["file", "left_x", "left_y", "right_x", "right_y", "yaw_deg", "pitch_deg", "roll_deg"]
    assert face["file"] == "./a, b.png"
    assert point(face, "left") == pytest.approx(exact.left.centre_px, abs=8)
    assert point(face, "right") == pytest.approx(exact.right.centre_px, abs=8)
    assert set(blank.values()) == {"blank.png", ""}
    assert np.ptp(cv2.imread("drawn/0001-a, b.png"), axis=2).any()


def test_a_picture_turned_anticlockwise_rolls_the_head_the_other_way_for_the_viewer(picture):
    cv2.imwrite("level.png", picture[0])
    cv2.imwrite("turned.png", cv2.warpAffine(picture[0], cv2.getRotationMatrix2D((320, 240), 20, 1), (640, 480)))
    level, turned = detect("face", "level.png", "turned.png")
    assert float(turned["roll_deg"]) - float(level["roll_deg"]) == pytest.approx(-20, abs=2)


def test_a_small_face_in_a_large_picture_is_found(picture):
    frame, exact = picture
    cv2.imwrite("room.png", cv2.copyMakeBorder(frame, 300, 1400, 2200, 400, cv2.BORDER_CONSTANT, value=10))
    assert point(detect("face", "room.png")[0], "left") - (2200, 300) == pytest.approx(exact.left.centre_px, abs=8)


def test_pupil_gives_the_centre_in_an_eye_crop(picture):
    frame, exact = picture
    left, top = np.rint(exact.left.centre_px).astype(int) - (45, 30)
    cv2.imwrite("eye.png", frame[top : top + 60, left : left + 90])
    (row,) = detect("pupil", "eye.png", "--draw", "drawn")
    assert list(row)[:3] == ["file", "pupil_x", "pupil_y"]
    assert point(row, "pupil") + np.array([left, top]) == pytest.approx(exact.left.pupil_px, abs=1)
    assert Path("drawn/0001-eye.png").is_file()


@pytest.mark.parametrize(("bad", "output"), [("text.png", "out.csv"), ("gone.png", "out.csv"), ("a.png", "a.png")])
def test_bad_input_is_named_and_nothing_is_written(picture, bad, output):
    cv2.imwrite("a.png", picture[0])
    Path("text.png").write_text("not a picture")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = CliRunner().invoke(main, ["detect", "face", "a.png", bad, "-o", output])
    assert result.exit_code != 0
    assert bad in result.output
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_real_faces(shared_data):
    assert score_vision.score_eye_centres(shared_data / "faces-bioid")["within_a_tenth"] >= 0.98
    assert score_vision.score_faces_found(shared_data / "nir-faces-neepu")["found"] >= 9
