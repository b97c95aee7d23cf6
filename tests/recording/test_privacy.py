import random
import sqlite3
import struct
from contextlib import closing

import pytest

from gazeedge.analysis.timeline import Timeline
from gazeedge.errors import UserError
from gazeedge.host.recording import database, schema
from gazeedge.host.recording.entries import Gap, GapReason, Marker, Programs, StudyTerms, Trial, Window
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.redact import forget, record_debriefing
from gazeedge.records import Click, Pointer, Target
from tests.recording.made import add_frames, looking, record, run, start

SECRET_PX = 1234.56789
INCOMPRESSIBLE = random.Random(1).randbytes(20_000)
SECRETS = (struct.pack(">d", SECRET_PX), b"a private matter", INCOMPRESSIBLE[5000:5016])
PRIVATE_FRAMES = range(600, 1200)


def secrets_in(folder):
    return {secret for file in folder.iterdir() for secret in SECRETS if secret in file.read_bytes()}


def add_private_minute(writer):
    frames = list(range(1800))
    random.Random(1).shuffle(frames)  # so that pages split, and leave copies of their rows behind
    for first in range(0, 1800, 100):
        add_frames(
            writer, frames[first : first + 100], lambda f: looking(0.0, SECRET_PX if f in PRIVATE_FRAMES else 1.0)
        )
        writer.flush()
    writer.add_marker(Marker(12.0, SECRETS[1].decode()))
    writer.add_marker(Marker(25.0, "public"))
    writer.add_click(Click(13.0, SECRET_PX, 0.0))
    writer.add_target(Target(9.0, 11.0, SECRET_PX, 0.0))
    writer.add_pointer(Pointer(13.0, SECRET_PX, 0.0))
    writer.add_trial(Trial(2, 12.0, None, SECRETS[1].decode(), {"topic": SECRETS[1].decode()}))
    writer.add_programs(Programs(12.0, (Window(SECRETS[1].decode(), 0, 0, 9, 9),)))
    writer.add_learner_state(15.0, INCOMPRESSIBLE)
    writer.flush()


@pytest.mark.parametrize("by", ["the writer", "another connection"])
def test_forgetting_leaves_no_byte_even_if_the_span_arrives_again(tmp_path, by):
    with start(tmp_path / "a.sqlite") as writer:
        add_private_minute(writer)
        assert secrets_in(tmp_path) == set(SECRETS)
        removed = writer.forget(10, 19.99) if by == "the writer" else forget(writer.path, [(10, 19.99)])
        assert removed == len(PRIVATE_FRAMES)
        assert not secrets_in(tmp_path)
        add_private_minute(writer)
        assert not secrets_in(tmp_path)
    with Recording(writer.path) as recording:
        assert recording.sample_count == 1200
        assert list(recording.events(schema.MARKERS)) == [Marker(25.0, "public")] * 2
        assert list(Timeline(recording).gaps()) == [Gap(pytest.approx(10.0), 20.0, GapReason.FORGOTTEN)]


def test_a_trial_or_window_from_before_does_not_seem_to_last_through_forgotten_time(tmp_path):
    editor = (Window("editor", 0, 0, 9, 9),)
    with start(tmp_path / "a.sqlite") as writer:
        writer.add_trial(Trial(1, 5.0, 11.0, "public"))
        writer.add_programs(Programs(5.0, editor))
        add_private_minute(writer)
        writer.forget(10, 19.99)
    with Recording(writer.path) as recording:
        assert recording.trials() == [Trial(1, 5.0, 10.0, "public")]
        assert list(recording.events(schema.PROGRAMS)) == [Programs(5.0, editor), Programs(pytest.approx(10.0))]


def test_forgetting_says_so_if_a_reader_keeps_the_journal(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_TIMEOUT_S", 0.05)
    with start(tmp_path / "a.sqlite") as writer, closing(sqlite3.connect(writer.path)) as other:
        add_private_minute(writer)
        cursor = other.execute("SELECT * FROM samples")
        with pytest.raises(UserError, match="another program is reading"):
            writer.forget(10, 19.99)
        cursor.close()
        writer.forget(10, 19.99)
        assert not secrets_in(tmp_path)


@pytest.mark.parametrize(
    "command",
    [("export", "--format", "csv"), ("export", "--format", "bids"), ("report",), ("recompute",)],
    ids=" ".join,
)
def test_nothing_leaves_until_debriefing_records_keep(tmp_path, command):
    path = record(tmp_path / "a.sqlite", study=StudyTerms("P1", purpose_withheld=True))
    arguments = (*command, path, "-o", tmp_path / "out")
    assert "waits until debriefing" in run(*arguments, status=1)
    record_debriefing(path, "erase")
    assert "erased" in run(*arguments, status=1)
    assert not list(tmp_path.glob("*out*"))
    record_debriefing(path, "keep")
    run(*arguments)
    assert (tmp_path / "out").exists()
