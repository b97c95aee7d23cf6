"""`gazeedge collect`: what arrives in the folder, and what later reaches or names it."""

import asyncio
import errno
import os
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from gazeedge.host.recording.collected import find_boxes, missing_copies, read_box
from gazeedge.host.recording.entries import Gap, GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.study.collection import collecting, copying, daily_collection
from gazeedge.study.file import read_study
from gazeedge.study.participant_index import ParticipantIndex
from tests.recording.made import add_frames, record, run, start
from tests.study.made import at, edit, study_file, traces
from tests.study.test_forgetting import SECRET, count, forget_15, recorded_hour
from tools.harness.doubles import Bench, in_loop, until

NOW = ("--wait", 0)


@pytest.fixture
def key(tmp_path):
    """The private key's file, and the public key."""
    return tmp_path / "lab.key", run("study", "keygen", tmp_path / "lab.key").split()[0]


def copies(folder):
    return sorted(path for own in find_boxes(folder) for path in own.glob("*.sqlite*"))


def test_todays_open_file_arrives_whole_and_only_what_is_new_is_copied_again(tmp_path):
    closed, out = recorded_hour(tmp_path / "study"), tmp_path / "out"
    study = read_study(tmp_path / "study" / "study.toml")
    with start(closed.with_stem(f"{closed.stem}-2"), time.time(), study=study.terms) as writer:
        add_frames(writer, range(100))
        writer.flush()
        assert "2 copied and verified, 0 unchanged" in run("collect", out)
        assert "0 copied and verified, 2 unchanged" in run("collect", out)
        add_frames(writer, range(100, 150))
        writer.flush()
        assert "1 copied and verified, 1 unchanged" in run("collect", out)
    [own] = find_boxes(out)
    assert [count(path) for path in copies(out)] == [150, 60]
    assert len(list(own.iterdir())) == 3
    assert missing_copies(own, read_box(own)) == []
    assert os.name != "posix" or all(path.stat().st_mode & 0o077 == 0 for path in (own, *own.iterdir()))


def spoil(path):
    path.write_bytes(path.read_bytes().replace(SECRET, SECRET.upper()))


@pytest.mark.parametrize("harm", [spoil, Path.unlink, lambda path: path.with_name("box.json").write_text("{")])
def test_a_harmed_copy_is_made_again(tmp_path, harm):
    recorded_hour(tmp_path / "study")
    run("collect", tmp_path / "out")
    [copy] = copies(tmp_path / "out")
    content = copy.read_bytes()
    harm(copy)
    assert "1 copied" in run("collect", tmp_path / "out")
    assert copy.read_bytes() == content


def test_a_copy_that_reads_back_wrong_never_appears_and_a_damaged_original_stops_no_other(tmp_path, monkeypatch):
    file = recorded_hour(tmp_path / "study")
    with monkeypatch.context() as patch:
        patch.setattr(copying.shutil, "copyfile", lambda source, target: target.write_bytes(source.read_bytes()[:-1]))
        assert "reads back differently" in run("collect", tmp_path / "out", status=1)
    assert copies(tmp_path / "out") == []
    file.with_name("Zq7-2021-01-01.sqlite").write_bytes(file.read_bytes()[:20_000])
    assert "Zq7-2021-01-01.sqlite: the recording is damaged" in run("collect", tmp_path / "out", status=1)
    assert [path.name for path in copies(tmp_path / "out")] == [file.name]


def test_another_recording_of_the_same_name_never_replaces_a_copy(tmp_path):
    file = recorded_hour(tmp_path / "study")
    run("collect", tmp_path / "out")
    file.unlink()
    record(file, range(5), study=read_study(tmp_path / "study" / "study.toml").terms)
    run("collect", tmp_path / "out")
    assert sorted(map(count, copies(tmp_path / "out"))) == [5, 60]


def test_places_that_cannot_be_right_are_refused(tmp_path):
    assert "nothing has been recorded" in run("collect", tmp_path / "out", status=1)
    file = recorded_hour(tmp_path / "study")
    assert "found twice" in run("collect", file.parent / "out", status=1)
    assert "cannot collect there" in run("collect", tmp_path / "no drive" / "out", status=1)
    assert "give FOLDER" in run("collect", status=2)
    assert "no age public key" in run("collect", tmp_path / "out", "--encrypt-to", "age1nonsense", status=1)


def test_encrypted_copies_show_nothing_and_the_lab_gets_them_back(tmp_path, key):
    out, plain = tmp_path / "out", tmp_path / "plain"
    file = recorded_hour(tmp_path / "study", collect_folder=str(out))
    run("collect")
    edit(tmp_path / "study" / "study.toml", "collect_public_keys = []", f'collect_public_keys = "{key[1]}"')
    assert "1 encrypted and verified" in run("collect")
    assert [path.name for path in copies(out)] == [f"{file.name}.age"]
    assert traces(out, SECRET, b"SQLite") == []
    assert "1 written" in run("decrypt", out, "--key", key[0], "-o", plain)
    assert "0 written, 1 unchanged" in run("decrypt", out, "--key", key[0], "-o", plain)
    assert [count(path) for path in copies(plain)] == [60]
    assert [missing_copies(own, read_box(own)) for own in find_boxes(plain)] == [[]]

    run("study", "keygen", tmp_path / "other.key")
    assert "with that key" in run("decrypt", out, "--key", tmp_path / "other.key", "-o", tmp_path / "p2", status=1)
    copies(out)[0].write_bytes(b"half")
    assert "sync may be unfinished" in run("decrypt", out, "--key", key[0], "-o", tmp_path / "p2", status=1)
    assert "never replaced" in run("study", "keygen", key[0], status=1)
    edit(tmp_path / "study" / "study.toml", key[1], key[0].read_text().split()[-1])
    said = run("collect", status=1)
    assert "is the private key" in said
    assert "AGE-SECRET" not in said


def test_ages_own_program_reads_the_key_and_the_copies(tmp_path, key, program):
    recorded_hour(tmp_path / "study")
    run("collect", tmp_path / "out", "--encrypt-to", key[1])
    [copy] = copies(tmp_path / "out")
    subprocess.run([program("age"), "-d", "-i", key[0], "-o", tmp_path / "a.sqlite", copy], check=True)
    assert count(tmp_path / "a.sqlite") == 60


@pytest.mark.parametrize("encrypted", [False, True])
@pytest.mark.parametrize("original", ["kept", "gone"])
def test_forgetting_reaches_collected_copies_or_names_them(tmp_path, key, encrypted, original):
    file, out = recorded_hour(tmp_path / "study"), tmp_path / "out"
    run("collect", out, *["--encrypt-to", key[1]] * encrypted)
    if original == "gone":
        file.unlink()
    outcome = forget_15()
    assert outcome.failures == []
    assert "a sync tool or a person has carried away" in outcome.out_of_reach[-1]
    run("decrypt", out, "--key", key[0], "-o", tmp_path / "plain")
    if encrypted and original == "gone":
        assert f"An encrypted copy whose original has gone: {copies(out)[0]}" in outcome.out_of_reach
    else:
        assert (outcome.samples, count(copies(tmp_path / "plain")[0]), traces(tmp_path, SECRET)) == (15, 45, [])


@pytest.mark.parametrize("encrypted", [False, True])
def test_a_killed_collection_keeps_its_key_and_its_last_copy_is_forgotten_in(tmp_path, key, monkeypatch, encrypted):
    recorded_hour(tmp_path / "study")
    study, out = read_study(tmp_path / "study" / "study.toml"), tmp_path / "out"
    record(study.day_file("2021-01-01"), utc_s=at("2021-01-01 12:00"), study=study.terms)

    def killed_after_the_second(source, *rest):
        copy = copying.copy_recording(source, *rest)
        if "2021" not in source.name:
            raise SystemExit
        return copy

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(collecting, "copy_recording", killed_after_the_second)
        collecting.collect("Zq7", study.protocol, study, out, [key[1]] * encrypted)
    assert len(copies(out)) == 2
    assert "has carried away" in forget_15().out_of_reach[-1]
    assert f"0 {'encrypted' if encrypted else 'copied'} and verified, 2 unchanged" in run("collect", out)
    run("decrypt", out, "--key", key[0], "-o", tmp_path / "plain")
    assert traces(tmp_path, SECRET) == []


def test_a_damaged_manifest_never_lets_plain_copies_into_an_encrypted_folder(tmp_path, key):
    recorded_hour(tmp_path / "study")
    run("collect", tmp_path / "out", "--encrypt-to", key[1])
    copies(tmp_path / "out")[0].with_name("box.json").write_text("{")
    assert "give --encrypt-to" in run("collect", tmp_path / "out", status=1)
    assert traces(tmp_path / "out", SECRET) == []


def test_what_is_forgotten_does_not_stay_in_a_full_folder(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    recorded_hour(tmp_path / "study")
    run("collect", tmp_path / "out")
    with monkeypatch.context() as patch:
        patch.setattr(copying, "_copy", full)
        patch.setattr(collecting, "shutil", SimpleNamespace(disk_usage=lambda _: SimpleNamespace(free=0)))
        assert "No space left" in forget_15().failures[0]
        assert traces(tmp_path, SECRET) == []
        assert ".sqlite: No space left" in run("collect", tmp_path / "out", status=1)
    run("collect", tmp_path / "out")
    assert [count(copy) for copy in copies(tmp_path / "out")] == [45]


def test_one_participants_missing_folder_does_not_stop_the_next(tmp_path):
    recorded_hour(tmp_path / "study", collect_folder=str(tmp_path / "no drive" / "out"))
    recorded_hour(tmp_path / "other", participant="Zq8", collect_folder=str(tmp_path / "out"))
    assert "cannot collect there" in run("collect", status=1)
    assert len(copies(tmp_path / "out")) == 1


def test_a_stick_that_has_been_taken_away_is_named(tmp_path, paired_with_nothing):
    recorded_hour(tmp_path / "study")
    run("collect", tmp_path / "stick")
    shutil.rmtree(tmp_path / "stick")
    assert f"not there now: {tmp_path / 'stick'}" in forget_15().out_of_reach[0]
    assert f"not there now: {tmp_path / 'stick'}" in run("erase", "Zq7", "--yes", *NOW, status=1)


def test_debriefing_releases_the_copies_and_erasure_removes_only_theirs(tmp_path, key, paired_with_nothing):
    out, plain = tmp_path / "out", tmp_path / "plain"
    recorded_hour(tmp_path / "study", purpose_withheld=True)
    recorded_hour(tmp_path / "other", participant="Zq8")
    run("collect", out, "--encrypt-to", key[1])

    def debriefing():
        run("decrypt", out, "--key", key[0], "-o", plain)
        with Recording(copies(plain)[0]) as recording:
            return recording.debriefing

    assert debriefing() is None
    assert "Collected copies released" in run("debrief", "Zq7", "keep")
    assert debriefing() == "keep"
    (tmp_path / "study").rename(tmp_path / "renamed")
    receipt = run("erase", "Zq7", "--yes", *NOW, status=1)  # the device does not answer
    assert "The collected copies in" in receipt.split("Not reached")[0]
    assert "has carried away" in receipt.split("Not reached")[1]
    assert [own.name[:3] for own in out.iterdir()] == ["Zq8"]
    assert traces(tmp_path / "renamed", SECRET) == []
    assert "erase this copy too" in run("decrypt", out, "--key", key[0], "-o", plain)
    run("erase", "Zq7", "--in", plain, "--yes", *NOW, status=1)
    assert [own.name[:3] for own in plain.iterdir()] == ["Zq8"]


@pytest.mark.parametrize(
    ("collected", "gap", "asked", "quiet"),
    [
        ("06-11 17:01", None, "06-14 08:00", None),  # from Friday to Monday
        ("06-11 17:01", GapReason.COMPANION_STOPPED, "06-15 23:00", None),
        ("06-11 17:01", None, "06-16 08:00", "Nothing has been collected since 2027-06-11 17:01"),
        ("06-11 17:01", GapReason.LINK_LOST, "06-11 18:00", "(link lost). Its last gaze was at 2027-06-11 16:00"),
        ("06-14 17:01", None, "06-14 18:00", None),
        ("06-15 17:01", None, "06-15 18:00", "seen nobody in 17 recording hours"),
    ],
)
def test_a_box_is_quiet_only_if_it_should_have_been_heard_from(tmp_path, monkeypatch, collected, gap, asked, quiet):
    path = study_file(tmp_path, hours=["Mon-Fri 09:00-17:00"], collect_folder="out")
    study = read_study(path)
    Path(study.folder).mkdir()
    with start(study.day_file("2027-06-11"), at("2027-06-11 16:00"), study=study.terms) as writer:
        add_frames(writer, range(60))
        if gap:
            writer.add_gap(Gap(1.0, 3600.0, gap))
    monkeypatch.setattr(collecting.time, "time", lambda: at(f"2027-{collected}"))
    run("collect", "--study", path)
    said = read_box(find_boxes(tmp_path / "out")[0]).why_quiet(at(f"2027-{asked}"))
    assert quiet in said if quiet else said is None


@in_loop
async def test_a_companion_collects_by_itself_and_says_when_it_cannot(tmp_path, monkeypatch):
    monkeypatch.setattr(daily_collection, "LOOK_INTERVAL_S", 0.01)
    monkeypatch.setattr(daily_collection, "SETTLING_S", 0.0)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    recorded_hour(tmp_path / "study", collect_folder=str(tmp_path / "drive" / "out"))
    path, bench = tmp_path / "study" / "study.toml", Bench()
    study = read_study(path)
    task = asyncio.create_task(daily_collection.DailyCollection(bench.companion, lambda: (path, study)).run())
    await until(lambda: any("cannot collect there" in notice for notice in bench.companion.state().notices))
    (tmp_path / "drive").mkdir()
    bench.now_s += daily_collection.RETRY_S
    await until(lambda: not bench.companion.state().notices)
    task.cancel()
    assert [count(copy) for copy in copies(tmp_path / "drive" / "out")] == [60]
    assert ParticipantIndex("Zq7").noted("collection")


@in_loop
async def test_a_collection_that_hangs_is_ended_and_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(daily_collection, "LOOK_INTERVAL_S", 0.01)
    monkeypatch.setattr(daily_collection, "SETTLING_S", 0.0)
    monkeypatch.setattr(daily_collection, "TIME_LIMIT_S", 0.05)
    killed = []
    hanging = SimpleNamespace(poll=lambda: None, kill=lambda: killed.append(True))
    monkeypatch.setattr(daily_collection.subprocess, "Popen", lambda *_, **__: hanging)
    path, bench = study_file(tmp_path, collect_folder="out"), Bench()
    study = read_study(path)
    task = asyncio.create_task(daily_collection.DailyCollection(bench.companion, lambda: (path, study)).run())
    await until(lambda: any("did not finish" in notice for notice in bench.companion.state().notices))
    task.cancel()
    assert killed == [True]


def test_the_last_days_arrive_when_a_companion_finds_the_study_ended(tmp_path, paired_with_nothing):
    path = study_file(tmp_path, agreed_until="2020-01-02", collect_folder="out")
    study = read_study(path)
    Path(study.folder).mkdir()
    record(study.day_file("2020-01-01"), utc_s=at("2020-01-01 12:00"), study=study.terms)
    run("host", "--study", path, status=3)
    assert [count(copy) for copy in copies(tmp_path / "out")] == [120, 0]
    assert read_box(find_boxes(tmp_path / "out")[0]).ended
