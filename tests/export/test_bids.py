import gzip
import json
import os
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pymovements
import pytest
from msgspec.structs import replace

from gazeedge.host.recording.entries import Gap, GapReason, Marker, StudyTerms, ValidationPoint
from gazeedge.records import Click, Features, Sample, Status
from tests.recording.made import UTC_S, add_frames, read_table, record, run, scanning, start, with_second_face

DAY_ONE = "sub-P01/ses-01/beh/sub-P01_ses-01_task-freeviewing_"
DAY_TWO = "sub-P01/ses-02/beh/sub-P01_ses-02_task-freeviewing_"
MARKERS = ['tab\there "quoted"\nand é', "=1+1", '"']


def eventful(frame):
    if 100 <= frame < 120:
        return Sample(Features(0.0), Status.NO_PUPIL)
    return with_second_face(scanning(frame)) if frame < 20 else scanning(frame)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    study = tmp_path_factory.mktemp("study")
    with start(study / "z.sqlite", study=StudyTerms("P-01")) as writer:
        add_frames(writer, [*range(300), *range(360, 600)], eventful)
        writer.add_gap(Gap(5.0, 6.0, GapReason.LINK_LOST))
        writer.add_click(Click(2.5, 10.0, 20.0))
        writer.add_validation(ValidationPoint(1.0, 2.0, 5.0, 5.0, "both", 0.6, 0.1, 0.1, 0.0))
        for text in MARKERS:
            writer.add_marker(Marker(1.0, text))
    with start(study / "a.sqlite", UTC_S + 86400, study=StudyTerms("P-01")) as writer:
        add_frames(writer, [*range(60, 120), *range(216_000, 216_060)])
        writer.add_gap(Gap(2.0, 3600.0, GapReason.OFF_HOURS))
        writer.add_marker(Marker(3600.5, "after lunch"))
    record(study / "other.sqlite", range(30), lambda _: Sample(Features(0.0), Status.NO_FACE), simulated=True)
    record(study / "empty.sqlite", [], study=StudyTerms("P-03"))
    output = tmp_path_factory.mktemp("bids")
    run("export", study, "--format", "bids", "-o", output)
    return output


def sidecar(path):
    return json.loads(path.read_text(encoding="utf-8"))


def columns(dataset, stem):
    names = sidecar(dataset / f"{stem}.json")["Columns"]
    rows = [
        line.split("\t") for line in gzip.decompress((dataset / f"{stem}.tsv.gz").read_bytes()).decode().splitlines()
    ]
    return dict(zip(names, zip(*rows, strict=True), strict=True))


def test_the_validator_passes_it(dataset, tmp_path):
    validator = Path(sysconfig.get_path("scripts"), "bids-validator-deno")
    environment = os.environ | {"DENO_DIR": str(tmp_path), "DENO_NO_UPDATE_CHECK": "1"}
    command = [validator, dataset, "--ignoreWarnings", "--max-rows", "-1"]
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_run_has_the_screen_units_and_rising_times_that_the_validator_overlooks(dataset):
    physio = sorted(dataset.rglob("*_physio.json"))
    assert len(physio) == 4 * 3
    for path in physio:
        described = sidecar(path)
        assert described["Columns"][:3] == ["timestamp", "x_coordinate", "y_coordinate"]
        assert [described[name]["Units"] for name in described["Columns"][:3]] == ["ms", "pixel", "pixel"]
        steps_ms = np.diff(np.array(columns(path.parent, path.stem)["timestamp"], float))
        assert steps_ms == pytest.approx(1000 / described["SamplingFrequency"], abs=0.01)
        events = path.with_name(path.name.split("recording-")[0] + "events.json")
        assert events.with_suffix(".tsv").exists()
        assert sidecar(events)["StimulusPresentation"] == {
            "ScreenDistance": 0.6,
            "ScreenSize": [0.531, 0.299],
            "ScreenResolution": [1920, 1080],
            "ScreenOrigin": ["top", "left"],
        }


def test_each_eye_has_its_own_gaze_with_flags_and_holes(dataset):
    for label, recorded, x_px in [(1, "cyclopean", "200.00"), (2, "right", "202.00"), (3, "left", "198.00")]:
        stem = f"{DAY_ONE}recording-eye{label}_physio"
        table = columns(dataset, stem)
        assert (sidecar(dataset / f"{stem}.json")["RecordedEye"], table["x_coordinate"][0]) == (recorded, x_px)
        assert [n for n, cell in enumerate(table["x_coordinate"]) if cell == "n/a"] == [
            *range(100, 120),
            *range(300, 360),
        ]
        assert table["second_face"].count("1") == 20
    assert sidecar(dataset / f"{DAY_ONE}recording-eye1_physio.json")["AverageCalibrationError"] == 0.6


def test_eye_movements_are_physio_events(dataset):
    table = columns(dataset, f"{DAY_ONE}recording-eye1_physioevents")
    kinds = table["trial_type"]
    assert (kinds.count("fixation"), kinds.count("saccade"), kinds.count("blink")) == (26, 23, 1)
    assert (kinds[:3], table["onset"][1], table["x_coordinate"][2]) == (
        ("fixation", "saccade", "fixation"),
        "316.667",
        "570.00",
    )
    assert table["second_face"][:3] == ("1", "1", "0")


def test_events_hold_markers_as_text_clicks_and_gaps(dataset):
    rows = read_table(dataset / f"{DAY_ONE}events.tsv", "\t")
    assert [row["trial_type"] for row in rows] == ["marker"] * 3 + ["click", "gap"]
    assert [row["text"] for row in rows] == [r'tab\there "quoted"\nand é', "'=1+1", '"', "second_face", "link_lost"]


def test_a_long_gap_starts_a_run_whose_events_count_from_its_own_start(dataset):
    (gap,), (marker,) = (read_table(dataset / f"{DAY_TWO}run-0{run}_events.tsv", "\t") for run in (1, 2))
    assert (gap["onset"], gap["duration"], gap["text"]) == ("1.000000", "3598.000000", "off_hours")
    assert marker["onset"] == "0.500000"


def test_pymovements_finds_fixations_in_a_resampled_export(tmp_path):
    run(
        "export",
        record(tmp_path / "a.sqlite", range(1, 600)),
        "--format",
        "bids",
        "-o",
        tmp_path / "b",
        "--resample",
        50,
    )
    (path,) = tmp_path.rglob("*eye1_physio.tsv.gz")
    described = sidecar(path.with_name(path.name.replace(".tsv.gz", ".json")))
    assert described["StartTime"] == pytest.approx(0.02 - 1 / 60, abs=1e-6)
    gaze = pymovements.gaze.from_csv(
        path,
        pymovements.Experiment(1920, 1080, 53.1, 29.9, 60, "upper left", described["SamplingFrequency"]),
        time_column="timestamp",
        time_unit="ms",
        pixel_columns=["x_coordinate", "y_coordinate"],
        read_csv_kwargs={
            "separator": "\t",
            "has_header": False,
            "new_columns": described["Columns"],
            "null_values": "n/a",
        },
    )
    gaze.pix2deg()
    gaze.detect("idt")
    assert len(gaze.events.frame) == 30


@pytest.mark.parametrize(
    ("codes", "days_apart", "message"),
    [(["P-1", "p1"], 1, "both be BIDS subject"), (["P1", "../"], 1, "no letter"), (["P1", "P1"], 0, "versions of one")],
)
def test_recordings_that_would_be_confused_are_refused(tmp_path, codes, days_apart, message):
    for index, code in enumerate(codes):
        record(tmp_path / f"{index}.sqlite", utc_s=UTC_S + index * days_apart * 86400, study=StudyTerms(code))
    assert message in run("export", tmp_path, "--format", "bids", "-o", tmp_path / "out", status=1)
    assert not list(tmp_path.glob("*out*"))


def test_a_folder_in_use_and_a_bad_task_name_are_refused(tmp_path):
    arguments = ("export", record(tmp_path / "a.sqlite"), "--format", "bids", "-o")
    assert "new or empty folder" in run(*arguments, tmp_path, status=1)
    assert "letters" in run(*arguments, tmp_path / "out", "--task", "free_viewing", status=1)


@pytest.mark.parametrize("asked", [False, True])
def test_real_dates_and_a_visitors_gaze_and_clicks_are_published_only_if_asked(tmp_path, asked):
    for day in (0, 3):
        with start(tmp_path / f"{day}.sqlite", UTC_S + day * 86400, study=StudyTerms("P01")) as writer:
            add_frames(writer, range(120), lambda frame: replace(scanning(frame), visitor=frame >= 60))
            writer.add_click(Click(0.2, 1.0, 1.0))
            writer.add_click(Click(1.5, 2.0, 2.0))
    dataset = tmp_path / "out"
    run("export", tmp_path, "--format", "bids", "-o", dataset, *["--visitors", "--real-dates"] * asked)
    days = ["2027-01-15", "2027-01-18"] if asked else ["1920-01-01", "1920-01-04"]
    sessions = read_table(dataset / "sub-P01" / "sub-P01_sessions.tsv", "\t")
    assert [row["acq_time"] for row in sessions] == [f"{day}T08:00:00.000000Z" for day in days]
    for eye in (1, 2, 3):
        table = columns(dataset, f"{DAY_ONE}recording-eye{eye}_physio")
        told = {name for name, cells in table.items() if set(cells[60:]) != {"n/a"}}
        assert "x_coordinate" in told if asked else told <= {"timestamp", "visitor", "second_face", "frozen"}
    assert ("1" in columns(dataset, f"{DAY_ONE}recording-eye1_physioevents")["visitor"]) == asked
    assert len(read_table(dataset / f"{DAY_ONE}events.tsv", "\t")) == 1 + asked


def test_replays_with_no_code_are_not_taken_for_one_person(tmp_path):
    for index in range(2):
        record(tmp_path / f"{index}.sqlite", utc_s=UTC_S + index, capture_time=True)
    assert "sub-02: 1.sqlite" in run("export", tmp_path, "--format", "bids", "-o", tmp_path / "out")
    assert [path.name for path in sorted((tmp_path / "out").glob("sub-*"))] == ["sub-01", "sub-02"]


def test_a_click_that_may_be_someone_elses_says_so(tmp_path):
    def sample(frame):
        one = scanning(frame)
        return replace(one, visitor=frame >= 180, features=replace(one.features, faces=1 + (60 <= frame < 70)))

    with start(tmp_path / "lap.sqlite", UTC_S, study=StudyTerms("P01")) as writer:
        add_frames(writer, range(240), sample)
        for t_s in (0.2, 2.0, 3.5):
            writer.add_click(Click(t_s, 1.0, 1.0))
    run("export", writer.path, "--format", "csv", "-o", tmp_path / "lap.csv")
    clicks = [row["text"] for row in read_table(tmp_path / "lap.events.csv", ",") if row["kind"] == "click"]
    assert clicks == ["", "second_face", "visitor"]
