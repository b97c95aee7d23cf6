"""Pause, forget, debriefing and erasure as commands, with and without a companion and a device."""

import json
import shutil
import signal
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from gazeedge.analysis.timeline import Timeline
from gazeedge.apps.demo.device import running_device
from gazeedge.host.client import Client
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason, Marker, StudyTerms
from gazeedge.host.recording.reader import Recording
from gazeedge.link.commands import Erase, Forget, Pause
from gazeedge.link.pairing import default_pairing_path, load_pairing, save_pairing
from gazeedge.sim.capture import write_capture
from gazeedge.study.devices import own_orders
from gazeedge.study.file import read_study
from gazeedge.study.participant_index import ParticipantIndex, enrolment
from gazeedge.study.running import CompanionInfo
from tests.host.test_commands import started
from tests.recording.made import add_frames, record, run, start
from tests.study.made import edit, study_file, traces
from tools.harness.doubles import PATIENCE_S, stored, stored_samples, wait_for
from tools.harness.simulated import Simulated

NOW, PATIENTLY = ("--wait", 0), ("--wait", PATIENCE_S)


def recorded(path, day="2021-01-01", **options):
    """A day's recording, as if a companion had run the study."""
    study = read_study(path)
    Path(study.folder).mkdir(exist_ok=True)
    recording = record(study.day_file(day), study=study.terms, **options)
    ParticipantIndex(study.participant).note("study", path)
    ParticipantIndex(study.participant).note("recording", recording)
    return recording


def owed():
    return [order.command for order in own_orders().pending()]


def test_a_study_with_the_real_service_from_pause_to_erasure(
    tmp_path, tmp_path_factory, monkeypatch, paired_with_nothing
):
    capture = tmp_path_factory.mktemp("capture")
    write_capture(Simulated(seed=1, content="film").scenario, capture, seconds=600, rate_hz=10)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))  # so the device's files are searched too
    path, nowhere = study_file(tmp_path / "study"), load_pairing(default_pairing_path())
    assert "may still be on" in run("pause", *NOW)

    with running_device([f"--capture={capture}"]) as device:
        save_pairing(default_pairing_path(), device.pairing)
        with started("host", "--study", path) as host, Client() as client:
            wait_for(lambda: ParticipantIndex("Zq7").noted("enrolment"))  # or the next companion resets the profile
            wait_for(lambda: not owed() and (state := client.state()).device and state.device.paused)
            assert client.state().hello.source_zero_s is None  # the camera has never been started
            assert "running, paused" in run("status")
            assert "Resumed." in run("resume", *PATIENTLY)
            wait_for(client.latest)
            client.mark("secret")
            recording = Path(wait_for(lambda: client.state().recording))
            wait_for(lambda: stored(recording, schema.MARKERS) and len(stored_samples(recording)) > 5)
            x_px = struct.pack(
                ">d", next(each.sample.gaze.x_px for each in stored_samples(recording) if each.sample.gaze)
            )
            assert traces(recording.parent, x_px) != []

            assert "Forgot" in run("forget", 10, *PATIENTLY)
            assert traces(recording.parent, b"secret", x_px) == []
            wait_for(lambda: stored_samples(recording))
            assert "camera and LEDs are off" in run("pause", *PATIENTLY)
            paused_s = time.time()
            assert json.loads(run("status", "--json"))["state"] == "paused"
            host.kill()

        with started("host", "--study", path) as host, Client() as client:
            wait_for(lambda: (state := client.state()).device and state.paused and time.time() > paused_s + 2)
            resumed_s = time.time()
            run("resume", *PATIENTLY)
            wait_for(client.latest)
            client.mark("secret")
            wait_for(lambda: stored(recording, schema.MARKERS) and stored_samples(recording)[-1].sequence)
            host.kill()  # and leaves its journal
        with Recording(recording) as opened:
            taken_s = [opened.utc_s(each.t_s) for each in opened.samples()]
            assert GapReason.PAUSED in [gap.reason for gap in Timeline(opened).gaps()]
        assert not [t_s for t_s in taken_s if paused_s + 0.5 < t_s < resumed_s - 0.5]
        wait_for(lambda: list(tmp_path.glob("*/profiles/Zq7/*.profile")))  # saved when the companion falls silent
        run("pause", *PATIENTLY)  # with no companion
        assert traces(recording.parent, b"secret") != []
        run("resume", *PATIENTLY)
        assert not list(tmp_path.glob("*/paused"))
        run("pause", *PATIENTLY)
        assert list(tmp_path.glob("*/paused"))

        save_pairing(default_pairing_path(), nowhere)
        assert "does not answer" in run("erase", "Zq7", "--yes", *NOW, status=1)
        assert owed()[-1] == Erase("Zq7")
        run("erase", "Yp3", "--yes", *NOW, status=1)  # a code that is about to be given out again
        run("resume", *NOW, status=1)
        save_pairing(default_pairing_path(), device.pairing)
        other = study_file(tmp_path / "next", participant="Yp3")

        with started("host", "--study", other) as host, Client() as client:
            assert wait_for(lambda: not owed() and client.state().device).paused  # that resume did not wait
            run("resume", *PATIENTLY)
            wait_for(client.latest)
            assert traces(next(tmp_path.glob("*/profiles")).parent, b"Zq7") == []
            assert "which confirmed" in run("erase", other, "--yes", *PATIENTLY)
            assert host.wait(PATIENCE_S) == 0
        assert traces(tmp_path, b"Zq7", b"Yp3", b"IRB-114", b"SQLite format", b"gazeedge snapshot") == []


def test_erasure_ends_a_suspended_companion_only_if_it_is_theirs(tmp_path, paired_with_nothing):
    path = study_file(tmp_path / "study")
    with started("host", "--study", path) as host:
        host.send_signal(signal.SIGSTOP)
        try:
            run("erase", "Yp3", "--yes", *NOW, status=1)  # each fails only for the device's part
            assert psutil.Process(host.pid).status() == psutil.STATUS_STOPPED
            run("erase", "Zq7", "--yes", *NOW, status=1)
            assert host.wait(PATIENCE_S) == 0
        finally:
            host.kill()
    assert (traces(tmp_path, b"IRB-114", b"SQLite format"), owed()) == ([], [Erase("Yp3"), Erase("Zq7")])
    assert not ParticipantIndex("Zq7").folder.exists()


def test_an_output_folders_list_loses_them_and_a_killed_exports_folder_is_named(tmp_path, paired_with_nothing):
    folder, out = recorded(study_file(tmp_path / "study")).parent, tmp_path / "out"
    out.mkdir()
    for name in ("deleted", "killed"):
        run("export", folder, "-o", out / name)
    shutil.rmtree(out / "deleted")
    for entry in ParticipantIndex("Zq7").folder.glob("export-*"):  # these are made only at the end
        entry.unlink()
    assert f"in that time: {out / 'killed'}" in run("forget", 1, *NOW, status=1)
    not_reached = run("erase", "Zq7", "--yes", *NOW, status=1).split("Not reached:")[1]
    assert f"An export or report: {out / 'killed'}" in not_reached and ".killed.progress" in not_reached
    assert traces(out / ".deleted.progress", b"Zq7") == [] != traces(out / ".killed.progress", b"Zq7")


def test_an_unheard_pause_is_remembered_and_its_end_owes_the_device_a_forgetting(paired_with_nothing, monkeypatch):
    monkeypatch.setattr("gazeedge.host.companion.orders.machine.LATE_PAUSE_S", 0.0)
    run("pause", *NOW)
    run("pause", *NOW)
    assert owed() == [Pause(True)]
    assert "to pause the device is pending" in run("status")
    assert "it stays so" in run("resume", *NOW, status=1)
    assert [type(command) for command in owed()] == [Forget]


def test_forgetting_with_nothing_running_reaches_each_recent_file_and_only_its_span(tmp_path, paired_with_nothing):
    terms, now_s = read_study(study_file(tmp_path)).terms, time.time()
    for name, start_s in (("yesterday", now_s - 86_400), ("earlier", now_s - 1200), ("later", now_s - 100)):
        with start(tmp_path / f"{name}.sqlite", start_s, study=terms) as writer:
            add_frames(writer, [0, 60 * 30] + [60 * 900] * (name == "earlier"))
            writer.add_marker(Marker(900.0 if name == "earlier" else 1.0, f"said {name}"))
        ParticipantIndex("Zq7").note("recording", writer.path)
    untouched = (tmp_path / "yesterday.sqlite").read_bytes()
    assert "3 samples" in run("forget", 10, *NOW)
    assert [path.stem for path in traces(tmp_path, b"said ")] == ["yesterday"]
    assert [each.t_s for each in stored_samples(tmp_path / "earlier.sqlite")] == [0, 30]
    assert (tmp_path / "yesterday.sqlite").read_bytes() == untouched
    [span] = owed()
    assert span.end_s - span.start_s == pytest.approx(600, abs=1)
    for minutes, status in (("0", 2), ("nan", 2), ("1e9", 2), ("90", 1)):
        run("forget", minutes, *NOW, status=status)
    assert len(owed()) == 1


def test_erasure_finds_copies_lists_exports_and_spares_everyone_else(tmp_path, paired_with_nothing):
    theirs = recorded(study_file(tmp_path / "a"))
    moved = recorded(tmp_path / "a" / "study.toml", "2021-01-02")
    (tmp_path / "copies").mkdir()
    moved.rename(tmp_path / "copies" / "renamed.sqlite")
    theirs.with_name("Zq7-2021-01-03.sqlite").write_bytes(b"damaged")
    theirs.with_name("notes.txt").write_text("mine")
    neighbour = record(
        theirs.with_name("Zq7-2021-01-04-other.sqlite"),
        study=read_study(study_file(tmp_path / "b", participant="Zq70")).terms,
    )
    with start(tmp_path / "marked.sqlite", study=read_study(tmp_path / "a" / "study.toml").terms) as writer:
        writer.add_marker(Marker(0.0, "said"))
    run("export", writer.path.rename(theirs.with_name("marked.sqlite")), "-o", tmp_path / "gaze.csv")
    run("recompute", theirs, "--online", "-o", tmp_path / "again.sqlite")

    run("erase", "Zq7", status=1)
    assert "did you mean Zq7?" in run("erase", "zq7", "--yes", *NOW, status=1)
    assert theirs.exists()
    said = run("erase", "Zq7", "--yes", "--in", tmp_path / "copies", "--receipt", tmp_path / "receipt", *NOW, status=1)
    erased, not_reached = (tmp_path / "receipt").read_text().split("Not reached:")
    assert erased in said
    assert all(name in not_reached for name in ("gaze.csv", "gaze.events.csv", "moved or deleted", "does not answer"))
    assert list(tmp_path.rglob("*.sqlite")) == [neighbour]
    assert theirs.with_name("notes.txt").exists()
    assert not (tmp_path / "a" / "study.toml").exists()
    assert not ParticipantIndex("Zq7").folder.exists()


def test_the_same_code_in_another_protocol_is_someone_else(tmp_path, paired_with_nothing):
    first, second = (recorded(study_file(tmp_path / name, protocol=name)) for name in "AB")
    assert "several protocols (A, B)" in run("erase", "Zq7", "--yes", *NOW, status=1)
    assert "in no protocol C" in run("erase", "Zq7", "--yes", "--protocol", "C", *NOW, status=1)
    assert "may not be the same person" in run("export", tmp_path, "--format=bids", "-o", tmp_path / "out", status=1)
    anyones = record(first.with_name("by-hand.sqlite"), study=StudyTerms("Zq7"))
    said = run("erase", tmp_path / "A" / "study.toml", "--yes", *NOW, status=1)
    assert (first.exists(), (tmp_path / "B" / "study.toml").exists(), owed()) == (False, True, [Erase("Zq7")])
    assert all(path.exists() and str(path) in said.split("Not reached:")[1] for path in (second, anyones))


def test_erasure_spares_the_profile_of_a_later_participant_with_the_same_code(tmp_path, paired_with_nothing):
    earlier, later = (study_file(tmp_path / name, protocol=f"IRB {name}") for name in "AB")
    for path in (earlier, later):
        recorded(path)
        ParticipantIndex("Zq7").note("enrolment", enrolment(read_study(path)))
    run("erase", earlier, "--yes", *NOW)
    assert owed() == []
    run("erase", later, "--yes", *NOW, status=1)
    assert owed() == [Erase("Zq7")]


@pytest.mark.parametrize("withheld", [True, False])
def test_a_validations_samples_are_an_export(tmp_path, monkeypatch, withheld):
    path, out = study_file(tmp_path, purpose_withheld=withheld), tmp_path / "samples.tsv"
    monkeypatch.setattr("gazeedge.study.live_export.running_companion", lambda: CompanionInfo("Zq7", "pi", str(path)))
    monkeypatch.setattr("gazeedge.cli._validate.run_validation", lambda *_, **__: out.touch())
    said = run("validate", "--out", out, status=int(withheld))
    assert ("before debriefing" in said, out.exists()) == (withheld, not withheld)
    assert ParticipantIndex("Zq7").noted("export") == ([] if withheld else [str(out)])


def test_exports_wait_for_debriefing(tmp_path, paired_with_nothing):
    kept = recorded(study_file(tmp_path / "a", purpose_withheld=True))
    unwanted = recorded(study_file(tmp_path / "b", purpose_withheld=True, participant="Yp3"))
    assert "gazeedge debrief" in run("export", kept, "-o", tmp_path / "a.csv", status=1)
    assert "knows of no recordings" in run("debrief", "Zq8", "keep", status=1)
    run("debrief", "Zq7", "KEEP")
    run("export", kept, "-o", tmp_path / "a.csv")
    run("report", unwanted, "-o", tmp_path / "b.html", status=1)
    run("debrief", "Yp3", "erase", "--yes", *NOW, status=1)
    assert (kept.exists(), unwanted.exists(), owed()) == (True, False, [Erase("Yp3")])


def test_past_the_retention_date_data_is_not_used_until_that_is_extended(tmp_path):
    path = study_file(tmp_path, agreed_until="2021-02-01", retain_until="2022-01-01")
    recording = recorded(path)
    assert "kept only until 2022-01-01" in run("export", recording, "-o", tmp_path / "a.csv", status=1)
    assert f"Run `gazeedge erase {path}`" in run("status")
    edit(path, "2022-01-01", "2199-01-01")
    run("study", "retain", path)
    run("export", recording, "-o", tmp_path / "a.csv")
    assert "Warnings" not in run("status")


@pytest.mark.parametrize("command", ["export", "report"])
def test_no_output_replaces_the_study_file(tmp_path, command):
    path = study_file(tmp_path)
    assert "never replaced" in run(command, recorded(path), "-o", path, status=1)
    assert read_study(path).participant == "Zq7"


def test_erasure_removes_what_a_killed_export_left(tmp_path, paired_with_nothing):
    recording, out = recorded(study_file(tmp_path / "study")), tmp_path / "out"
    out.mkdir()
    script = (
        "import os, pathlib; from gazeedge.cli import main; rename = pathlib.Path.replace;"
        "pathlib.Path.replace = lambda path, to: os._exit(9) if to.suffix == '.csv' else rename(path, to); main()"
    )
    assert subprocess.run([sys.executable, "-c", script, "export", recording, "-o", out / "day.csv"]).returncode == 9
    assert traces(out, b"radius95_px")
    assert "unfinished output" in run("erase", "Zq7", "--yes", *NOW, status=1)
    assert list(out.iterdir()) == []
