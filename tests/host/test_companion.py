"""The companion's controls, and what it tells the device, the recording and the researcher."""

import gc
import sys

import pytest

from gazeedge.host.companion.alerts import NO_GAZE
from gazeedge.host.companion.device_view import NO_RIG
from gazeedge.host.companion.orders.spool import OrderSpool
from gazeedge.host.recording import schema
from gazeedge.host.recording.entries import GapReason
from gazeedge.link import commands, events
from gazeedge.link.messages import Hello
from gazeedge.records import Click, ClickCheck, Saliency, Target
from tools.harness.doubles import HELLO, START_S, Bench, in_loop, stored, stored_samples, until


@pytest.fixture
def path(tmp_path):
    return tmp_path / "p.sqlite"


async def sensing(bench):
    await until(lambda: bench.evidence.emit)
    return bench.evidence.emit


@in_loop
async def test_evidence_goes_to_the_device_and_the_recording(path):
    async with Bench(path).running() as bench:
        bench.connect()
        emit = await sensing(bench)
        click, picture = Click(START_S, 10.0, 20.0), Saliency(START_S, "picture", 1, 2, b"\x01\xff")
        emit(click)
        emit(picture)
        bench.companion.teaching.add_target(Target(START_S, START_S + 1, 5.0, 6.0))
        bench.companion.on_event(events.Checked(START_S, ClickCheck(Click(77.0, 10.0, 20.0), 0.5)))
        await until(lambda: bench.link.of(commands.TakeSnapshot))
    assert bench.link.sent[:2] == [commands.AddClick(click), commands.SetSaliency(picture)]
    assert stored(path, schema.CLICKS) == [Click(0.0, 10.0, 20.0)]
    assert stored(path, schema.SALIENCY)[0].cells == picture.cells
    assert stored(path, schema.TARGETS) == [Target(0.0, 1.0, 5.0, 6.0)]
    assert stored(path, schema.CLICK_CHECKS) == [ClickCheck(Click(0.0, 10.0, 20.0), 0.5)]
    assert stored(path, schema.LEARNER_STATES) == [(0.0, b"learnt")]


@in_loop
async def test_nothing_is_sensed_until_the_device_says_that_it_is_not_paused(monkeypatch):
    bench, screens = Bench(), []
    monkeypatch.setattr(bench.companion.teaching, "sense", screens.append)
    bench.companion.on_event(events.Connected("boot", HELLO))
    bench.wait(3)
    bench.report()
    assert screens == [None] * 4 + [HELLO.rig.screen]


@pytest.mark.parametrize("who", ["page", "button"])
@in_loop
async def test_a_pause_stops_evidence_at_once_and_is_marked(path, who):
    async with Bench(path).running() as bench:
        bench.connect()
        emit = await sensing(bench)
        if who == "page":
            bench.companion.pause(True)
            assert bench.link.of(commands.Pause) == [commands.Pause(True)]
        else:
            bench.report(paused="button")
        emit(Click(START_S, 1.0, 1.0))  # one that was under way
        await until(lambda: bench.evidence.emit is None)
        bench.wait(10)
        assert bench.companion.state().paused
    assert not bench.link.of(commands.AddClick)
    assert bench.link.of(commands.SetSaliency)[-1].saliency.kind == "blank"
    assert [(gap.start_s, gap.end_s, gap.reason) for gap in stored(path, schema.GAPS)] == [(0, 10, GapReason.PAUSED)]


@in_loop
async def test_the_button_ends_a_pause_from_the_page_but_a_stale_report_does_not():
    async with Bench().running() as bench:
        bench.connect()
        pause = bench.companion.pause(True)
        bench.report(paused=None)
        assert bench.companion.state().paused
        assert (await bench.companion.settled(pause)).state == "confirmed"
        assert bench.companion.state().paused
        bench.report(paused=None)
        await sensing(bench)


@in_loop
async def test_what_an_unreachable_device_saw_during_a_pause_is_not_kept(path):
    async with Bench(path).running() as bench:
        bench.connect()
        bench.disconnect()
        bench.wait(5)
        bench.companion.pause(True)
        bench.wait(5)
        bench.connect()
        for second in range(1, 10):
            bench.frame(host_s=START_S + second)
    assert [sample.t_s for sample in stored_samples(path)] == pytest.approx([1, 2, 3, 4], abs=0.2)


@in_loop
async def test_a_pause_that_the_device_never_heard_survives_a_restart(tmp_path):
    spool = OrderSpool(tmp_path / "orders")
    Bench(spool=spool).companion.pause(True)
    bench = Bench(spool=spool)
    assert bench.companion.state().paused
    assert bench.companion.pause(False).state == "cancelled"
    assert not Bench(spool=spool).companion.state().paused
    Bench(spool=spool).companion.pause(True)
    bench = Bench(spool=spool)
    bench.connect()
    assert bench.companion.state().paused
    assert bench.link.of(commands.Pause) == [commands.Pause(True)]


@in_loop
async def test_off_hours_stop_everything_and_are_no_pause(path):
    async with Bench(path).running() as bench:
        bench.connect()
        await sensing(bench)
        bench.companion.hours = lambda t_s: t_s >= START_S + 4000
        bench.companion.tick()
        await until(lambda: bench.evidence.emit is None)
        bench.wait(4000)
        assert bench.companion.state().notices == ()
        await sensing(bench)
    assert bench.link.of(commands.WantGaze | commands.Pause) == [commands.WantGaze(False), commands.WantGaze(True)]
    assert [(gap.end_s, gap.reason) for gap in stored(path, schema.GAPS)] == [(4000, GapReason.OFF_HOURS)]


@in_loop
async def test_our_own_display_teaches_only_its_targets():
    async with Bench().running() as bench:
        bench.connect()
        emit = await sensing(bench)
        with bench.companion.teaching.own_display():
            emit(Click(START_S, 1.0, 1.0))
            bench.companion.teaching.add_target(Target(START_S, START_S + 1, 5.0, 6.0))
            await until(lambda: bench.evidence.emit is None)
        await sensing(bench)
    assert [type(command) for command in bench.link.sent[:2]] == [commands.SetSaliency, commands.AddTarget]
    assert not bench.link.of(commands.AddClick)


@in_loop
async def test_freeze_and_reset_reach_the_device_and_the_recording(path):
    async with Bench(path).running() as bench:
        companion = bench.companion
        assert companion.reset().state == "cancelled"
        bench.connect()
        freeze = companion.freeze(True)
        assert (freeze.state, companion.state().frozen) == ("pending", False)
        assert ((await companion.settled(freeze)).state, companion.state().frozen) == ("confirmed", True)
        await companion.settled(companion.freeze(False))
        await companion.settled(companion.reset())
    assert bench.link.of(commands.Freeze | commands.Reset) == [
        commands.Freeze(True),
        commands.Freeze(False),
        commands.Reset(),
    ]
    assert [each.change for each in stored(path, schema.LEARNING_CHANGES)] == ["freeze", "unfreeze", "reset"]


@in_loop
async def test_an_hour_without_gaze_warns_the_researcher_once(caplog):
    caplog.set_level("WARNING", "gazeedge")
    bench = Bench()
    bench.connect()
    bench.wait(3500)
    bench.frame(None)
    assert bench.companion.state().notices == ()
    bench.wait(200)
    assert bench.companion.state().notices == (NO_GAZE,)
    assert caplog.messages == [NO_GAZE]
    bench.frame()
    assert bench.companion.state().notices == ()


@in_loop
async def test_notices_gather_what_is_wrong():
    bench = Bench()
    bench.connect(Hello(None, "{}", "test", "camera"), notices=("The saved profile was damaged.",))
    assert bench.companion.state().notices == (NO_RIG, "The saved profile was damaged.")
    bench.disconnect()
    assert bench.companion.state().notices[0] == "No link to the device: no answer"


@in_loop
async def test_a_slow_subscriber_loses_the_oldest_samples_and_costs_others_nothing(path):
    async with Bench(path).running() as bench:
        bench.connect()
        with bench.companion.samples.subscribe(10) as slow, bench.companion.samples.subscribe(100) as quick:
            for x_px in range(100):
                bench.frame(x_px)
            assert [live.sample.gaze.x_px for live in await slow.take()] == list(range(90, 100))
            assert (slow.dropped, quick.dropped, len(await quick.take())) == (90, 0, 100)
    assert len(stored_samples(path)) == 100


@in_loop
async def test_memory_stays_flat(path):
    async def work(rounds):
        for _ in range(rounds):
            for _ in range(60):
                bench.frame()
                bench.companion.mark("trial")
            bench.companion.on_event(events.Checked(bench.now_s, ClickCheck(Click(0.0, 1.0, 1.0), 0.5)))
            bench.report()
            await bench.recorder.flush()
        gc.collect()
        return sys.getallocatedblocks()

    async with Bench(path).running() as bench:
        bench.connect()
        with bench.companion.samples.subscribe():
            settled = await work(130)
            assert await work(100) - settled < 1000  # a leak of one object a sample would be 6,000
