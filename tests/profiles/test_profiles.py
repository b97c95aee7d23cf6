import errno
import itertools
import os
import random
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

from firmware_py.profiles import CURRENT, MAX_SET_ASIDE, PREVIOUS, SAVE_INTERVAL_S, ProfileStore
from gazeedge.errors import UserError
from tests.link.test_messages import RIG
from tests.profiles.test_snapshots import sealed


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
    assert all(store.save("P1", RIG, state(number)) for number in numbers)


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_each_participant_has_their_own(store, notices):
    save(store, 1, 2)
    store.save("P2", RIG, state(9))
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
    store.save("P1", RIG, {"learnt": np.arange(2)})
    assert (loaded(store), len(notices)) == (1, 1)


def test_another_rigs_profile_is_set_aside(store, notices, tmp_path):
    save(store, 1)
    assert loaded(store, rig=replace(RIG, lights=())) is None
    assert "another rig" in notices[0]
    assert names(tmp_path / "P1") == ["set-aside-000001"]


def test_a_newer_version_is_left_untouched(store, notices, tmp_path):
    save(store, 1, 2)
    (tmp_path / "P1" / CURRENT).write_bytes(sealed(b"from the future", version=2))
    before = {path: path.read_bytes() for path in (tmp_path / "P1").iterdir()}
    assert loaded(store) is None
    assert not store.save("P1", RIG, state(3))
    assert {path: path.read_bytes() for path in (tmp_path / "P1").iterdir()} == before
    assert ["upgrade gazeedge" in notice for notice in notices] == [True, True]


def test_saves_are_rare_and_an_unchanged_profile_is_not_written(store, tmp_path):
    taken = []
    for now_s in range(int(3.5 * SAVE_INTERVAL_S)):
        store.save_if_due("P1", RIG, lambda: taken.append(1) or state(1), now_s)
        store.load("P2", RIG, dict)  # waits for the save
    assert (len(taken), loaded(store), names(tmp_path / "P1")) == (3, 1, [CURRENT])


def test_a_slow_disk_holds_up_no_frame_and_a_save_under_way_cannot_undo_an_erase(store, tmp_path, monkeypatch):
    disk_ready = threading.Event()
    monkeypatch.setattr(os, "fsync", lambda descriptor: disk_ready.wait(30))
    for turn in range(4):
        store.save_if_due("P1", RIG, lambda: state(1), turn * SAVE_INTERVAL_S)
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
        assert not store.save("P1", RIG, state(2))
        for now_s in (0, SAVE_INTERVAL_S):
            store.save_if_due("P1", RIG, lambda: state(3), now_s)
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
                    store.save("P1", RIG, state(number))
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
    store.save("P1.b", RIG, state(9))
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
    for act in (store.erase, lambda code: store.save(code, RIG, state(1)), lambda code: loaded(store, code)):
        with pytest.raises(UserError, match="participant code"):
            act(code)
    assert names(tmp_path) == []
