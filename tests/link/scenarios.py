"""The promised scenarios. `python -m tests.link.scenarios SEEDS` prints their figures."""

import sys

from gazeedge.link.commands import AddClick
from gazeedge.link.events import Gap, Recorded
from gazeedge.records import Click
from tests.link.world import EPOCH_S, LOSSY, QUIET, World


class Sitting:
    """A participant who clicks twice a second, while hosts and devices come and go."""

    def __init__(self, network, seed, **device_options):
        self.world = World(network, seed, drift_ppm=100 if seed % 2 else -100, **device_options)
        self.host = self.world.add_host(participant="P1")
        self.earlier_events = []
        self.clicked_s = []

    def run(self, duration_s):
        for _ in range(round(2 * duration_s)):
            self.host.send(AddClick(Click(self.host.now_s, len(self.clicked_s), 0)))
            self.clicked_s.append(self.world.now_s)
            self.world.run(0.5)

    def outage(self, duration_s):
        self.world.cut = lambda sender, receiver: True
        self.run(duration_s)
        self.world.cut = lambda sender, receiver: False

    def restart_host(self, down_s):
        self.earlier_events += self.host.events
        self.host.events = []
        self.world.hosts.clear()
        self.world.run(down_s)
        self.host = self.world.add_host(participant="P1", resume=self.seen(Recorded)[-1].place)

    def seen(self, kind):
        return [event for event in self.earlier_events + self.host.events if isinstance(event, kind)]

    def taught(self):
        return [command.click.x_px for command in self.world.received(AddClick)]

    def unexplained_s(self):
        """The times of samples that were neither recorded nor inside a gap, up to the last one recorded."""
        labels = {each.sample.fixation for each in self.seen(Recorded)}
        missing_s = (EPOCH_S + self.world.published_s[label] for label in range(max(labels)) if label not in labels)
        first_s, gaps = self.seen(Recorded)[0].place.host_s, self.seen(Gap)
        return [t for t in missing_s if t > first_s and not any(gap.start_host_s < t < gap.end_host_s for gap in gaps)]

    def worst_clock_error_s(self):
        """Over every sample's host time and every click's device time."""
        world = self.world
        errors_s = [
            each.place.host_s - EPOCH_S - world.published_s[each.sample.fixation] for each in self.seen(Recorded)
        ]
        errors_s += [
            world.true_s(command.click.t_s, zero_s) - self.clicked_s[int(command.click.x_px)]
            for _, zero_s, command in world.orders
            if isinstance(command, AddClick)
        ]
        return max(map(abs, errors_s))


def eventful_sitting(network, seed):
    sitting = Sitting(network, seed)
    sitting.run(25)
    sitting.outage(60)
    sitting.run(30)
    sitting.restart_host(down_s=8)
    sitting.run(15)
    sitting.world.restart_device()
    sitting.run(20)
    return sitting


if __name__ == "__main__":
    for name, network in (("quiet", QUIET), ("lossy", LOSSY)):
        for seed in range(int(sys.argv[1])):
            run = eventful_sitting(network, seed)
            print(
                f"{name} seed {seed}: {len(run.seen(Recorded))} of {len(run.world.published_s)} samples recorded,",
                f"{len(run.unexplained_s())} unexplained, {len(run.taught())} clicks taught,",
                f"{len(run.taught()) - len(set(run.taught()))} twice,",
                f"worst clock error {run.worst_clock_error_s() * 1e3:.2f} ms",
            )
