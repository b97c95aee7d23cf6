import math
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from gazeedge.analysis.timeline import Timeline
from gazeedge.captures import gazefile
from gazeedge.errors import UserError
from gazeedge.host.recording import schema
from gazeedge.host.recording.database import DiskFull
from gazeedge.host.recording.entries import Anchor, Gap, GapReason, LearningChange, Marker, StudyTerms, ValidationPoint
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.writer import CannotResume, RecordingWriter, whole_recording
from gazeedge.records import Click, ClickCheck, EyeFeatures, Features, GazeSource, Saliency, Sample, Status, Target
from tests.recording.made import HEADER, UTC_S, add_frames, looking, record, scanning, start, with_second_face


@pytest.fixture
def path(tmp_path):
    return tmp_path / "day #1 50%?.sqlite" if os.name == "posix" else tmp_path / "day #1 50%.sqlite"


def stored(path):
    with Recording(path) as recording:
        return list(recording.samples())


def events(path, table):
    with Recording(path) as recording:
        return list(recording.events(table))


def test_every_kind_of_sample_comes_back(path):
    samples = [
        with_second_face(looking(0.0, visitor=True, frozen=True, left=None)),
        Sample(Features(0.0, EyeFeatures(centre_px=(0.0, 0.0)), faces=0), Status.NO_PUPIL),
        *(looking(0.0, status=status) for status in Status),
        *(looking(0.0, source=source) for source in GazeSource),
    ]
    record(path, range(len(samples)), samples.__getitem__)
    assert [entry.sample for entry in stored(path)] == samples


def test_gaze_and_time_are_exact_and_the_rest_is_within_a_thousandth(path):
    record(path, [0], lambda _: looking(math.e, math.pi, -math.tau))
    sample = stored(path)[0].sample
    assert (sample.t_s, sample.gaze.x_px, sample.gaze.y_px) == (math.e, math.pi, -math.tau)
    assert sample.raw_px == (3.142, -6.283)


@pytest.mark.parametrize("value", [1.2349, 1.2351, -1.2349, -1.2351, 0.125, 1.235, -0.0002, 0.0])
def test_storing_does_not_change_a_gaze_files_digits(path, value):
    record(path, [0], lambda _: looking(0.0, value))
    assert gazefile.cells(stored(path)[0].sample, 0.0) == gazefile.cells(looking(0.0, value), 0.0)


@pytest.mark.parametrize("value", [math.nan, math.inf, 1e300])
def test_an_absurd_measurement_costs_only_itself(path, value):
    record(path, [0], lambda _: looking(0.0, raw_px=(value, 1.0)))
    assert stored(path)[0].sample == looking(0.0, raw_px=None)


def test_events_come_back_on_the_recordings_clock(path):
    def made(t_s):
        return {
            schema.CLICKS: Click(t_s, 1.0, 2.0),
            schema.CLICK_CHECKS: ClickCheck(Click(t_s, 1.0, 2.0), None, visitor=True),
            schema.TARGETS: Target(t_s, t_s + 1, 3.0, 4.0),
            schema.SALIENCY: Saliency(t_s, "picture", 2, 3, b"abcdef", changed=False),
            schema.MARKERS: Marker(t_s, "'; DROP TABLE markers; -- \0 é"),
            schema.GAPS: Gap(t_s, t_s + 1, GapReason.PAUSED),
            schema.LEARNING_CHANGES: LearningChange(t_s, "reset"),
            schema.VALIDATIONS: ValidationPoint(t_s, t_s + 1, 3.0, 4.0, "left", 0.5, None, 0.2, 5.0),
            schema.LEARNER_STATES: (t_s, b"\0state"),
        }

    with RecordingWriter.create(path, HEADER, Anchor(5000.0, UTC_S)) as writer:
        for table, event in made(5002.0).items():
            writer.add(table, event)
    assert {table: events(path, table)[0] for table in made(2.0)} == made(2.0)


def test_markers_of_one_instant_keep_their_order(path):
    texts = [f'{1500 - index} & "quoted"' for index in range(1500)]
    with start(path) as writer:
        for text in texts:
            writer.add_marker(Marker(1.0, text))
        writer.add_marker(Marker(2.0, "half a pair \ud800"))
    assert [marker.text for marker in events(path, schema.MARKERS)] == [*texts, "half a pair ?"]


@settings(max_examples=15)
@given(st.lists(st.integers(0, 40), min_size=1))
def test_late_and_repeated_samples_are_kept_once_and_in_order(tmp_path_factory, frames):
    path = record(tmp_path_factory.mktemp("late") / "a.sqlite", frames)
    assert [entry.sequence for entry in stored(path)] == sorted(set(frames))


def test_times_rise_across_boots_and_clock_corrections(path):
    with start(path) as writer:
        for t_s, boot, sequence in [(9.0, "second", 0), (1.0, "first", 7), (0.999, "first", 8)]:
            writer.add_sample(t_s, boot, sequence, looking(0.0))
    entries = stored(path)
    assert [(entry.boot, entry.sequence) for entry in entries] == [("first", 7), ("first", 8), ("second", 0)]
    assert entries[0].t_s < entries[1].t_s < 1.001


def test_a_captures_time_is_restored_for_samples_and_events(path):
    with start(path, capture_time=True) as writer:
        writer.add_sample(3.5, "boot", 0, looking(0.25))
        writer.add_marker(Marker(4.5, "a second later"))
    assert stored(path)[0].t_s == 0.25
    assert events(path, schema.MARKERS)[0].t_s == 1.25


def test_a_sample_takes_under_250_bytes(path):
    assert record(path, range(6000)).stat().st_size < 6000 * 250 + 100_000


def test_plain_sql_reads_samples_in_their_units(path):
    with closing(sqlite3.connect(record(path))) as connection:
        query = "SELECT status, source, right_pupil_x_px, left_pupil_mm, pitch_deg, eye_z_mm FROM samples"
        assert connection.execute(query).fetchone() == ("tracking", "kappa", 512.123, 4.2, -4.0, 600.0)


def test_an_existing_file_is_never_replaced(path):
    before = record(path).read_bytes()
    with pytest.raises(UserError, match="already exists"):
        start(path)
    with pytest.raises(UserError, match="already exists"), whole_recording(path, HEADER, UTC_S):
        pass
    assert path.read_bytes() == before


def test_a_whole_recording_is_absent_after_a_failure(path):
    with pytest.raises(KeyboardInterrupt), whole_recording(path, HEADER, UTC_S) as writer:
        add_frames(writer, range(10))
        raise KeyboardInterrupt
    assert not list(path.parent.iterdir())


def test_a_closed_recording_is_one_private_file_that_reading_leaves_alone(path):
    before = record(path).read_bytes()
    assert len(stored(path)) == 120
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before
    assert os.name != "posix" or path.stat().st_mode & 0o077 == 0


def test_reading_while_writing_gives_the_samples_there_were(path):
    with start(path) as writer:
        add_frames(writer, range(1000))
        writer.flush()
        with Recording(path) as recording:
            samples = recording.samples()
            next(samples)
            add_frames(writer, range(1000, 1100))
            writer.flush()
            assert len(list(samples)) == 999
    assert len(stored(path)) == 1100


_WRITE_FOR_EVER = """
import itertools, pathlib, sys
from tests.recording.made import add_frames, start
writer = start(pathlib.Path(sys.argv[1]))
for first in itertools.count(0, 30):
    add_frames(writer, range(first, first + 30))
    writer.flush()
    print(first + 30, flush=True)
"""


def test_a_kill_in_the_middle_of_opening_it_leaves_a_recording_readable(path):
    with start(path) as writer:
        add_frames(writer, range(3))
    script = (  # a write too large for the cache, before the change to WAL mode
        "import os, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('PRAGMA cache_size = 1');"
        "db.execute(\"INSERT INTO about VALUES ('half', zeroblob(500000))\"); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.with_name(f"{path.name}-journal").exists()
    with Recording(path) as recording:
        assert recording.sample_count == 3


def test_a_kill_loses_nothing_that_was_flushed_and_the_next_start_goes_on(path):
    command = [sys.executable, "-c", _WRITE_FOR_EVER, str(path)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as process:
        while int(process.stdout.readline()) < 600:
            pass
        process.kill()
    before = path.read_bytes()
    count = len(stored(path))
    assert count >= 600
    assert path.read_bytes() == before

    with RecordingWriter.resume(path, HEADER, Anchor(3.0, UTC_S + 9000)) as writer:  # the host's clock restarted
        writer.add_sample(3.0, "next", 0, scanning(0))
    with Recording(path) as recording:
        assert [(boot.id, boot.last_sequence) for boot in recording.boots] == [("boot", count - 1), ("next", 0)]
        assert list(Timeline(recording).gaps()) == [Gap(pytest.approx(count / 60), 9000.0, GapReason.COMPANION_STOPPED)]
        assert recording.utc_s(9001.0) == UTC_S + 9001


def test_resuming_after_the_date_was_set_back_keeps_time_rising(path):
    with RecordingWriter.resume(record(path), HEADER, Anchor(50.0, UTC_S - 3600)) as writer:
        writer.add_sample(51.0, "boot", 500, scanning(0))
    last = stored(path)[-1]
    assert last.t_s == pytest.approx(119 / 60 + 1)
    with Recording(path) as recording:
        assert (recording.utc_s(1.0), recording.utc_s(last.t_s)) == (UTC_S + 1, UTC_S - 3599)


def test_another_participant_cannot_be_appended(path):
    record(path, study=StudyTerms("P1"))
    with pytest.raises(CannotResume):
        RecordingWriter.resume(path, replace(HEADER, study=StudyTerms("P2")), Anchor(0.0, UTC_S))


def test_a_full_disk_is_reported_and_becomes_a_gap(path):
    with start(path) as writer:
        add_frames(writer, range(60))
        writer.flush()
        writer._connection.execute("PRAGMA max_page_count = 1")  # SQLite's own way to fill the disk
        writer.add_marker(Marker(1.5, "kept"))
        for first in (60, 120):
            add_frames(writer, range(first, first + 60))
            with pytest.raises(DiskFull, match="disk is full"):
                writer.flush()
        assert len(stored(path)) == 60
        writer._connection.execute("PRAGMA max_page_count = 1000000")
        add_frames(writer, range(180, 240))
    with Recording(path) as recording:
        assert recording.sample_count == 120
        assert list(Timeline(recording).gaps()) == [Gap(pytest.approx(1.0), 3.0, GapReason.DISK_FULL)]
    assert events(path, schema.MARKERS) == [Marker(1.5, "kept")]
