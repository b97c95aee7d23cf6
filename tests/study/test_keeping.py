"""A running companion keeps to its study file, and tells the researcher what goes wrong."""

import logging
import shutil
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from gazeedge.analysis.timeline import Timeline
from gazeedge.errors import UserError
from gazeedge.host.companion import alerts
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason
from gazeedge.host.recording.reader import Recording
from gazeedge.link import commands, events
from gazeedge.records import Click, ClickCheck, Diagnostics, Saliency
from gazeedge.study import participant_index
from gazeedge.study.file import read_study
from tests.recording.made import RIG, add_frames, looking, run, start
from tests.study.fast import Desk
from tests.study.made import at, edit, study_file
from tools.harness.doubles import HELLO, Bench, in_loop, stored, stored_samples, until

NOON = "2027-06-07 12:00"
COLUMNS = {
    "pupil_size": ("right_pupil_mm", "left_pupil_mm", "right_pupil_diameter_px", "left_pupil_diameter_px"),
    "eye_features": ("right_pupil_x_px", "left_glint0_y_px", "left_centre_x_px", "yaw_deg", "head_z_mm"),
}
TABLES = {"clicks": ("clicks", "click_checks"), "screen_maps": ("saliency",), "eye_features": ("learner_states",)}


async def running(path, when=NOON):
    desk = Desk(path, at(when))
    await desk.start()
    await desk.run(100)
    return desk


def times(desk):
    return [len(stored_samples(path)) for path in read_study(desk.path).day_files()]


def told(desk):
    return [command for _, command in desk.device.obeyed]


def resets(desk):
    return [t_s for t_s, command in desk.device.obeyed if command == commands.Reset()]


@pytest.mark.parametrize("kind", [None, "clicks", "screen_maps", "pupil_size", "eye_features"])
def test_what_may_not_be_stored_is_not_and_the_rest_is(tmp_path, kind):
    path, recording = study_file(tmp_path), tmp_path / "a.sqlite"
    if kind:
        edit(path, f"store_{kind} = true", f"store_{kind} = false")
    with start(recording, study=read_study(path).terms) as writer:
        add_frames(writer, range(30))
        writer.add_click(Click(0.1, 1.0, 2.0))
        writer.add_click_check(ClickCheck(Click(0.1, 1.0, 2.0), 0.5))
        writer.add_saliency(Saliency(0.0, "picture", 1, 1, b"\x01"))
        writer.add_learner_state(0.0, b"learnt")
    with closing(sqlite3.connect(recording)) as database:
        counts = {each: [f"count({name}) FROM samples" for name in COLUMNS.get(each, ())] for each in TABLES | COLUMNS}
        for each, queries in counts.items():
            queries += [f"count(*) FROM {name}" for name in TABLES.get(each, ())]
            there = [bool(database.execute(f"SELECT {query}").fetchone()[0]) for query in queries]
            assert not any(there) if each == kind else there[0]
    run("export", recording, "--format", "bids", "-o", tmp_path / "bids")
    if kind == "eye_features":
        assert "did not store eye features" in run("recompute", recording, "-o", tmp_path / "b.sqlite", status=1)


@in_loop
async def test_clicks_that_may_not_be_stored_do_not_reach_the_device(tmp_path):
    desk = await running(study_file(tmp_path))
    await until(lambda: desk.evidence.emit)
    desk.evidence.emit(Click(desk.now_s, 1.0, 1.0))
    edit(desk.path, "store_clicks = true", "store_clicks = false")
    await desk.run(40)
    desk.evidence.emit(Click(desk.now_s, 2.0, 2.0))
    await desk.run(40)
    await desk.stop()
    assert [each.click.x_px for each in told(desk) if isinstance(each, commands.AddClick)] == [1.0]
    assert sorted(len(stored(path, schema.CLICKS)) for path in read_study(desk.path).day_files()) == [0, 1]


@in_loop
async def test_the_researcher_at_set_up_is_not_tracked_and_enrolment_starts_cold_once(tmp_path):
    desk = await running(study_file(tmp_path, starts="2027-06-07 12:05"))
    assert (desk.frames_s, times(desk), desk.evidence.emit) == ([], [], None)
    await desk.run(400)
    await desk.stop()
    await desk.start()
    await desk.run(100)
    assert resets(desk) == desk.frames_s[:1] == [at("2027-06-07 12:05")]
    edit(desk.path, "12:05", "12:10")
    await desk.run(100)
    await desk.stop()
    assert resets(desk)[1:] == [at("2027-06-07 12:10")]


@in_loop
async def test_what_the_device_had_learnt_before_enrolment_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setattr("gazeedge.host.companion.core.TICK_S", 0.001)
    desk = Desk(study_file(tmp_path), at(NOON))
    await desk.start()
    enrolled, asked = desk.companion.enrolled, []
    desk.companion.enrolled = lambda: asked.append(True) or enrolled()
    desk.companion.link.tell(desk.device)
    await desk.companion.recorder.flush()
    asked.clear()
    await until(lambda: len(asked) > 1)  # the companion would have stored it by now; the scheduler has not had its turn
    await desk.run(100)
    await until(lambda: desk.companion.link.tell(desk.device) or commands.TakeSnapshot() in told(desk))
    await desk.stop()
    assert told(desk).index(commands.Reset()) < told(desk).index(commands.TakeSnapshot())


@in_loop
async def test_forgetting_reaches_back_before_a_new_enrolment(tmp_path):
    desk = await running(study_file(tmp_path, starts=NOON))
    edit(desk.path, NOON, "2027-06-07 12:01:40")
    await desk.run(100)
    assert await desk.companion.forget(600) == 10
    await desk.stop()
    assert times(desk) == [0]


@pytest.mark.parametrize("spoil", [lambda path: edit(path, "hours =", "horus ="), lambda path: path.unlink()])
@in_loop
async def test_nothing_is_recorded_while_the_file_is_invalid(tmp_path, spoil):
    desk = await running(study_file(tmp_path))
    text = desk.path.read_text()
    spoil(desk.path)
    await desk.run(100)
    assert len(desk.frames_s) == 5
    assert any("until the study file is valid" in notice for notice in desk.companion.state().notices)
    desk.path.write_text(text)
    await desk.run(100)
    assert times(desk) == [10]
    [path] = read_study(desk.path).day_files()
    assert {gap.reason for gap in stored(path, schema.GAPS)} == {GapReason.STUDY_INVALID, GapReason.LINK_LOST}
    edit(desk.path, "Zq7", "Zq8")
    with pytest.raises(UserError, match="another participant"):
        await desk.step()
    await desk.stop()


@in_loop
async def test_a_corrected_clock_is_followed_and_the_study_ends_by_itself(tmp_path):
    desk = await running(study_file(tmp_path, agreed_until="2027-06-08"))
    desk.wall_clock_ahead_s = 86_400.0
    await desk.run(100)
    assert times(desk) == [5, 5]
    desk.now_s += 86_400.0
    await desk.step()
    await until(desk.task.done)
    assert times(desk) == [5, 5]


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(("days", "recorded_meanwhile"), [(30, 0), (7, 5), (-30, 5), (-3000, 0)])
@in_loop
async def test_the_date_leaps_and_comes_back_and_the_study_goes_on(tmp_path, days, recorded_meanwhile, restart):
    desk = await running(study_file(tmp_path, starts="2027-01-01 00:00", agreed_until="2027-06-28"))
    desk.wall_clock_ahead_s = days * 86_400.0
    if restart:
        await desk.stop()
        await desk.start()
    await desk.run(100)
    assert any("date has leapt" in notice for notice in desk.companion.state().notices)
    desk.wall_clock_ahead_s = 0.0
    await desk.run(100)
    assert not desk.task.done()
    await desk.stop()
    assert times(desk) == [10 + recorded_meanwhile]
    [path] = read_study(desk.path).day_files()
    with Recording(path) as recording:
        assert recording.end_utc_s() == pytest.approx(desk.now_s, abs=30)
    assert (GapReason.DATE_IN_DOUBT in [gap.reason for gap in stored(path, schema.GAPS)]) == (not recorded_meanwhile)


@in_loop
async def test_a_computer_that_starts_in_the_past_records_as_soon_as_its_date_is_put_right(tmp_path):
    desk = Desk(study_file(tmp_path), at(NOON))
    desk.wall_clock_ahead_s = -3000 * 86_400.0
    await desk.start()
    await desk.run(100)
    desk.wall_clock_ahead_s = 0.0
    await desk.run(100)
    await desk.stop()
    assert times(desk) == [5]


@in_loop
async def test_a_pause_holds_in_the_recording_while_no_companion_runs(tmp_path):
    desk = await running(study_file(tmp_path))
    desk.companion.pause(True)
    await desk.run(40)
    await desk.stop()
    desk.now_s += 3600
    desk.awake_since_s = desk.now_s - 600
    await desk.start()
    await desk.run(40)
    await desk.stop()
    [path] = read_study(desk.path).day_files()
    with Recording(path) as recording:
        assert [gap.reason for gap in Timeline(recording).gaps()] == [GapReason.PAUSED]


def test_an_ended_study_does_not_start(tmp_path, paired_with_nothing):
    assert "has ended" in run("host", "--study", study_file(tmp_path, agreed_until="2020-02-01"), status=3)


@in_loop
async def test_a_damaged_file_is_left_alone_and_the_day_goes_on(tmp_path):
    desk = await running(study_file(tmp_path))
    await desk.stop()
    [first] = read_study(desk.path).day_files()
    first.write_bytes(b"spoilt" * 1000)
    await desk.start()
    await desk.run(100)
    await desk.stop()
    assert first.read_bytes() == b"spoilt" * 1000
    assert len(stored_samples(first.with_stem(f"{first.stem}-2"))) == 5


@pytest.mark.parametrize("control", ["forget", "pause"])
@in_loop
async def test_a_later_companion_lets_no_backlog_refill_what_was_forgotten_or_paused(tmp_path, control):
    desk = await running(study_file(tmp_path))
    await desk.stop(goodbye=False)  # killed, so the device goes on into its backlog
    for _ in range(4):
        await desk.step()
    start_s = desk.now_s - 1
    if control == "pause":
        desk.orders.add(commands.Pause(True))
    for _ in range(4):
        await desk.step()
    if control == "pause":
        OrderSender(None, desk.clock, desk.orders).give(commands.Pause(False))
    else:
        desk.orders.add(commands.Forget(start_s, desk.now_s - 1))
    await desk.step()
    await desk.start()
    await desk.run(40)
    assert not desk.orders.pending()
    await desk.stop()
    [path] = read_study(desk.path).day_files()
    with Recording(path) as recording:
        kept_s = {round(recording.utc_s(t_s)) for t_s, _ in recording.frame_times()}
    assert {t_s for t_s in desk.frames_s if t_s < start_s} <= kept_s
    assert not kept_s & set(range(round(start_s), round(start_s) + 80))
    assert desk.frames_s[-1] in kept_s
    assert GapReason.COMPANION_STOPPED in [gap.reason for gap in stored(path, schema.GAPS)]


@in_loop
async def test_short_sittings_without_gaze_add_up_and_sleep_does_not():
    bench = Bench()
    bench.connect()
    bench.companion.hours = lambda t_s: int(t_s) // 1000 % 2
    bench.now_s += 50_000
    bench.wait(7000)
    assert bench.companion.state().notices == ()
    bench.wait(1000)
    assert bench.companion.state().notices == (alerts.NO_GAZE,)


@in_loop
async def test_a_moved_camera_other_eyes_and_a_filling_disk_reach_the_log(tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    learnt = Diagnostics(None, (), 0, 0, None, camera_moves=3, visitor=False, frozen=False)
    bench, book = Bench(tmp_path / "a.sqlite"), participant_index.ParticipantIndex("Zq7")
    with book.logging():
        async with bench.running():
            bench.connect(diagnostics=learnt)
            assert bench.companion.state().notices == ()
            bench.report(diagnostics=replace(learnt, camera_moves=4))
            for _ in range(1900):
                bench.companion.on_event(events.Live(bench.now_s, looking(0.0, visitor=True)))
                bench.wait(1)
            for free in (10**8, 10**10):
                monkeypatch.setattr(shutil, "disk_usage", lambda _, free=free: SimpleNamespace(free=free))
                await bench.recorder.flush()
                bench.wait(1)
    said = run("status", "--study", study_file(tmp_path), status=1)
    for warning in (alerts.CAMERA_MOVED, alerts.OTHER_EYES, alerts.LOW_DISK):
        assert warning in said
    assert f"No longer: {alerts.LOW_DISK}" in said
    assert "No companion is running this study" in said


@pytest.mark.parametrize("lights", [RIG.lights, ()])
@in_loop
async def test_a_dead_led_is_named_though_gaze_goes_on(lights):
    bench, lit = Bench(), looking(0.0)
    bench.connect(replace(HELLO, rig=replace(RIG, lights=lights)))
    half_lit = replace(lit.features.right, glint1_px=None)
    unlit = replace(lit, features=replace(lit.features, right=half_lit, left=half_lit))
    for sample, seconds, warned in ((unlit, 290, False), (unlit, 20, bool(lights)), (lit, 1, False)):
        for _ in range(seconds):
            bench.companion.on_event(events.Live(bench.now_s, sample))
            bench.wait(1)
        assert bench.companion.state().notices == (alerts.NO_GLINTS,) * warned


def test_the_log_is_bounded(monkeypatch):
    monkeypatch.setattr(participant_index, "LOG_BYTES", 1000)
    book = participant_index.ParticipantIndex("Zq7")
    with book.logging():
        for number in range(500):
            logging.getLogger("gazeedge.host").warning("warning %d", number)
    assert sum(path.stat().st_size for path in book.folder.iterdir()) <= 2000
    assert book.log_path.read_text().endswith("warning 499\n")


@in_loop
async def test_a_resume_with_the_device_out_of_reach_senses_nothing_when_it_comes_back_paused():
    bench = Bench()
    bench.connect(paused="by the button")
    bench.disconnect()
    bench.companion.pause(False)
    assert bench.companion.state().paused
    bench.connect(paused="by the button")
    assert bench.companion.state().paused


@pytest.mark.parametrize("ticks_first", [True, False])
@in_loop
async def test_a_sleep_over_the_end_of_the_hours_is_off_hours_from_then(tmp_path, ticks_first):
    desk = await running(study_file(tmp_path, hours=["daily 09:00-13:00"]))
    asleep_s, desk.now_s = desk.now_s, at(NOON) + 22 * 3600
    if ticks_first:
        desk.companion.tick()
    await desk.run(100)
    await desk.stop()
    with Recording(min(read_study(desk.path).day_files())) as recording:
        gaps = [(recording.utc_s(gap.end_s), gap.reason) for gap in Timeline(recording).gaps()]
    assert asleep_s < at(NOON) + 3600
    assert gaps[-2:] == [(at(NOON) + 3600, GapReason.HOST_ASLEEP), (at(NOON) + 12 * 3600, GapReason.OFF_HOURS)]
