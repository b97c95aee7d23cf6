"""After `forget`, that time is gone from every copy on this computer, or what is left is named."""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import date

import pytest

from gazeedge.host.companion.uptime import HostMoment
from gazeedge.host.recording import database, redact, schema
from gazeedge.host.recording.entries import Anchor, Marker, Uptime
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.writer import RecordingWriter
from gazeedge.study.file import read_study
from gazeedge.study.participant_index import ParticipantIndex
from gazeedge.study.removal.forgetting import forget_recordings
from tests.recording.made import looking, start
from tests.study.made import study_file, traces

SECRET = b"a private matter"
UPTIME_S = 50_000.0  # at the end of the hour that is recorded


def recorded_hour(folder, ends_utc_s=None, uptimes=True, **study):
    """A sample a minute, with a secret ten minutes before the end."""
    path = study_file(folder, **study)
    study, began_utc_s = read_study(path), (ends_utc_s or time.time()) - 3600
    file = study.day_file(date.today())
    file.parent.mkdir(exist_ok=True)
    with start(file, began_utc_s, study=study.terms) as writer:
        if uptimes:
            writer.add(schema.UPTIMES, Uptime(0.0, "this boot", UPTIME_S - 3600))
        for minute in range(60):
            writer.add_sample(60.0 * minute + 30, "boot", minute, looking(0.0))
        writer.add_marker(Marker(3000.0, SECRET.decode()))
    index = ParticipantIndex(study.participant)
    index.note("study", path)
    index.note("recording", file)
    return file


def forget_15(host_boot="this boot", uptime_s=UPTIME_S, skip=None):
    now = HostMoment(time.time(), host_boot, uptime_s)
    return forget_recordings(now.utc_s - 900, now.utc_s, skip, now)


def count(path):
    with Recording(path) as recording:
        return recording.sample_count


@pytest.mark.parametrize(
    "name",
    ["recordings/copy.sqlite", "recordings/today.bak", "recordings/.stversions/a~1.sqlite", "backup/a.SQLITE.old"],
)
def test_a_copy_in_the_studys_folder_is_reached(tmp_path, name):
    file, copy = recorded_hour(tmp_path / "study"), tmp_path / "study" / name
    copy.parent.mkdir(exist_ok=True)
    shutil.copy(file, copy)
    outcome = forget_15()
    assert (outcome.samples, outcome.failures, outcome.out_of_reach) == (15, [], [])
    assert (count(file), count(copy), traces(tmp_path, SECRET)) == (45, 45, [])


@pytest.mark.parametrize("renamed", ["study", "study/recordings", "study/recordings/*.sqlite"])
def test_what_was_renamed_is_found(tmp_path, renamed):
    recorded_hour(tmp_path / "study")
    [path] = tmp_path.glob(renamed)
    path.rename(path.with_name("old"))
    outcome = forget_15()
    assert (outcome.samples, outcome.failures, outcome.out_of_reach, traces(tmp_path, SECRET)) == (15, [], [], [])


def test_another_computers_recording_in_the_folder_is_left_alone(tmp_path):
    file = recorded_hour(tmp_path / "study")
    with start(
        file.with_name("theirs.sqlite"), time.time() - 60, study=read_study(file.parent.parent / "study.toml").terms
    ) as writer:
        writer.add_sample(1.0, "boot", 0, looking(0.0))
    content = writer.path.read_bytes()
    assert forget_15().samples == 15
    assert writer.path.read_bytes() == content


def test_what_has_left_is_named_only_if_it_can_hold_that_time(tmp_path):
    file, export = recorded_hour(tmp_path / "study"), tmp_path / "gaze.csv"
    export.touch()
    ParticipantIndex("Zq7").note("export", export)
    file.unlink()
    assert [line.split(": ")[1] for line in forget_15().out_of_reach] == [str(file), str(export)]
    later_s = time.time() + 3600
    assert forget_recordings(later_s - 900, later_s).out_of_reach == []


@pytest.mark.parametrize("corrected_by_s", [-86_400, -3600, -300, 300, 3600, 86_400])
def test_a_correction_of_the_clock_after_the_recording_changes_nothing(tmp_path, corrected_by_s):
    file = recorded_hour(tmp_path / "study", ends_utc_s=time.time() - corrected_by_s)
    assert (forget_15().samples, count(file), traces(tmp_path, SECRET)) == (15, 45, [])


@pytest.mark.parametrize("corrected_by_s", [-3600, 3600])
def test_a_correction_within_a_file_without_uptimes_changes_nothing(tmp_path, corrected_by_s):
    file = recorded_hour(tmp_path / "study", ends_utc_s=time.time() - corrected_by_s, uptimes=False)
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("INSERT INTO anchors VALUES (3300, ?)", (time.time() - 300,))
    assert (forget_15().samples, traces(tmp_path, SECRET)) == (15, [])


@pytest.mark.parametrize("running", [False, True])
def test_a_correction_between_two_companions_changes_nothing(tmp_path, running):
    file = recorded_hour(tmp_path / "study", ends_utc_s=time.time() - 120 - 3600)
    with Recording(file) as recording:
        header = recording.header
    with RecordingWriter.resume(file, header, Anchor(0.0, time.time() - 60)) as writer:
        writer.add(schema.UPTIMES, Uptime(0.0, "this boot", UPTIME_S + 60))
        writer.add_sample(30.0, "boot", 99, looking(0.0))
        removed = (
            writer.forget(60.0 - 900, 60.0) + forget_15(uptime_s=UPTIME_S + 120, skip=file).samples if running else 0
        )
    if not running:
        removed = forget_15(uptime_s=UPTIME_S + 120).samples
    assert (removed, traces(tmp_path, SECRET)) == (14, [])


def test_a_backlog_from_long_before_the_companion_started_is_reached(tmp_path):
    with start(tmp_path / "a.sqlite", time.time() - 60) as writer:
        writer.add(schema.UPTIMES, Uptime(0.0, "this boot", UPTIME_S - 60))
        for sequence, t_s in enumerate((-900.0, -800.0, -600.0, 30.0)):
            writer.add_sample(t_s, "boot", sequence, looking(0.0))
    ParticipantIndex("Zq7").note("recording", writer.path)
    assert (forget_15().samples, count(writer.path)) == (3, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="the locks are POSIX's")
def test_the_search_for_copies_leaves_the_open_files_locks_in_place(tmp_path):
    """Without them, the next reader truncates the `-shm`, and the writer that has it mapped dies of SIGBUS."""
    file = recorded_hour(tmp_path / "study")
    with Recording(file) as recording:
        header = recording.header
    take_lock = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    with RecordingWriter.resume(file, header, Anchor(0.0, time.time())):
        assert forget_15(skip=file).samples == 15
        for locked in (file, f"{file}-shm"):
            other = subprocess.run([sys.executable, "-S", "-c", take_lock, locked], capture_output=True)
            assert b"BlockingIOError" in other.stderr, locked


def test_after_a_restart_of_the_computer_the_date_decides_if_it_can(tmp_path):
    file = recorded_hour(tmp_path / "study")
    assert forget_15("next boot", uptime_s=1000).samples == 0  # so that hour is over 15 minutes ago, whatever the date
    assert forget_15("next boot", uptime_s=20).samples == 15
    ahead = recorded_hour(tmp_path / "ahead", ends_utc_s=time.time() + 86_400, participant="Zq8")
    assert [line.split(": ")[1] for line in forget_15("next boot", uptime_s=20).out_of_reach] == [str(ahead)]
    assert (count(file), count(ahead)) == (45, 60)


def test_on_a_full_disk_it_fails_and_completes_later(tmp_path, monkeypatch):
    def cramped(path, writable):
        connection = database.connect(path, writable=writable)
        connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_DENY * (action == sqlite3.SQLITE_ATTACH))
        return connection  # on which VACUUM fails, as it does without room, after the rows have been deleted

    recorded_hour(tmp_path / "study")
    with monkeypatch.context() as patch:
        patch.setattr(redact, "connect", cramped)
        assert forget_15().failures
    rebuilt = []
    monkeypatch.setattr(redact, "forget", lambda *given, forget=redact.forget: rebuilt.append(1) or forget(*given))
    assert (forget_15().failures, rebuilt, traces(tmp_path, SECRET)) == ([], [1], [])
