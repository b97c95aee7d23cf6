import errno
import itertools
import os
import random
import shutil
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from gazeedge.device_state.checkpoints import CAPACITY, DeviceMoment, add_checkpoint, checkpoints
from gazeedge.device_state.profiles import CHECKPOINTS, CURRENT, MAX_SET_ASIDE, PREVIOUS, SAVE_INTERVAL_S, ProfileStore
from gazeedge.errors import UserError
from tests.link.test_messages import RIG
from tests.profiles.test_snapshots import sealed

NOW = DeviceMoment("run", 0.0, 0.0)


@pytest.fixture
def notices():
    return []


@pytest.fixture
def store(tmp_path, notices):
    store = ProfileStore(tmp_path, notices.append)
    yield store
    store.close()


def state(number):
    return {"learnt": np.full(20_000, number)}


def loaded(store, code="P1", rig=RIG):
    return store.load(code, rig, lambda snapshot: np.unique(snapshot["learnt"]).item())


def save(store, *numbers):
    assert all(store.save("P1", RIG, state(number), NOW) for number in numbers)


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != CHECKPOINTS)


def test_each_participant_has_their_own(store, notices):
    save(store, 1, 2)
    store.save("P2", RIG, state(9), NOW)
    assert (loaded(store), loaded(store, "P2"), loaded(store, "P3"), notices) == (2, 9, None, [])
    assert store.load("P1", RIG, list) == ["learnt"]


@pytest.mark.parametrize("kept_bytes", [0, 10, 1000])
def test_a_damaged_file_is_set_aside_for_the_previous_copy(store, notices, tmp_path, kept_bytes):
    save(store, 1, 2)
    os.truncate(tmp_path / "P1" / CURRENT, kept_bytes)
    assert loaded(store) == 1
    assert names(tmp_path / "P1") == [PREVIOUS, "set-aside-000001"]
    assert "set aside" in notices[0]


def test_a_damaged_file_never_replaces_the_previous_copy_nor_piles_up(store, tmp_path):
    save(store, 1, 2)
    for _ in range(MAX_SET_ASIDE + 3):
        (tmp_path / "P1" / CURRENT).write_bytes(b"damaged")
        save(store, 3)
    assert len(names(tmp_path / "P1")) == MAX_SET_ASIDE + 2
    (tmp_path / "P1" / CURRENT).unlink()
    assert loaded(store) == 1


def test_a_snapshot_that_the_learner_rejects_is_set_aside(store, notices):
    save(store, 1)
    store.save("P1", RIG, {"learnt": np.arange(2)}, NOW)
    assert (loaded(store), len(notices)) == (1, 1)


def test_another_rigs_profile_is_set_aside(store, notices, tmp_path):
    save(store, 1)
    assert loaded(store, rig=replace(RIG, lights=())) is None
    assert "another rig" in notices[0]
    assert names(tmp_path / "P1") == ["set-aside-000001"]


def test_a_newer_version_is_left_untouched(store, notices, tmp_path):
    save(store, 1, 2)
    (tmp_path / "P1" / CURRENT).write_bytes(sealed(b"from the future", version=99))
    before = {path: path.read_bytes() for path in (tmp_path / "P1").rglob("*") if path.is_file()}
    assert loaded(store) is None
    assert not store.save("P1", RIG, state(3), NOW)
    assert {path: path.read_bytes() for path in (tmp_path / "P1").rglob("*") if path.is_file()} == before
    assert ["upgrade gazeedge" in notice for notice in notices] == [True, True]


def test_saves_are_rare_and_an_unchanged_profile_is_not_written(store, tmp_path):
    taken = []
    for now_s in range(int(3.5 * SAVE_INTERVAL_S)):
        store.save_if_due("P1", RIG, lambda: taken.append(1) or state(1), NOW, now_s)
        store.load("P2", RIG, dict)  # waits for the save
    assert (len(taken), loaded(store), names(tmp_path / "P1")) == (3, 1, [CURRENT])


def test_a_slow_disk_holds_up_no_frame_and_a_save_under_way_cannot_undo_an_erase(store, tmp_path, monkeypatch):
    disk_ready = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda descriptor: disk_ready.wait(30))
    for turn in range(4):
        store.save_if_due("P1", RIG, lambda: state(1), NOW, turn * SAVE_INTERVAL_S)
    assert not (tmp_path / "P1" / CURRENT).exists()
    disk_ready.set()
    assert store.erase("P1")
    assert names(tmp_path) == []


@pytest.mark.parametrize("failing", [(Path, "write_bytes"), (os, "fsync"), (os, "mkdir")], ids=lambda pair: pair[1])
def test_a_full_disk_stops_saving_and_nothing_else(store, notices, monkeypatch, failing):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    save(store, 1)
    with monkeypatch.context() as patch:
        patch.setattr(*failing, full)
        assert not store.save("P1", RIG, state(2), NOW)
        for now_s in (0, SAVE_INTERVAL_S):
            store.save_if_due("P1", RIG, lambda: state(3), NOW, now_s)
        assert loaded(store) == 1
    assert ["No space left" in notice for notice in notices] == [True, True]
    save(store, 4)
    assert loaded(store) == 4


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_200_kills_while_saving(store, notices, tmp_path):
    save(store, 0)
    chance, latest, interrupted = random.Random(0), 0, 0
    for _ in range(200):
        started, announce = os.pipe()
        if (child := os.fork()) == 0:
            try:
                os.write(announce, b".")
                for number in itertools.count(latest + 1):
                    store.save("P1", RIG, state(number), NOW)
            finally:
                os._exit(1)
        os.read(started, 1)
        time.sleep(chance.uniform(0, 0.02))
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        os.close(started)
        os.close(announce)
        interrupted += any("partial" in name for name in names(tmp_path / "P1"))
        assert loaded(store) >= latest
        latest = loaded(store)
    assert (notices, latest > 0, interrupted > 0) == ([], True, True)
    save(store, -1, -2)
    assert names(tmp_path / "P1") == [CURRENT, PREVIOUS]


def test_erasing_leaves_no_file_of_the_participant(store, tmp_path):
    save(store, 1, 2)
    store.save("P1.b", RIG, state(9), NOW)
    loaded(store, rig=replace(RIG, lights=()))
    save(store, 3)
    partial = tmp_path / "P1" / f".{CURRENT}.partial-x"
    partial.mkdir()
    (partial / CURRENT).write_bytes(b"half")
    assert (store.erase("P1"), store.erase("P1")) == (True, False)
    assert (names(tmp_path), loaded(store, "P1.b")) == (["P1.b"], 9)


@pytest.mark.parametrize("code", ["", ".", "..", "../P1", "a/b", "a\\b", "P1\n", "a\0", "x" * 65])
def test_a_code_cannot_escape_the_folder(tmp_path, code):
    store = ProfileStore(tmp_path / "state" / "profiles", print)
    for act in (store.erase, lambda code: store.save(code, RIG, state(1), NOW), lambda code: loaded(store, code)):
        with pytest.raises(UserError, match="participant code"):
            act(code)
    assert names(tmp_path) == []


def at(t_s, run="run"):
    """Each run's own clock reads something else."""
    return DeviceMoment(run, t_s + len(run) * 1000, 1.8e9 + t_s)


@pytest.mark.parametrize("run", ["run", "a later run"])
def test_forgetting_goes_back_to_before_that_time_for_everyone_and_leaves_no_later_state(store, tmp_path, run):
    for number in range(1, 6):
        store.save("P1", RIG, state(number), at(100 * number))
    store.save("P2", RIG, state(7), at(400))
    store.save("P3", RIG, state(8), at(100))
    assert sorted(store.forget(at(350, run))) == ["P1", "P2"]
    assert (loaded(store), loaded(store, "P2"), loaded(store, "P3")) == (3, None, 8)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(state(number)["learnt"].tobytes() in data for number in (4, 5, 7) for data in files)
    assert store.forget(at(350, run)) == []


def test_within_one_run_the_hosts_date_does_not_matter(store):
    store.save("P1", RIG, state(1), at(100))
    store.save("P1", RIG, state(2), at(200))
    store.forget(replace(at(150), host_s=2e9))
    assert loaded(store) == 1


def test_a_profile_from_before_checkpoints_is_placed_by_its_date(store, tmp_path):
    store.save("P1", RIG, state(1), NOW)
    shutil.rmtree(tmp_path / "P1" / CHECKPOINTS)
    os.utime(tmp_path / "P1" / CURRENT, (1.8e9, 1.8e9))
    store.save("P1", RIG, state(2), at(200))
    store.forget(at(100))
    assert loaded(store) == 1
    store.forget(at(-100))
    assert loaded(store) is None


def test_checkpoints_are_bounded_and_reach_back_a_month(tmp_path):
    profile, folder, saves = tmp_path / "profile", tmp_path / CHECKPOINTS, 30 * 96  # eight hours a day
    profile.touch()
    for number in range(saves):
        add_checkpoint(folder, profile, at(number * SAVE_INTERVAL_S))
    ages = [saves - 1 - checkpoint.number for checkpoint in checkpoints(folder)]
    assert len(ages) == CAPACITY
    for wanted in (1, 3, 12, 96, 1000):
        assert min(age for age in ages if age >= wanted) <= 3 * wanted
