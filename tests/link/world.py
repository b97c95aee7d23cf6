"""Both real ends, with real QUIC, on a seeded network and simulated clocks."""

import heapq
import itertools
import math
import random
from dataclasses import dataclass

from gazeedge.link.commands import Answer, Erase, SelectParticipant, TakeSnapshot
from gazeedge.link.device_end import DeviceEnd
from gazeedge.link.host_end import HostEnd
from gazeedge.link.messages import Gazed, Hello
from gazeedge.link.outbox import QueuedCommand
from gazeedge.records import Estimate, EyeFeatures, EyeGaze, Features, GazeSource, HeadPose, Sample, Status

SECRET = bytes(range(16))
HELLO = Hello(None, "{}", "0", "simulator")
DEVICE = ("device", 1)
EPOCH_S = 1.8e9


def sample_at(t_s, label=0):
    """As large as a real one. `label` rides in the fixation counter."""
    eye = EyeFeatures((1.5, 2.5), (1.5, 2.5), (1.5, 2.5), 9.5, (1.5, 2.5))
    gaze = EyeGaze(1.5, 2.5, (0.5, 0.5, 600.5), 4.5)
    features = Features(t_s, eye, eye, HeadPose((0.5, 0.5, 600.5), 1.5, 1.5, 1.5))
    estimate = Estimate(960.5, 540.5, 30.5)
    return Sample(
        features, Status.TRACKING, estimate, (1.5, 2.5), GazeSource.KAPPA, gaze, gaze, (0.5, 0.5, 600.5), label
    )


@dataclass
class Network:
    loss: float = 0.0
    duplication: float = 0.0
    delay_s: float = 0.0005
    jitter_s: float = 0.001  # uniform, so packets overtake each other


QUIET = Network()
LOSSY = Network(loss=0.2, duplication=0.05, delay_s=0.005, jitter_s=0.05)


class Host:
    def __init__(self, world, secret=SECRET, **options):
        self.world = world
        self.end = HostEnd(secret, **options)
        self.address = None
        self.events = []
        self.clock_step_s = 0.0

    @property
    def now_s(self):
        return EPOCH_S + self.world.now_s + self.clock_step_s

    def send(self, command):
        """Returns the list that the answer will join."""
        answers = []
        self.end.submit(QueuedCommand(command, self.now_s, on_answer=answers.append))
        return answers

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def turn(self):
        if self.end.needs_connection:
            self.address = ("host", next(self.world.counter))
            self.end.connect(DEVICE, self.now_s)
        self.world.post(self.end.transmit(self.now_s), self.address)
        self.events += self.end.take_events()


class World:
    def __init__(self, network=QUIET, seed=0, drift_ppm=100, frame_rate_hz=60, **device_options):
        self.network = network
        self.random = random.Random(seed)
        self.counter = itertools.count()
        self.now_s = 0.0
        self.cut = lambda sender, receiver: False
        self.hosts = []
        self.published_s = []  # the true time of each sample, by its label
        self.orders = []  # (true time of arrival, device clock's zero, command)
        self.wire = None  # set to a list to tap the network
        self.snapshot = b""
        self._rate = 1 + drift_ppm * 1e-6
        self._frame_s = 1 / frame_rate_hz
        self._next_frame_s = 0.0
        self._device_options = device_options
        self._in_flight = []
        self.restart_device()

    def restart_device(self):
        self.device = DeviceEnd(SECRET, HELLO, **self._device_options)
        self.participant = None
        self._zero_s = self.now_s - self.random.uniform(10, 1000)

    @property
    def device_s(self):
        return (self.now_s - self._zero_s) * self._rate

    def true_s(self, device_s, zero_s):
        return zero_s + device_s / self._rate

    def add_host(self, **options):
        self.hosts.append(Host(self, **options))
        return self.hosts[-1]

    def received(self, kind):
        return [command for _, _, command in self.orders if isinstance(command, kind)]

    def outage(self, duration_s):
        self.cut = lambda sender, receiver: True
        self.run(duration_s)
        self.cut = lambda sender, receiver: False

    def post(self, packets, sender):
        for data, receiver in packets:
            if self.wire is not None:
                self.wire.append((data, sender, receiver))
            for _ in range(1 + (self.random.random() < self.network.duplication)):
                if not self.cut(sender, receiver) and self.random.random() >= self.network.loss:
                    due_s = self.now_s + self.network.delay_s + self.random.uniform(0, self.network.jitter_s)
                    heapq.heappush(self._in_flight, (due_s, next(self.counter), data, sender, receiver))

    def run(self, duration_s):
        end_s = self.now_s + duration_s
        device_due, due_hosts = True, self.hosts
        while self.now_s < end_s:
            if device_due:
                self._device_turn()
            for host in due_hosts:
                host.turn()
            device_wake_s = min(self._next_frame_s, self.true_s(self.device.wake_s, self._zero_s))
            host_wakes_s = [
                self.now_s + (0.5 if host.end.needs_connection else host.end.wake_s - host.now_s) for host in self.hosts
            ]
            arrival_s = self._in_flight[0][0] if self._in_flight else math.inf
            self.now_s = max(self.now_s + 1e-5, min(end_s, arrival_s, device_wake_s, *host_wakes_s))
            reached = self._deliver()
            device_due = DEVICE in reached or device_wake_s <= self.now_s
            due_hosts = [
                host
                for host, wake_s in zip(self.hosts, host_wakes_s, strict=True)
                if host.address in reached or wake_s <= self.now_s or host.end.needs_connection
            ]

    def _deliver(self):
        reached = set()
        while self._in_flight and self._in_flight[0][0] <= self.now_s:
            _, _, data, sender, receiver = heapq.heappop(self._in_flight)
            reached.add(receiver)
            if receiver == DEVICE:
                self.device.receive(data, sender, self.device_s)
            for host in self.hosts:
                if host.address == receiver:
                    host.end.receive(data, sender, host.now_s)
        return reached

    def _device_turn(self):
        for order in self.device.take_orders():
            self.orders.append((self.now_s, self._zero_s, order.command))
            match order.command:
                case SelectParticipant(code):
                    self.participant = code
                case Erase(self.participant):
                    self.participant = None
            self.device.answer(order, Answer(payload=self.snapshot if order.command == TakeSnapshot() else b""))
        if self.now_s >= self._next_frame_s:
            self._next_frame_s = self.now_s + self._frame_s
            if self.device.gaze_wanted:
                self.device.publish(Gazed(sample_at(self.device_s, len(self.published_s))), self.participant)
                self.published_s.append(self.now_s)
        self.post(self.device.transmit(self.device_s), DEVICE)
