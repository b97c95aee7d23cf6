import json
import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from numpy.random import default_rng
from scipy.signal import lfilter

from gazeedge.analysis.cells import lines, numbers
from gazeedge.analysis.columns import join, take
from gazeedge.analysis.events import stream
from gazeedge.analysis.events.labels import Kind, label
from gazeedge.host.recording.reader import Recording
from gazeedge.records import Status
from tests.analysis.looks import LEFT, RIGHT, record_looks, visitor_at
from tests.recording.made import looking, read_table, record, run

PX_PER_DEG = 600 * math.tan(math.radians(1)) * 1920 / 531


def events_of(path, *options):
    run("events", path, "-o", path.with_suffix(".csv"), *options)
    return read_table(path.with_suffix(".csv"))


def scripted_deg(t_s):
    """Twenty jumps of 1.5° to 9° with 0.4 s between them, and then 3 s of pursuit at 8°/s."""
    x_deg = 8 * np.clip(t_s - 8.4, 0, 3)
    for index, size_deg in enumerate(np.tile([1.5, -3, 9, -5, -2.5], 4), 1):
        share = np.clip((t_s - 0.4 * index) / (0.021 + 0.0022 * abs(size_deg)), 0, 1)
        x_deg += size_deg * (1 - np.cos(np.pi * share)) / 2
    return np.column_stack([x_deg, np.zeros(len(t_s))])


@pytest.mark.parametrize("rate_hz", [30, 60, 120])
def test_scripted_movements_are_found_in_noise_at_any_rate(rate_hz):
    t_s = np.arange(0.003, 11.4, 1 / rate_hz)
    xy_deg = scripted_deg(t_s) + default_rng(rate_hz).normal(0, 0.15, (len(t_s), 2))
    xy_deg[round(1.0 * rate_hz)] += 4  # a false glint
    xy_deg[round(2.2 * rate_hz)] = np.nan
    kind, starts, _ = label(t_s, xy_deg, np.zeros(len(t_s), bool), np.isfinite(xy_deg[:, 0]), 1 / rate_hz)
    onsets_s = t_s[starts & (kind == Kind.SACCADE) & (t_s < 8.2)]
    assert onsets_s == pytest.approx(0.4 * np.arange(1, 21) + 0.015, abs=0.03)
    assert (kind[t_s < 8] != Kind.PURSUIT).all()
    assert (kind[t_s > 8.5] == Kind.PURSUIT).mean() > 0.95


def drifting(places_deg, durations_s, drift_deg, seed):
    """The kinds of fixations at 60 Hz, under white noise and noise that is correlated over a third of a second."""
    xy_deg, random = np.repeat(places_deg, np.rint(np.multiply(durations_s, 60)).astype(int), axis=0), default_rng(seed)
    xy_deg += random.normal(0, 0.18, xy_deg.shape)
    xy_deg += lfilter([0.3], [1, -0.954], random.normal(0, drift_deg, xy_deg.shape), axis=0)
    t_s = np.arange(len(xy_deg)) / 60
    return label(t_s, xy_deg, t_s < 0, t_s >= 0, 1 / 60).kind


@pytest.mark.parametrize("seed", range(5))
def test_drift_is_not_pursuit_while_a_picture_is_scanned_or_stared_at(seed):
    places_deg = default_rng(seed).uniform(-6, 6, (60, 2))
    assert (drifting(places_deg, [0.35] * 60, 0.5, seed) == Kind.PURSUIT).mean() < 0.05
    assert (drifting(places_deg[:41], [0.3] * 20 + [6] + [0.3] * 20, 0.4, seed) == Kind.PURSUIT).mean() < 0.05


def test_each_kind_has_its_measures_and_ends_at_the_next_frame(tmp_path):
    def gliding(t_s):
        return looking(t_s, 960 + (t_s - 2.7) * 5 * PX_PER_DEG, 540.0)

    script = [(1, (960.0, 540.0)), (1, (960.0, 540 - 4 * PX_PER_DEG)), (0.2, Status.NO_PUPIL), (1, gliding)]
    first, saccade, second, blink, pursuit = rows = events_of(record_looks(tmp_path / "a.sqlite", script))
    assert list(first)[:3] == ["kind", "start_s", "end_s"]
    assert [row["kind"] for row in rows] == ["fixation", "saccade", "fixation", "blink", "pursuit"]
    assert [row["end_s"] for row in rows] == [*(row["start_s"] for row in rows[1:]), "3.200000"]
    assert (first["x_px"], first["radius95_px"], first["pupil_mm"], first["participant"]) == (
        "960.00",
        "30.00",
        "4.15",
        "P1",
    )
    assert (float(saccade["amplitude_deg"]), saccade["direction_deg"]) == (pytest.approx(4, abs=0.02), "90")
    assert float(saccade["peak_speed_deg_s"]) == pytest.approx(240, abs=2)
    assert (saccade["end_y_px"], blink["start_s"], blink["x_px"]) == (second["y_px"], "2.000000", "")
    assert float(pursuit["speed_deg_s"]) == pytest.approx(5, abs=0.1)


def test_only_a_short_loss_of_the_pupils_between_looks_is_a_blink(tmp_path):
    losses = [(1 / 60, Status.NO_PUPIL), (0.2, Status.NO_GLINTS), (2, Status.NO_PUPIL), (0.3, Status.NO_FACE)]
    script = [(0.2, Status.NO_PUPIL), *(part for loss in losses for part in ((0.5, LEFT), loss))]
    script += [(0.5, Status.OFF_SCREEN), (0.15, Status.NO_PUPIL), (0.5, Status.OFF_SCREEN), (0.2, Status.NO_PUPIL)]
    rows = events_of(record_looks(tmp_path / "a.sqlite", script))
    assert [(row["kind"], round(float(row["duration_s"]), 2)) for row in rows] == [
        ("fixation", 1.02),
        *[("fixation", 0.5)] * 2,
        ("blink", 0.15),
    ]


@pytest.mark.parametrize(("step_px", "reading"), [((70, 0), "1"), ((-70, 0), "1"), ((70, 60), "0")])
def test_steps_along_a_line_are_reading_in_either_direction(tmp_path, step_px, reading):
    script = [(0.25, (960.0 + index * step_px[0], 100.0 + index * step_px[1])) for index in range(12)]
    rows = events_of(record_looks(tmp_path / "a.sqlite", script))
    assert [row["reading"] for row in rows if row["kind"] == "fixation"] == [reading] * 12


def test_visitors_are_left_out_unless_asked(tmp_path):
    path = record_looks(tmp_path / "a.sqlite", [(1, LEFT), (1, visitor_at(LEFT)), (1, visitor_at(RIGHT))])
    assert [(row["kind"], row["end_s"]) for row in events_of(path)] == [("fixation", "1.000000")]
    assert [row["visitor"] for row in events_of(path, "--visitors")] == ["0", "1", "1", "1"]


def test_blocks_lose_no_sample_and_a_part_gives_the_events_of_the_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "BLOCK_S", 8.0)
    monkeypatch.setattr(stream, "MARGIN_S", 2.0)
    frames = [*range(1900), *range(5000, 5400)]
    with Recording(record(tmp_path / "a.sqlite", frames)) as recording:
        samples, whole = map(join, zip(*stream.stretches(recording, 1 / 60), strict=True))
        _, part = map(join, zip(*stream.stretches(recording, 1 / 60, (), 17.0, 26.0), strict=True))
    assert samples["sequence"].tolist() == frames
    assert (whole["kind"] == Kind.FIXATION).sum() == len({frame // 20 for frame in frames})
    ours, theirs = (take(one, (one["end_s"] > 17) & (one["start_s"] < 26)) for one in (part, whole))
    np.testing.assert_equal(ours, theirs)


@given(st.lists(st.floats(-1e12, 1e12) | st.just(math.nan), max_size=9), st.sampled_from([0, 1, 2, 3, 6]))
@example([0.125, 2.675, -0.001, 9999.999, 99.995, 10_000.5, 1_800_000_000.0333333], 2)
def test_columns_are_written_as_python_writes_numbers(values, decimals):
    expected = "".join("n/a\n" if math.isnan(value) else f"{value:.{decimals}f}\n" for value in values)
    assert lines([numbers(np.array(values), decimals, "n/a")]).decode() == expected


def test_the_events_agree_with_a_human_coder(shared_data, tmp_path):
    capture = shared_data / "captures" / "events-1"
    run("replay", capture, "-o", tmp_path / "gaze.csv", "--record", tmp_path / "a.sqlite")
    events_of(tmp_path / "a.sqlite")
    scorer = [sys.executable, shared_data.parent / "score_events.py", capture, tmp_path / "a.csv"]
    scores = json.loads(subprocess.check_output(scorer))
    least = {"picture_fixation": 0.62, "fixation": 0.55, "saccade": 0.6, "pursuit": 0.45, "picture_count": 0.8}
    assert all(scores[name] >= least[name] for name in least) and scores["picture_count"] <= 1.2, scores
