import random
import sqlite3
import struct
from contextlib import closing

import pytest

from gazeedge.analysis.timeline import Timeline
from gazeedge.errors import UserError
from gazeedge.host.recording import database, schema
from gazeedge.host.recording.entries import Anchor, Gap, GapReason, Marker, StudyTerms
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.redact import forget, record_debriefing
from gazeedge.records import Click, Target
from tests.recording.made import UTC_S, add_frames, looking, record, run, start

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
    writer.add_learner_state(15.0, INCOMPRESSIBLE)
    writer.flush()


@pytest.mark.parametrize("by", ["the writer", "another connection"])
def test_forgetting_leaves_no_byte_even_if_the_span_arrives_again(tmp_path, by):
    with start(tmp_path / "a.sqlite") as writer:
        add_private_minute(writer)
        assert secrets_in(tmp_path) == set(SECRETS)
        removed = writer.forget(10, 19.99) if by == "the writer" else forget(writer.path, UTC_S + 10, UTC_S + 19.99)
        assert removed == len(PRIVATE_FRAMES)
        assert not secrets_in(tmp_path)
        add_private_minute(writer)
        assert not secrets_in(tmp_path)
    with Recording(writer.path) as recording:
        assert recording.sample_count == 1200
        assert list(recording.events(schema.MARKERS)) == [Marker(25.0, "public")] * 2
        assert list(Timeline(recording).gaps()) == [Gap(pytest.approx(10.0), 20.0, GapReason.FORGOTTEN)]


def test_forgetting_by_date_follows_the_hosts_sleep(tmp_path):
    with start(tmp_path / "a.sqlite") as writer:
        add_frames(writer, range(600))
        writer.add_anchor(Anchor(5.0, UTC_S + 3605))  # an hour's sleep, through which the steady clock stood still
    assert forget(writer.path, UTC_S + 100, UTC_S + 200) == 0
    assert forget(writer.path, UTC_S + 4, UTC_S + 3606.99) == 180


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
