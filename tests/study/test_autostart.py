"""The start at login, against a stand-in for systemctl."""

import os
import subprocess

import pytest

from gazeedge.study import autostart
from tests.recording.made import run
from tests.study.made import edit, study_file


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch, paired_with_nothing):
    """Gives what systemctl has been asked."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "systemctl").write_text(f'#!/bin/sh\necho "$@" >> {tmp_path}/asked\n')
    (tmp_path / "bin" / "systemctl").chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    return lambda: (tmp_path / "asked").read_text()


def installed():
    config = autostart.unit_path().parents[2]
    return sorted(str(path.relative_to(config)) for path in config.rglob("gazeedge-companion.*"))


def test_it_is_installed_under_its_own_name_verifies_and_is_removed(tmp_path, asked, program):
    path = study_file(tmp_path / 'my "100%" $tudy é')
    run("autostart", "install", path, "--monitor", "2")
    assert installed() == [
        "autostart/gazeedge-companion.desktop",
        "systemd/user/gazeedge-companion.service",
        "systemd/user/graphical-session.target.wants/gazeedge-companion.service",
    ]
    assert (
        rf'"--study" "{tmp_path}/my \"100%%\" $$tudy é/study.toml" "--monitor" "2"' in autostart.unit_path().read_text()
    )
    assert "--user restart gazeedge-companion.service" in asked()
    assert "At login" in run("status")
    command = [program("systemd-analyze"), "verify", "--recursive-errors=no", autostart.unit_path()]
    verified = subprocess.run(command, capture_output=True, text=True)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")

    assert "Removed" in run("autostart", "remove")
    assert (installed(), "--user stop" in asked()) == ([], True)
    assert "No start at login" in run("autostart", "remove")


def test_it_needs_a_valid_study_that_has_not_ended(tmp_path):
    path = study_file(tmp_path)
    run("autostart", "install", path, "--record", "x", status=2)
    run("autostart", "install", path, "--monitr", "2", status=2)
    edit(path, '"2198-01-01"', "2020-02-01")
    assert "has ended" in run("autostart", "install", path, status=1)
    edit(path, "agreed_by =", "# agreed_by =")
    assert "fill in `agreed_by`" in run("autostart", "install", path, status=1)
    assert installed() == []


def test_erasing_the_participant_removes_it(tmp_path):
    run("autostart", "install", study_file(tmp_path))
    assert "The start at login" in run("erase", "Zq7", "--yes", "--wait", 0, status=1)
    assert (installed(), (tmp_path / "study.toml").exists()) == ([], False)
