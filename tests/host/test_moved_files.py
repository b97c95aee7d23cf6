"""People and sync tools copy, move, replace and delete a recording while it is being written."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from msgspec.structs import replace

from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason, Programs, Window
from gazeedge.host.recording.reader import Recording
from gazeedge.host.recording.release import unfinished_note
from gazeedge.host.recording.series import last_and_following
from gazeedge.records import Pointer
from tests.recording.made import add_frames, scanning, start
from tests.recording.made import record as record_closed
from tools.harness.doubles import Bench, in_loop, stored, stored_samples

pytestmark = pytest.mark.skipif(os.name != "posix", reason="Windows does not let an open recording be moved")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "recordings").mkdir()
    return tmp_path / "recordings" / "P01-2027-01-15.sqlite"


async def record(bench, frames):
    for _ in range(frames):
        bench.frame()
    await bench.recorder.flush()


def sequences(folder):
    return {file.name: [each.sequence for each in stored_samples(file)] for file in sorted(folder.glob("*.sqlite"))}


def copy_then_remove(path, away):
    shutil.copytree(path.parent, away)
    for file in path.parent.iterdir():
        file.unlink()


def move_the_file_alone(path, away):
    away.mkdir()
    path.rename(away / path.name)


def remove_the_folder(path, away):
    shutil.copytree(path.parent, away)
    shutil.rmtree(path.parent)


@pytest.mark.parametrize(
    "move", [copy_then_remove, move_the_file_alone, remove_the_folder, lambda path, away: path.parent.rename(away)]
)
@in_loop
async def test_a_file_that_is_taken_away_is_followed_by_one_of_another_name(path, tmp_path, move):
    windows = (Window("editor", 0, 0, 9, 9),)
    async with Bench(path).running() as bench:
        bench.connect()
        bench.recorder.write(lambda writer: writer.add_programs(Programs(bench.now_s, windows)))
        await record(bench, 100)
        move(path, tmp_path / "stick")
        await record(bench, 50)
        assert "was moved or removed" in bench.recorder.destination.warning
        assert bench.companion.state().recording.endswith("15-2.sqlite")
        assert bench.recorder.will_keep
    assert sequences(tmp_path / "stick") == {path.name: list(range(100))}
    assert sequences(path.parent) == {"P01-2027-01-15-2.sqlite": list(range(100, 150))}
    [following] = path.parent.iterdir()
    assert stored(following, schema.PROGRAMS) == [Programs(0.0, windows)]
    assert last_and_following(path) == (following, path.with_stem("P01-2027-01-15-3"))


@pytest.mark.parametrize("frames_meanwhile", [0, 40])
@in_loop
async def test_a_sync_tool_that_puts_a_copy_in_its_place_loses_nothing(path, frames_meanwhile):
    async with Bench(path).running() as bench:
        bench.connect()
        for _ in range(3):
            await record(bench, 100)
            copy = shutil.copy(path, f"{path}.tmp")
            await record(bench, frames_meanwhile)
            shutil.move(copy, path)
        await record(bench, 100)
        assert (bench.recorder.destination.warning, bench.recorder.destination.problem) == (None, None)
    assert sequences(path.parent) == {path.name: list(range(400 + 3 * frames_meanwhile))}
    assert list(path.parent.iterdir()) == [path]


@in_loop
async def test_another_file_in_its_place_is_left_alone(path, tmp_path):
    other = record_closed(tmp_path / "other.sqlite", range(7), utc_s=1.0)
    content = other.read_bytes()
    async with Bench(path).running() as bench:
        bench.connect()
        await record(bench, 100)
        other.replace(path)
        await record(bench, 50)
        assert "replaced by another file" in bench.recorder.destination.warning
    assert path.read_bytes() == content
    assert sequences(path.parent)["P01-2027-01-15-2.sqlite"] == list(range(150))


@in_loop
async def test_an_older_copy_written_over_it_leaves_a_true_gap_and_a_sound_file(path):
    async with Bench(path).running() as bench:
        bench.connect()
        await record(bench, 100)
        older = path.read_bytes()
        await record(bench, 300)
        path.write_bytes(older)
        await record(bench, 50)
        assert "overwritten" in bench.recorder.destination.warning
    assert sequences(path.parent) == {path.name: [*range(100), *range(400, 450)]}
    assert [(gap.reason, round(gap.end_s - gap.start_s)) for gap in stored(path, schema.GAPS)] == [
        (GapReason.WRITE_FAILED, 5)
    ]


@in_loop
async def test_tidying_away_the_journal_loses_nothing(path):
    async with Bench(path).running() as bench:
        bench.connect()
        await record(bench, 100)
        for journal in path.parent.glob("*.sqlite-*"):
            journal.unlink()
        await record(bench, 50)
        assert sequences(path.parent) == {path.name: list(range(150))}


def test_a_live_file_copied_alone_is_whole_and_says_that_it_is_unfinished(path, tmp_path):
    copy = tmp_path / "copy.sqlite"
    with start(path) as writer:
        add_frames(writer, range(238))
        writer.flush()
        shutil.copy(path, copy)
    with Recording(copy) as recording:
        assert recording.sample_count == 238
        assert "is unfinished" in unfinished_note(recording)
    with Recording(path) as recording:
        assert unfinished_note(recording) is None
    assert list(tmp_path.glob("copy*")) == [copy]


@pytest.mark.parametrize("seed", range(2))
def test_a_slow_copy_of_a_live_file_gives_nearly_all_that_there_was_when_it_began(path, tmp_path, seed):
    before, content = random.Random(seed).randrange(3000, 4000), b""
    with start(path) as writer:
        add_frames(writer, range(before))
        for first in range(before, before + 300, 30):
            for frame in range(first - 300, first):
                writer.add_pointer(Pointer(frame / 60, 1.0, 2.0))
            writer.flush()
            content += path.read_bytes()[len(content) :][: 28 * 4096]
            add_frames(writer, range(first, first + 30))
        writer.flush()
        (tmp_path / "copy.sqlite").write_bytes(content + path.read_bytes()[len(content) :])
    with Recording(tmp_path / "copy.sqlite") as recording:
        samples = list(recording.samples())
        assert list(recording.events(schema.POINTER))
    assert all(entry.sample.gaze == scanning(entry.sequence).gaze for entry in samples)
    assert len({entry.sequence for entry in samples}) == len(samples) > before - 1200  # three inner pages of the index


def test_fixation_numbers_go_on_when_the_tracker_counts_from_0_again(path):
    def restarting(frame):
        return replace(scanning(frame), fixation=frame % 60 // 20)

    with start(path) as writer:
        add_frames(writer, range(120), restarting)
    with Recording(path) as recording:
        header, anchor = recording.header, recording.stored_end()[1]
    with writer.resume(path, header, anchor) as writer:
        add_frames(writer, range(120, 160), restarting)
    with closing(sqlite3.connect(path)) as connection:
        groups = connection.execute("SELECT fixation, count(*) FROM samples GROUP BY 1").fetchall()
    assert groups == [(number, 20) for number in range(8)]


@in_loop
async def test_nothing_is_said_to_be_kept_before_there_can_be_a_file(path):
    assert not Bench().recorder.will_keep
    async with Bench(path).running() as bench:
        assert not bench.recorder.will_keep
        bench.connect()
        assert bench.recorder.will_keep


@in_loop
async def test_a_file_that_is_replaced_by_its_copy_while_no_samples_come_gets_no_failed_write(path):
    async with Bench(path).running() as bench:
        bench.connect()
        await record(bench, 10)
        bench.wait(5)
        await bench.recorder.flush()
        shutil.copyfile(path, copy := path.with_suffix(".tmp"))
        copy.replace(path)
        await record(bench, 10)
    assert (sequences(path.parent), stored(path, schema.GAPS)) == ({path.name: list(range(20))}, [])
