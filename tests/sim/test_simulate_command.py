import csv
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from gazeedge.captures.capture import open_capture
from gazeedge.cli import main


def simulate(*arguments):
    return CliRunner().invoke(main, ["simulate", *map(str, arguments)])


def test_features_clicks_and_pictures_read_back_as_a_capture(tmp_path):
    assert simulate(tmp_path / "new", "--seconds", 20, "--rate", 60, "--seed", 1).exit_code == 0
    capture = open_capture(tmp_path / "new")
    assert len(list(capture.features())) == 1200
    assert [t_s for t_s, _ in capture.stimuli()] == [0, 3, 6, 9, 12, 15, 18]
    assert list(capture.clicks())


def test_frames_read_back_as_a_capture(tmp_path):
    assert (
        simulate(tmp_path / "new", "--seconds", 0.2, "--frames", "--rig", "small", "--content", "film").exit_code == 0
    )
    assert [frame.shape for _, frame in open_capture(tmp_path / "new").frames()] == [(480, 640)] * 6


def test_the_saved_scenario_makes_the_same_capture_again(tmp_path):
    (tmp_path / "given.toml").write_text('content = "desktop"\nvisitor = [[2, inf]]\n[rig]\nroll_deg = 4\n')
    simulate(tmp_path / "first", "--seconds", 5, "--scenario", tmp_path / "given.toml", "--seed", 9)
    simulate(tmp_path / "again", "--seconds", 5, "--scenario", tmp_path / "first" / "scenario.toml")
    first, again = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in ("first", "again")
    )
    assert first == again
    assert b"roll_deg = 4" in first["rig.toml"]


def test_the_scorer_reads_the_truth(tmp_path, shared_data):
    simulate(tmp_path / "new", "--seconds", 5, "--content", "film")
    with (tmp_path / "new" / "truth.csv").open() as file:
        rows = [f"{row['t_s']},{float(row['x_px']) + 37},{row['y_px']},40\n" for row in csv.DictReader(file)]
    (tmp_path / "gaze.csv").write_text("t_s,x_px,y_px,radius95_px\n" + "".join(rows))
    command = [sys.executable, shared_data.parent / "score.py", tmp_path / "new", tmp_path / "gaze.csv"]
    score = json.loads(subprocess.check_output(command))
    assert score["error_deg"] == pytest.approx(1, abs=0.1)
    assert score["covered"] == 1


@pytest.mark.parametrize(
    ("arguments", "scenario", "cause"),
    [
        (["--rig", "pi"], "", "choose from"),
        (["--rig", "webcam"], "", "--frames"),
        (["--seconds", "nan"], "", "--seconds"),
        (["--seconds", 600000, "--rate", 1000], "", "10,000,000"),
        ([], "distance = 600", "unknown field `distance`"),
        ([], "distance_mm = 0.6", "distance_mm"),
        ([], "[rig]\nfocal_px = nan", "finite"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(tmp_path, arguments, scenario, cause):
    (tmp_path / "given.toml").write_text(scenario)
    result = simulate(tmp_path / "new", "--scenario", tmp_path / "given.toml", *arguments)
    assert result.exit_code == 1
    assert cause in result.output
    assert [path.name for path in tmp_path.iterdir()] == ["given.toml"]


def test_an_existing_folder_is_left_alone(tmp_path):
    (tmp_path / "rig.toml").write_text("mine")
    assert "already exists" in simulate(tmp_path).output
    assert (tmp_path / "rig.toml").read_text() == "mine"
