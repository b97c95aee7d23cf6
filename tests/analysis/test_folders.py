import itertools
import sqlite3
import time
import tracemalloc
from contextlib import closing

import polars
import pyarrow.dataset
import pytest

from gazeedge.analysis import columns
from gazeedge.analysis.batch import progress
from gazeedge.analysis.events import stream
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import Marker, StudyTerms, TimeZone, Trial
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.removal.forgetting import forget_recordings
from tests.analysis.looks import HALVES, LEFT, RIGHT, record_looks, visitor_at
from tests.recording.made import UTC_S, read_table, record, run

COMMANDS = {
    "csv": ("export",),
    "parquet": ("export", "--format", "parquet"),
    "bids": ("export", "--format", "bids"),
    "new": ("recompute",),
    "events.csv": ("events",),
    "report.csv": ("report",),
}
every_command = pytest.mark.parametrize("name", COMMANDS)


@pytest.fixture
def study(tmp_path):
    for day, code in enumerate(["P1", "P1", "P2"]):
        (tmp_path / "study" / code).mkdir(parents=True, exist_ok=True)
        record(
            tmp_path / "study" / code / f"day{day}.sqlite", range(60), utc_s=UTC_S + day * 86400, study=StudyTerms(code)
        )
    return tmp_path / "study"


def contents(path):
    """Recordings and BIDS' description differ from run to run."""
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    return {
        file.relative_to(path): file.suffix == ".sqlite" or "dataset" in file.name or file.read_bytes()
        for file in files
        if file.is_file()
    }


@every_command
def test_a_stopped_run_goes_on_and_gives_the_same_private_files(study, tmp_path, monkeypatch, name):
    def stop_in_the_second(frames):
        done.append(frames)
        if sum(done) > 60:
            raise KeyboardInterrupt

    run(*COMMANDS[name], study, "-o", tmp_path / f"whole-{name}")
    output, done = tmp_path / name, []
    with monkeypatch.context() as patch:
        patch.setattr(progress, "advance", stop_in_the_second)
        run(*COMMANDS[name], study, "-o", output, status=1)
    assert (output / "_unfinished").exists() if output.is_dir() else not output.exists()
    assert "1 of 3 recordings were done" in run(*COMMANDS[name], study, "-o", output)
    assert contents(output) == contents(tmp_path / f"whole-{name}")
    assert not list(tmp_path.glob(".*partial*"))
    assert {path.stat().st_mode & 0o077 for path in (output, *output.rglob("*"))} == {0}
    noted = ParticipantIndex("P2").noted("recording" if name == "new" else "export")
    assert str(output / "P2" / "day2.sqlite" if name == "new" else output) in noted


@every_command
def test_bad_files_are_named_and_passed_over(study, tmp_path, name):
    (study / "notes.sqlite").write_text("not a database at all")
    with closing(sqlite3.connect(study / "P1" / "day1.sqlite")) as connection, connection:
        connection.execute("UPDATE packed_samples SET eye_z_mm_e3 = 'x', faces = 'x' WHERE sequence = 30")
    said = run(*COMMANDS[name], study, "-o", tmp_path / name)
    assert "notes.sqlite: not a gazeedge recording" in said and "day1.sqlite: the recording is damaged" in said
    assert said.endswith("is written, without the 2 recordings named above.\n")
    made = str(contents(tmp_path / name))
    assert "P1" in made and "P2" in made and "day1" not in made and "ses-02" not in made


def test_several_processes_give_what_one_does(study, tmp_path):
    for jobs in (1, 2):
        run("events", study, "-o", tmp_path / f"{jobs}.csv", "--jobs", jobs)
    assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()
    assert len({row["recording"] for row in read_table(tmp_path / "2.csv")}) == 3


@pytest.mark.parametrize("name", ["parquet", "bids"])
def test_a_job_for_each_participant_fills_one_folder(study, tmp_path, name):
    run(*COMMANDS[name], study, "-o", tmp_path / "whole")
    for code in ("P2", "p1"):
        run(*COMMANDS[name], study, "-o", tmp_path / "shared", "--participant", code)
    assert contents(tmp_path / "shared") == contents(tmp_path / "whole")
    assert "there are P1, P2" in run("events", study, "-o", tmp_path / "e.csv", "--participant", "P3", status=1)


def test_a_repeat_does_what_is_new_changed_or_missing_and_replaces_nothing_else(study, tmp_path):
    output = tmp_path / "out"
    run("export", study, "-o", output)
    untouched = (output / "P1" / "day0.csv").stat().st_mtime_ns
    (output / "P2" / "day2.csv").unlink()
    with closing(sqlite3.connect(study / "P1" / "day1.sqlite")) as connection, connection:
        connection.execute("DELETE FROM packed_samples WHERE sequence >= 10")
    record(study / "P2" / "day3.sqlite", range(5), utc_s=UTC_S + 3 * 86400, study=StudyTerms("P2"))
    run("export", study, "-o", output)
    assert [len(read_table(path)) for path in sorted(output.rglob("*.csv"))] == [60, 10, 60, 5]
    assert (output / "P1" / "day0.csv").stat().st_mtime_ns == untouched
    assert "other options" in run("export", study, "-o", output, "--resample", 50, status=1)

    (output / "P2" / "day4.csv").write_text("my own")
    record(study / "P2" / "day4.sqlite", range(5), utc_s=UTC_S + 4 * 86400, study=StudyTerms("P2"))
    assert "would be lost" in run("export", study, "-o", output, status=1)
    assert (output / "P2" / "day4.csv").read_text() == "my own"


def participant_rows(folder):
    return dict(polars.read_parquet(folder).group_by("participant").len().rows())


def test_a_recording_that_was_renamed_or_replaced_counts_once(study, tmp_path):
    command = (*COMMANDS["parquet"], study, "-o", tmp_path / "out")
    run(*command)
    (study / "P1").rename(study / "first")
    (study / "P2" / "day2.sqlite").unlink()
    record(study / "P2" / "day2.sqlite", range(10), utc_s=UTC_S + 9 * 86400, study=StudyTerms("P2"))
    run(*command)
    assert participant_rows(tmp_path / "out") == {"P1": 120, "P2": 10}


@pytest.mark.parametrize("fate", ["erased", "withheld", "damaged"])
def test_what_came_of_a_recording_that_is_out_of_use_is_named_and_fails_the_run(study, tmp_path, fate):
    command, path = ("export", study, "-o", tmp_path / "out"), study / "P2" / "day2.sqlite"
    run(*command)
    if fate == "damaged":
        with closing(sqlite3.connect(path)) as connection, connection:
            connection.execute("UPDATE packed_samples SET faces = 'x' WHERE sequence = 30")
    else:
        path.unlink()
    if fate == "withheld":
        record(path, range(60), utc_s=UTC_S + 2 * 86400, study=StudyTerms("P2", purpose_withheld=True))
    run(*command, "--participant", "P1")
    left = tmp_path / "out" / "P2" / "day2.csv"
    assert str(left) in run(*command, status=1)
    left.unlink()
    run(*command)


def test_forgetting_names_what_a_stopped_run_has_left(study, tmp_path, monkeypatch):
    def stop_in_the_second(frames):
        if next(calls):
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "advance", stop_in_the_second)
    for name in ("csv", "events.csv"):
        calls = itertools.count()
        run(*COMMANDS[name], study, "-o", tmp_path / name, status=1)
    named = "\n".join(forget_recordings(time.time() - 900, time.time()).out_of_reach) + "\n"
    assert f"{tmp_path / 'csv'}\n" in named and ".events.csv.partial-parts" in named


def test_bids_sessions_are_never_renumbered_in_place(study, tmp_path):
    run(*COMMANDS["bids"], study, "-o", tmp_path / "out")
    (study / "P1" / "day0.sqlite").unlink()
    assert "give a new folder" in run(*COMMANDS["bids"], study, "-o", tmp_path / "out", status=1)


def test_parquet_is_read_as_it_is_by_participant_and_local_day(tmp_path):
    events = [
        (schema.TIME_ZONES, TimeZone(0.0, -8 * 3600)),
        (schema.TRIALS, Trial(7, 0.5, 1.0, "é.png", {"side": "left"})),
        (schema.MARKERS, Marker(0.75, "=go")),
    ]
    script = [(1, LEFT), (0.5, RIGHT), (0.5, visitor_at(RIGHT))]
    path = record_looks(tmp_path / "a.sqlite", script, events=events, utc_s=UTC_S - 1)  # a second before midnight there
    run("export", path, "--format", "parquet", "-o", tmp_path / "out")
    gaze = polars.read_parquet(tmp_path / "out").sort("t_s")
    assert [
        (code, str(day), count) for code, day, count in gaze.group_by("participant", "day").len().sort("day").rows()
    ] == [
        ("P1", "2027-01-14", 60),
        ("P1", "2027-01-15", 60),
    ]
    assert gaze["x_px"].to_list() == [400.0] * 60 + [1500.0] * 30 + [None] * 30
    assert gaze["visitor"].sum() == 30 and gaze["utc"][60].timestamp() == UTC_S
    assert gaze.select("trial", "stimulus", "status").rows()[29:31] == [
        (None, None, "tracking"),
        (7, "é.png", "tracking"),
    ]
    rows = pyarrow.dataset.dataset(tmp_path / "out.events", partitioning="hive").to_table().to_pylist()
    assert [(row["kind"], row["text"], row["trial"], row["conditions"]) for row in rows] == [
        ("trial", "é.png", 7, '{"side":"left"}'),
        ("marker", "=go", 7, None),
    ]
    assert not list(tmp_path.glob(".*"))


@pytest.fixture(scope="module")
def lengths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lengths")
    (folder / "aois.csv").write_text(HALVES)
    return [record(folder / f"{frames}.sqlite", range(frames)) for frames in (1000, 10_000)]


@pytest.mark.parametrize("command", ["export", "export --format bids", "report", "events", "aoi --aois aois.csv"])
def test_memory_is_flat_at_ten_times_the_length(lengths, tmp_path, monkeypatch, command):
    monkeypatch.chdir(lengths[0].parent)
    monkeypatch.setattr(columns, "PAGE_ROWS", 256)
    monkeypatch.setattr(stream, "BLOCK_S", 8.0)
    monkeypatch.setattr(stream, "MARGIN_S", 2.0)
    peaks = []
    for index, path in enumerate([lengths[0], *lengths]):  # the first run loads the code
        if index:
            tracemalloc.start()
        run(*command.split(), path, "-o", tmp_path / f"out{index}")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 500_000  # holding even a dozen columns of the extra samples would take 860 kB
