"""The link's promises, on a simulated network."""

import itertools
import random

import pytest

from gazeedge.kappa.stimulus_history import StimulusHistory
from gazeedge.link import device_end, host_end
from gazeedge.link.commands import (
    AddClick,
    Erase,
    Forget,
    Freeze,
    Reset,
    SelectParticipant,
    SetSaliency,
    TakeSnapshot,
)
from gazeedge.link.events import Answered, Checked, Connected, Disconnected, Ended, Gap, Live, Recorded
from gazeedge.link.messages import Break, DeviceStatus, End, Hello, LinkGapReason, Scored
from gazeedge.records import Click, ClickCheck, Diagnostics, Saliency
from gazeedge.snapshots import MAX_SNAPSHOT_BYTES
from tests.link.scenarios import Sitting, eventful_sitting
from tests.link.world import DEVICE, EPOCH_S, LOSSY, QUIET, World


def started(participant="P1", **options):
    world = World(frame_rate_hz=20, **options)
    host = world.add_host(participant=participant)
    world.run(2)
    return world, host


def reasons(host):
    return [gap.reason for gap in host.seen(Gap)]


def recorded_between(host, start_s, end_s):
    return [each for each in host.seen(Recorded) if start_s < each.place.host_s < end_s]


def leave(world, host):
    world.post(host.end.say_goodbye(host.now_s), host.address)
    world.hosts.remove(host)


@pytest.mark.parametrize(
    ("network", "seed", "clock_limit_s"), [(QUIET, 0, 0.002), (LOSSY, 1, 0.01)], ids=["quiet", "lossy"]
)
def test_an_outage_and_restarts_of_either_end(network, seed, clock_limit_s):
    sitting = eventful_sitting(network, seed)
    recorded = sitting.seen(Recorded)
    for earlier, later in itertools.pairwise(recorded):
        assert earlier.sample.fixation < later.sample.fixation
        assert earlier.place.host_s < later.place.host_s
    assert not sitting.unexplained_s()
    assert len(recorded) > 0.97 * len(sitting.world.published_s)
    assert {gap.reason for gap in sitting.seen(Gap)} == {LinkGapReason.DEVICE_RESTARTED}
    assert len(sitting.taught()) == len(set(sitting.taught())) > 170
    assert sitting.worst_clock_error_s() < clock_limit_s


def test_a_click_whose_answer_is_lost_is_resent_and_teaches_once():
    world, host = started()
    world.cut = lambda sender, receiver: sender == DEVICE
    answers = host.send(AddClick(Click(host.now_s, 1, 2)))
    world.run(6)
    assert (len(world.received(AddClick)), answers) == (1, [])
    world.outage(0)
    world.run(6)
    assert len(host.seen(Connected)) == 2
    assert (len(world.received(AddClick)), [answer.refused for answer in answers]) == (1, [False])


def test_a_restarted_device_gets_the_screens_map_but_no_old_click():
    world, host = started()
    host.send(SetSaliency(Saliency(host.now_s, "blank")))
    world.run(1)
    world.cut = lambda sender, receiver: sender == DEVICE
    answers = host.send(AddClick(Click(host.now_s, 1, 2)))
    world.run(1)
    world.restart_device()
    world.orders.clear()
    world.outage(0)
    world.run(8)
    assert {type(command) for command in world.received(object)} == {SelectParticipant, SetSaliency}
    assert answers[0].refused


def watching(**options):
    """A host whose picture has reached the device."""
    world, host = started(**options)
    host.send(SetSaliency(Saliency(host.now_s, "picture", 1, 2, b"\xff\0")))
    world.run(2)
    return world, host


def shown(world, t_s):
    """The brighter half of the map that a tracker would learn from at that time, or what stands in for it."""
    scenes = StimulusHistory(sceptical=False)
    for command in world.received(SetSaliency):
        scenes.show(command.saliency)
    prior = scenes.showing(t_s)
    return prior and (("left", "right")[prior.density.argmax()] if prior.kind == "saliency" else prior.kind)


@pytest.mark.parametrize("outage_s", [2, 30])
@pytest.mark.parametrize("changes", [False, True])
def test_a_picture_teaches_only_while_its_host_is_heard(outage_s, changes):
    world, host = watching()
    lost_s = world.device_s
    world.outage(1.1)
    assert (shown(world, lost_s - 0.3), shown(world, lost_s)) == ("left", None)
    if changes:
        host.send(SetSaliency(Saliency(host.now_s - 1.5, "picture", 1, 2, b"\0\xff")))  # slow to compute
    world.outage(outage_s - 1.1)
    world.run(6)
    assert shown(world, world.device_s) == ("right" if changes else "left")
    assert sum(command.saliency.changed for command in world.received(SetSaliency)) == 1 + changes


def test_a_picture_goes_with_its_host_and_comes_back_with_it():
    world, host = watching()
    other = world.add_host(participant="P1")
    world.run(2)
    assert shown(world, world.device_s) == "centre"
    leave(world, other)
    world.run(2)
    assert shown(world, world.device_s) == "left"
    leave(world, host)
    world.run(0.5)
    assert shown(world, world.device_s) is None


def test_what_the_backlog_cannot_hold_is_marked():
    sitting = Sitting(QUIET, 0, backlog_entries=120)
    sitting.run(1)
    sitting.outage(8)
    sitting.run(5)
    assert reasons(sitting.host) == [LinkGapReason.OVERFLOW]
    assert not sitting.unexplained_s()


def test_tracking_outlives_a_vanished_host_for_a_while_and_a_goodbye_not_at_all(monkeypatch):
    monkeypatch.setattr(device_end, "LINGER_S", 20)
    world, host = started()
    world.outage(19)
    assert world.device.gaze_wanted
    world.outage(6)
    assert not world.device.gaze_wanted
    world.run(6)
    assert [each.sample.fixation for each in host.seen(Recorded)] == list(range(len(world.published_s)))
    (gap,) = host.seen(Gap)
    assert gap.reason == LinkGapReason.NOT_WANTED
    assert gap.start_host_s - EPOCH_S == pytest.approx(22, abs=0.3)
    leave(world, host)
    world.run(0.5)
    assert not world.device.gaze_wanted


def test_a_backlog_never_goes_to_another_participant():
    world, first = started()
    world.hosts.clear()
    world.run(5)
    handover = len(world.published_s)
    second = world.add_host(participant="P2", resume=first.seen(Recorded)[-1].place)
    world.run(3)
    assert min(each.sample.fixation for each in second.seen(Recorded) + second.seen(Live)) >= handover
    assert reasons(second) == [LinkGapReason.OTHER_PARTICIPANT]

    leave(world, second)
    again = world.add_host(participant="P1", resume=first.seen(Recorded)[-1].place)
    world.run(3)
    labels = [{each.sample.fixation for each in host.seen(Recorded)} for host in (again, second)]
    assert handover - 1 in labels[0]
    assert not labels[0] & labels[1]


def test_a_second_program_neither_disturbs_nor_sees_the_participant():
    world, host = started()
    tool = world.add_host(participant="P2", want_gaze=False)
    answers = tool.send(Reset())
    world.run(1)
    world.device.report(DeviceStatus(Diagnostics(None, (), 1, 2, None, 0, False, False), participant="P1"))
    world.run(1)
    leave(world, tool)
    world.run(1)
    assert "another participant" in answers[0].text
    assert world.received(object) == [SelectParticipant("P1")]
    assert world.device.gaze_wanted
    assert (tool.seen(Recorded), tool.seen(Live), tool.seen(DeviceStatus)[0].diagnostics) == ([], [], None)
    assert host.seen(DeviceStatus)[0].diagnostics.clicks_learnt == 2


def test_forgetting_reaches_the_backlog():
    world, host = started()
    resume, start_s = host.seen(Recorded)[-1].place, host.now_s + 1
    world.run(3)
    host.send(Forget(start_s, start_s + 1))
    world.run(1)
    later = world.add_host(participant="P1", resume=resume)
    world.run(2)
    assert reasons(later) == [LinkGapReason.FORGOTTEN]
    assert not recorded_between(later, start_s + 0.005, start_s + 0.995)
    assert len(recorded_between(later, start_s + 1, start_s + 2)) >= 19


def test_erasing_empties_the_backlog_and_stops_tracking_for_a_vanished_host():
    world, host = started()
    world.hosts.clear()
    world.run(2)
    world.add_host(want_gaze=False).send(Erase("P1"))
    world.run(1)
    assert not world.device.gaze_wanted
    erased = len(world.published_s)
    later = world.add_host(participant="P1", resume=host.seen(Recorded)[0].place)
    world.run(2)
    assert later.seen(Recorded)[0].sample.fixation == erased
    assert reasons(later)[0] == LinkGapReason.ERASED


def test_breaks_checks_a_new_hello_and_the_end_arrive_in_order_through_loss():
    world, host = started(network=LOSSY, seed=3)
    world.run(4)
    hello = Hello(None, "{}", "0", "capture", source_zero_s=5.0)
    world.device.introduce(hello)
    world.device.publish(Scored(ClickCheck(Click(world.device_s, 1, 2), 0.5)), "P1")
    world.device.publish(Break(world.device_s, LinkGapReason.CAMERA), "P1")
    world.device.publish(End(world.device_s + 0.001), "P1")
    world.run(4)
    rare = host.seen(Connected | Checked | Gap | Ended)
    assert [type(event) for event in rare[1:5]] == [Connected, Checked, Gap, Ended]
    assert (rare[1].hello, rare[3].reason) == (hello, LinkGapReason.CAMERA)


def test_the_largest_snapshot_does_not_delay_gaze():
    world = World()
    world.snapshot = random.Random(0).randbytes(MAX_SNAPSHOT_BYTES)
    host = world.add_host()
    world.run(1)
    answers = host.send(TakeSnapshot())
    while not answers and world.now_s < 60:
        world.run(0.01)
        assert host.now_s - host.seen(Live)[-1].host_s < 0.025
    assert answers[0].payload == world.snapshot


@pytest.mark.parametrize("rate_hz", [30, 60, 120])
def test_a_steady_stream_costs_one_packet_a_sample_and_is_acknowledged_with_the_probes(rate_hz):
    world = World(frame_rate_hz=rate_hz)
    host = world.add_host()
    world.run(2)
    world.wire, before = [], len(host.seen(Live))
    world.run(2)
    samples, probes = len(host.seen(Live)) - before, 2 / host_end.PROBE_INTERVAL_S
    from_device = sum(sender == DEVICE for _, sender, _ in world.wire)
    assert samples >= 2 * rate_hz - 1
    assert from_device <= samples + probes + 2
    assert len(world.wire) - from_device <= probes + 1


@pytest.mark.parametrize("to_device", [True, False])
def test_in_a_steady_stream_a_lost_command_or_answer_does_not_wait_for_a_probe(to_device):
    world = World()
    host = world.add_host()
    world.run(2)
    for _ in range(5):  # at different times between two probes
        world.cut = lambda sender, receiver: (receiver == DEVICE) == to_device
        answers = host.send(Freeze(True))
        world.run(0.004)
        assert not answers
        world.outage(0)
        world.run(0.1)
        assert answers
        world.run(0.2)


@pytest.mark.parametrize("step_s", [3600, -3600])
def test_a_jump_between_the_clocks_is_noticed_before_a_click_is_sent(step_s):
    """As after a sleep that the host's clock did not count, or a virtual machine's pause."""
    world, host = started()
    world.outage(5)
    host.clock_step_s = step_s
    host.end.disconnect("slept")
    host.send(AddClick(Click(host.now_s, 0, 0)))
    clicked_s = world.device_s
    world.run(3)
    assert world.received(AddClick)[0].click.t_s == pytest.approx(clicked_s, abs=0.002)
    times_s = [each.place.host_s for each in host.seen(Recorded)]
    assert times_s == sorted(times_s)


def test_the_host_may_change_address():
    world, host = started()
    host.address = ("elsewhere", 9)
    world.run(8)
    assert len(host.seen(Recorded)) >= len(world.published_s) - 1 > 150


def test_commands_for_an_absent_device_are_bounded_and_stale_clicks_dropped():
    world, host = started()
    world.outage(5)
    clicks = [host.send(AddClick(Click(host.now_s, 0, 0))) for _ in range(1100)]
    freeze = host.send(Freeze(True))
    assert sum(map(len, clicks)) == 77
    world.outage(12)
    world.run(5)
    assert all(answers[0].refused for answers in clicks)
    assert (world.received(AddClick), freeze[0].refused) == ([], False)
    assert [each.reason for each in host.seen(Disconnected)] == [host_end.NO_ANSWER]


def test_an_order_goes_with_its_connection():
    world, host = started()
    world.outage(0.1)
    host.end.submit_order("0" * 16, Reset(), host.now_s)
    world.outage(8)
    world.run(6)
    assert host.end.connected
    assert (world.received(Reset), host.seen(Answered)) == ([], [])


def sleep_on_a_packet(world, host, duration_s):
    """The host stops with a packet in its socket, and reads it on waking."""
    world.hosts.remove(host)
    world.wire = []
    world.run(0.3)
    waiting = [data for data, sender, _ in world.wire if sender == DEVICE]
    world.wire = None
    world.run(min(duration_s, 6))
    world.now_s += max(0, duration_s - 6)
    for data in waiting:
        host.end.receive(data, DEVICE, host.now_s)
    world.hosts.append(host)


@pytest.mark.parametrize("duration_s", [3, 100, 8 * 3600])
@pytest.mark.parametrize("network", [QUIET, LOSSY], ids=["quiet", "lossy"])
def test_samples_come_within_seconds_of_waking(duration_s, network):
    for seed in range(3):
        world, host = started(network=network, seed=seed)
        world.run(2 + seed / 7)
        sleep_on_a_packet(world, host, duration_s)
        woke_s = host.now_s
        world.run(1 if network is QUIET and duration_s > 3 else 8)
        assert host.seen(Live)[-1].host_s > woke_s
        assert duration_s == 3 or host.seen(Disconnected)[0].reason == host_end.WOKE


def test_a_stopped_device_does_not_obey_what_waited_in_its_socket():
    world, host = started()
    world.wire = []
    host.end.submit_order("0" * 16, Reset(), host.now_s)
    world.outage(0.1)
    waiting = [(data, sender) for data, sender, receiver in world.wire if receiver == DEVICE]
    world.now_s += 100
    for data, sender in waiting:
        world.device.receive(data, sender, world.device_s)
    world.outage(0)
    world.run(3)
    assert host.end.connected
    assert world.received(Reset) == []
