"""The start at login, and the desktop's menu, against stand-ins for each system's commands."""

import json
import os
import plistlib
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from gazeedge.host.desktop import message
from gazeedge.link.pairing import default_pairing_path
from gazeedge.study import autostart
from gazeedge.study.autostart import macos, starts, windows
from gazeedge.study.autostart.job import Job
from tests.recording.made import run
from tests.study.made import edit, study_file


def stand_in(tmp_path, name, then=""):
    (tmp_path / "bin" / name).write_text(f'#!/bin/sh\nprintf "%s\\n" "$*" >> {tmp_path}/asked\n{then}\n')
    (tmp_path / "bin" / name).chmod(0o700)


@pytest.fixture(autouse=True)
def asked(tmp_path, monkeypatch, paired_with_nothing):
    """Gives what systemctl has been asked."""
    (tmp_path / "bin").mkdir()
    stand_in(tmp_path, "systemctl")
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
    assert "At login" in run("status", status=1)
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


def test_the_menu_has_valid_entries_until_it_is_removed(tmp_path, program):
    pairing = tmp_path / 'a "$b" 100% \\ é' / "pairing.toml"
    autostart.install(Job(study_file(tmp_path), 0.0, (), pairing))
    entries = sorted(Path(os.environ["XDG_DATA_HOME"], "applications").iterdir())
    names = [line for path in entries for line in path.read_text().splitlines() if line.startswith("Name=")]
    assert names == [f"Name=gazeedge: {name}" for name in ("Forget the last 15 minutes", "Pause", "Resume")]
    assert rf'menu pause --pairing "{tmp_path}/a \\"\\$b\\" 100%% \\\\ é/pairing.toml"' in entries[1].read_text()
    at_login = Path(os.environ["XDG_CONFIG_HOME"], "autostart").iterdir()
    checked = subprocess.run([program("desktop-file-validate"), *entries, *at_login], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")
    run("autostart", "remove")
    assert not any(path.exists() for path in entries)


@pytest.mark.parametrize(("action", "status"), [("pause", 0), ("resume", 1), ("forget", 0)])
def test_a_menu_entry_shows_what_its_command_says_with_the_device_away(action, status, monkeypatch):
    from gazeedge.cli import main

    shown = []
    monkeypatch.setattr(message, "show_message", lambda *words: shown.append(words))
    [wait] = [each for each in main.get_command(None, action).params if each.name == "wait_s"]
    monkeypatch.setattr(wait, "default", 0)
    run("autostart", "menu", action, status=status)
    [(title, text, failed)] = shown
    assert (title.lower().startswith(f"gazeedge: {action}"), failed) == (True, bool(status))
    assert text.startswith("It is not done: ") if failed else "may still" in text


def test_a_failure_before_the_study_is_read_is_kept_until_a_start_succeeds(tmp_path):
    path = study_file(tmp_path)
    edit(path, "agreed_by =", "# agreed_by =")
    run("host", "--quiet", "--study", path, status=1)
    assert "fill in `agreed_by`" in starts.last_failure()


def test_the_companion_may_ask_for_permissions_only_just_after_installing(tmp_path, monkeypatch):
    assert not starts.may_ask()
    run("autostart", "install", study_file(tmp_path))
    assert starts.may_ask()
    monkeypatch.setattr(starts, "ASKING_S", 0.0)
    assert not starts.may_ask()


def test_the_windows_task_starts_at_login_and_again_every_minute_until_the_end(monkeypatch):
    monkeypatch.setenv("USERDOMAIN", "R&D")
    task = ElementTree.fromstring(windows.task_xml(Job(Path("/a <b> & é/study.toml"), 4e9)).encode("utf-16"))
    found = {each.tag.rpartition("}")[2]: each.text for each in task.iter()}
    assert found["Arguments"] == '-P -m gazeedge host --quiet --study "/a <b> & é/study.toml"'
    assert (found["Command"].endswith('pythonw.exe"'), found["UserId"].startswith("R&D\\")) == (True, True)
    assert (found["Interval"], found["MultipleInstancesPolicy"], found["ExecutionTimeLimit"]) == (
        "PT1M",
        "IgnoreNew",
        "PT0S",
    )
    assert ("LogonTrigger" in found, found["EndBoundary"]) == (True, "2096-10-02T07:16:40+00:00")


@pytest.mark.parametrize(("exit_status", "restarted"), [(0, False), (1, True), (3, False)])
def test_the_macos_agent_runs_an_application_of_our_name_and_restarts_only_a_failure(
    tmp_path, monkeypatch, asked, exit_status, restarted
):
    (tmp_path / "Info.plist").write_bytes(plistlib.dumps({"CFBundleExecutable": "applet"}))
    stand_in(tmp_path, "osacompile", f'mkdir -p "$4/Contents" && cp {tmp_path}/Info.plist "$4/Contents"')
    stand_in(tmp_path, "launchctl", '[ "$1" != print ]')
    stand_in(tmp_path, "codesign")
    stand_in(tmp_path, "python", f"exit {exit_status}")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "executable", str(tmp_path / "bin" / "python"))
    study = tmp_path / "it's $HOME" / "study.toml"
    assert [macos.install(Job(study, 0.0)) for _ in range(2)] == [None, None]

    [applet] = plistlib.loads(macos.unit_path().read_bytes())["ProgramArguments"]
    info = plistlib.loads((Path(applet).parents[1] / "Info.plist").read_bytes())
    assert (info["CFBundleIdentifier"], "NSLocalNetworkUsageDescription" in info) == ("gazeedge.companion", True)
    assert len(list(tmp_path.glob("Applications/*/gazeedge - *.app"))) == 3
    [built] = [line for line in asked().splitlines() if "/gazeedge.app -e" in line]  # once, so its signature stays
    command = json.JSONDecoder().raw_decode(built.partition("$.system(")[2])[0]
    assert (subprocess.run(command, shell=True).returncode != 0) == restarted
    assert asked().splitlines()[-1].endswith(f"host --quiet --study {study}")
    assert macos.installed_study() == study
    assert (macos.remove(), macos.installed_study(), list(tmp_path.rglob("*.app"))) == (True, None, [])


def test_a_study_on_the_webcam_needs_no_pairing(tmp_path):
    default_pairing_path().unlink()
    run("autostart", "install", study_file(tmp_path, webcam=True), "--camera", "1")
    assert '"--camera" "1"' in autostart.unit_path().read_text()
