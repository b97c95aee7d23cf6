"""Which file gets what, and what happens when the disk or the clocks misbehave."""

import threading

import pytest
from msgspec.structs import replace

from gazeedge.analysis.timeline import Timeline
from gazeedge.errors import UserError
from gazeedge.host.companion import recorder
from gazeedge.host.companion.orders.spool import OrderSpool
from gazeedge.host.companion.recording_file import last_place
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason, StudyTerms
from gazeedge.host.recording.reader import Recording
from gazeedge.rig import Screen
from tools.harness.doubles import HELLO, RIG, START_S, Bench, in_loop, stored, stored_samples


@pytest.fixture
def path(tmp_path):
    return tmp_path / "p.sqlite"


async def record(bench, frames, hello=HELLO):
    bench.connect(hello)
    await bench.recorder.flush()
    for _ in range(frames):
        bench.frame()
    await bench.recorder.flush()


@in_loop
async def test_switching_sends_each_sample_to_exactly_one_file(path):
    second = path.with_name("next.sqlite")
    async with Bench(path).running() as bench:
        await record(bench, 3)
        bench.frame()
        await bench.recorder.switch(second)
        bench.frame()
        assert bench.companion.state().recording == str(second)
        await bench.recorder.switch(None)
        bench.frame()
        assert bench.companion.state().recording is None
    assert [[sample.sequence for sample in stored_samples(each)] for each in (path, second)] == [[0, 1, 2, 3], [4]]


@in_loop
async def test_another_rig_or_participant_gets_a_file_of_its_own(path):
    other = replace(HELLO, rig=replace(RIG, screen=Screen((1280, 720), (528.0, 297.0))))
    async with Bench(path, StudyTerms("P01")).running() as bench:
        await record(bench, 2)
        await record(bench, 3, other)
    assert last_place(path, StudyTerms("P02")) is None
    async with Bench(path, StudyTerms("P02")).running() as bench:
        await record(bench, 4, other)
    assert [len(stored_samples(path.with_stem(stem))) for stem in ("p", "p-2", "p-3")] == [2, 3, 4]


@in_loop
async def test_a_camera_whose_size_is_found_before_the_first_sample_starts_no_second_file(path):
    def sized(*size_px):
        return replace(HELLO, rig=replace(RIG, camera=replace(RIG.camera, size_px=size_px)))

    async with Bench(path).running() as bench:
        await record(bench, 0)
        bench.companion.mark("early")
        bench.recorder.write(lambda writer: writer.add_learner_state(bench.now_s, b"for the other size"))
        await record(bench, 2, sized(640, 480))
        await record(bench, 3, sized(320, 240))
    assert [len(stored_samples(path.with_stem(stem))) for stem in ("p", "p-2")] == [2, 3]
    assert b"for the other size" not in [state for _, state in stored(path, schema.LEARNER_STATES)]
    with Recording(path) as recording:
        assert (recording.header.rig, len(stored(path, schema.MARKERS))) == (sized(640, 480).rig, 1)


@in_loop
async def test_a_restart_resumes_from_the_last_stored_sample(path):
    async with Bench(path).running() as bench:
        await record(bench, 60)
    place = last_place(path, None)
    assert (place.boot, place.seq, place.host_s) == ("boot", 59, pytest.approx(START_S + 1, abs=1e-3))


@in_loop
async def test_a_marker_is_refused_until_the_device_answers_and_kept_from_then_on(path):
    async with Bench(path).running() as bench:
        with pytest.raises(UserError, match="when the device first connects"):
            bench.companion.mark("early")
        bench.connect()
        bench.companion.mark("at once")
    assert [marker.text for marker in stored(path, schema.MARKERS)] == ["at once"]


@in_loop
async def test_a_hung_disk_never_holds_up_gaze_and_its_loss_is_marked(path, monkeypatch):
    monkeypatch.setattr(recorder, "MAX_WAITING_SAMPLES", 50)
    hung = threading.Event()
    async with Bench(path).running() as bench:
        await record(bench, 0)
        bench.recorder.write(lambda _: hung.wait())
        for x_px in range(200):
            bench.frame(x_px)
        assert bench.companion.samples.latest.sample.gaze.x_px == 199
        hung.set()
    [gap] = stored(path, schema.GAPS)
    assert gap.reason == GapReason.WRITE_FAILED
    assert len(stored_samples(path)) + round((gap.end_s - gap.start_s) * 60) + 1 == 200


@in_loop
async def test_a_full_disk_is_reported_and_recording_resumes_with_room(path):
    def limit_pages(count):
        return bench.recorder.with_writer(lambda writer: writer._connection.execute(f"PRAGMA max_page_count={count}"))

    async with Bench(path).running() as bench:
        await record(bench, 10)
        await limit_pages(1)
        await record(bench, 600)
        assert "the disk is full" in bench.companion.state().notices[0]
        await limit_pages(100_000)
        await record(bench, 10)
        assert bench.companion.state().notices == ()
    assert len(stored_samples(path)) == 20
    assert [gap.reason for gap in stored(path, schema.GAPS)] == [GapReason.DISK_FULL]


@in_loop
async def test_a_missing_folder_is_reported_and_tried_again(tmp_path):
    path = tmp_path / "drive" / "p.sqlite"
    async with Bench(path).running() as bench:
        await record(bench, 5)
        assert bench.companion.state().notices[0].startswith("Not recording")
        path.parent.mkdir()
        await bench.recorder.flush()
    assert len(stored_samples(path)) == 5


@in_loop
async def test_a_step_of_the_date_moves_no_sample_and_a_sleep_is_marked(path):
    async with Bench(path).running() as bench:
        await record(bench, 60)
        bench.utc_step_s = -3600
        await record(bench, 60)
        bench.now_s += 1000
        bench.companion.tick()
    assert [sample.t_s for sample in stored_samples(path)] == pytest.approx([n / 60 for n in range(1, 121)], abs=1e-3)
    with Recording(path) as recording:
        assert [recording.utc_s(t_s) - START_S for t_s in (0.5, 1.5)] == pytest.approx([0.5, -3598.5], abs=1e-3)
    assert [gap.reason for gap in stored(path, schema.GAPS)] == [GapReason.HOST_ASLEEP]


@in_loop
async def test_a_pause_that_was_lifted_while_the_companion_was_stopped_is_recorded_as_lifted(path):
    spool = OrderSpool(path.with_name("orders"))
    bench = Bench(path, spool=spool)
    spool.utc = bench.clock
    async with bench.running():
        bench.connect(paused="paused from a host")
        bench.wait(2)
        for paused in (False, True):  # by commands that reach the device themselves
            bench.now_s += 20
            spool.note_paused(paused)
        bench.now_s += 20
        bench.wait(2)
    with Recording(path) as recording:
        gaps = [(round(gap.start_s), round(gap.end_s), gap.reason) for gap in Timeline(recording).gaps()]
    assert gaps == [(0, 22, GapReason.PAUSED), (22, 42, GapReason.HOST_ASLEEP), (42, 64, GapReason.PAUSED)]
