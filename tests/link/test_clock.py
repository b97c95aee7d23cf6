import random
import time

import pytest

from gazeedge.link.clock import ClockMap, HostClock


def probe(clock, device_s_at, start_s, end_s, jitter_s):
    chance = random.Random(start_s)
    for step in range(int((end_s - start_s) * 4)):
        sent_s = start_s + step / 4
        stamped_s = sent_s + chance.uniform(0, jitter_s)
        clock.add(sent_s, device_s_at(stamped_s), stamped_s + chance.uniform(0, jitter_s))


@pytest.mark.parametrize("drift", [-100e-6, 100e-6])
def test_drift_is_learnt_well_enough_to_cross_a_minute_without_probes(drift):
    clock = ClockMap()
    probe(clock, lambda host_s: 5 + host_s * (1 + drift), 0, 300, jitter_s=0.002)
    assert clock.to_device_s(360) == pytest.approx(5 + 360 * (1 + drift), abs=0.001)
    assert clock.to_host_s(clock.to_device_s(360)) == pytest.approx(360, abs=1e-9)


def test_a_jump_withdraws_trust_until_the_new_offset_is_known():
    clock = ClockMap()
    probe(clock, lambda host_s: host_s, 0, 60, jitter_s=0.002)
    probe(clock, lambda host_s: host_s + 1, 60, 60.25, jitter_s=0.002)
    assert not clock.ready
    probe(clock, lambda host_s: host_s + 1, 61, 63, jitter_s=0.002)
    assert clock.ready
    assert clock.to_device_s(63) == pytest.approx(64, abs=0.001)


def test_a_clock_being_slewed_hard_is_followed():
    clock = ClockMap()
    for start_s in range(0, 120, 5):
        probe(clock, lambda host_s: host_s * 1.0005, start_s, start_s + 5, jitter_s=0.001)
        assert clock.to_device_s(start_s + 5) == pytest.approx((start_s + 5) * 1.0005, abs=0.003)


def test_host_time_ignores_steps_of_the_wall_clock_and_never_starts_before_a_recording_ends(monkeypatch):
    clock, wall_s = HostClock(), time.time()
    monkeypatch.setattr(time, "time", lambda: wall_s - 3600)
    assert clock() == pytest.approx(wall_s, abs=60)
    assert HostClock(not_before_s=wall_s)() >= wall_s
