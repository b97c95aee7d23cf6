"""Reading settings, opening databases, and the access that outputs get."""

import os
import sqlite3
import stat
from contextlib import closing

import pytest

from firmware_py.config import read_config
from gazeedge.errors import UserError
from gazeedge.files import atomic_file, atomic_folder, connect_sqlite, read_toml
from gazeedge.rig import read_rig
from gazeedge.study.file import read_study


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.parametrize("read", [read_rig, read_config, read_study])
def test_a_huge_file_is_refused_unread(tmp_path, read):
    with (tmp_path / "huge.toml").open("wb") as file:
        file.truncate(3 * 2**30)
    with pytest.raises(UserError, match=r"huge\.toml: is over \d+ KiB"):
        read(tmp_path / "huge.toml")


@pytest.mark.parametrize(
    "text",
    [
        r'folder = "C:\Users\José\data"',
        r'folder = "D:\data"',
        r'folder = "D:\temp\new"',
        r'folder = "\\server\share"',
        r'folder = "\\nas\test"',
        'folder = "D:\\temp\\"',
        '[collect]\r\nfolder = "recordings\\raw"\r\n',
    ],
)
def test_backslashes_in_a_windows_path_are_named(tmp_path, text):
    (tmp_path / "study.toml").write_bytes(text.encode())
    with pytest.raises(UserError, match=r"backslash.*single quotes"):
        read_toml(tmp_path / "study.toml", dict)


def test_paths_written_properly_and_other_escapes_are_read(tmp_path):
    lines = [r"folder = 'D:\temp\new'", r'file = "D:\\temp"', r'contact = "Room 4\nLab"', r'# not "C:\Users"']
    (tmp_path / "study.toml").write_text("\n".join(lines), encoding="utf-8-sig")
    expected = {"folder": r"D:\temp\new", "file": r"D:\temp", "contact": "Room 4\nLab"}
    assert read_toml(tmp_path / "study.toml", dict) == expected


@pytest.mark.parametrize("text", ["a = ", "a = " + "9" * 5000, "a = " + "[" * 5000], ids=["empty", "long", "deep"])
def test_other_faults_do_not_blame_backslashes(tmp_path, text):
    (tmp_path / "rig.toml").write_text(text)
    with pytest.raises(UserError, match=r"rig\.toml") as raised:
        read_rig(tmp_path / "rig.toml")
    assert "a backslash" not in str(raised.value)


def test_outputs_are_private_even_in_place_of_a_public_one(tmp_path):
    (tmp_path / "gaze.csv").write_text("old")
    with atomic_file(tmp_path / "gaze.csv") as scratch:
        scratch.write_text("new")
    with atomic_folder(tmp_path / "bids") as scratch:
        (scratch / "sub-1").mkdir()
        (scratch / "sub-1" / "gaze.tsv").touch()
    modes = {path.name: mode(path) for path in tmp_path.rglob("*")}
    assert modes == {"gaze.csv": 0o600, "bids": 0o700, "sub-1": 0o700, "gaze.tsv": 0o600}


def test_other_outputs_get_the_usual_access_or_keep_their_own(tmp_path):
    (tmp_path / "study.toml").touch(0o640)
    for name in ("notice.html", "study.toml"):
        with atomic_file(tmp_path / name, private=False) as scratch:
            scratch.write_text("new")
    assert {path.name: mode(path) for path in tmp_path.iterdir()} == {"notice.html": 0o644, "study.toml": 0o640}


def test_a_database_opens_whatever_its_name_and_only_as_asked(tmp_path):
    path = tmp_path / "José 50% #1?mode=rwc.sqlite"
    with pytest.raises(sqlite3.OperationalError):
        connect_sqlite(path, "rw")
    with closing(connect_sqlite(path, "rwc")) as connection:
        connection.execute("CREATE TABLE samples (t_s)")
    with closing(connect_sqlite(path, "ro")) as connection, pytest.raises(sqlite3.OperationalError, match="readonly"):
        connection.execute("INSERT INTO samples VALUES (1)")
    assert list(tmp_path.iterdir()) == [path]
