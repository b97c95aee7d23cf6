"""Pacing, on a simulated clock."""

import itertools

import pytest

from firmware_py.sources.playback import Playback
from gazeedge.records import Features
from gazeedge.startup.compiling import typical_rig


class World:
    def __init__(self, times_s, seconds=float("inf")):
        self.now_s = 1000.0
        cues = ((t_s, Features(t_s)) for t_s in times_s)
        self.source = Playback("capture", typical_rig(), cues, seconds, False, lambda: self.now_s, self.wait)

    def wait(self, seconds):
        self.now_s += seconds

    def play(self, cost_s=lambda number: 0.002):
        """Each frame's own time, and how late it was given."""
        self.source.start()
        given = []
        while not self.source.ended:
            before_s = self.now_s
            frame = self.source.read()
            assert self.now_s - before_s < 0.11
            if frame:
                assert frame.content.t_s == frame.t_s
                given.append((frame.t_s - self.source.zero_s, self.now_s - frame.t_s))
                self.wait(cost_s(len(given)))
        return given


def at_60_hz(seconds):
    return [number / 60 for number in range(60 * seconds)]


def test_frames_come_when_due_with_their_own_time_across_a_gap():
    times_s = [50.0, 50.033, 50.07, 58.0, 58.5]
    world = World(times_s)
    world.wait(20)  # no host yet
    own_s, late_s = zip(*world.play(), strict=True)
    assert own_s == pytest.approx(times_s, abs=1e-9)
    assert late_s == pytest.approx([0] * 5, abs=1e-9)


def test_seconds_count_from_the_first_frame():
    assert len(World((7 + number / 4 for number in itertools.count()), seconds=3).play()) == 12


def test_hiccups_lose_nothing():
    world = World(at_60_hz(20))
    given = world.play(lambda number: 0.6 if number % 250 == 0 else 0.008)
    assert (len(given), world.source.dropped_frames) == (1200, 0)
    assert given[-1][1] == pytest.approx(0)


def test_a_slow_reader_loses_frames_and_does_not_lag():
    world = World(at_60_hz(20))
    given = world.play(lambda number: 0.04)
    assert len(given) + world.source.dropped_frames == 1200
    assert len(given) == pytest.approx(500, abs=5)
    assert max(late_s for own_s, late_s in given if own_s > 4) <= 0.05


def test_nothing_from_a_pause_is_given_or_counted_as_dropped():
    world = World(at_60_hz(10))
    world.source.start()
    world.source.read()
    world.source.stop()
    world.wait(4.01)
    assert world.play()[0][0] == pytest.approx(4 + 1 / 60)
    assert world.source.dropped_frames == 0
