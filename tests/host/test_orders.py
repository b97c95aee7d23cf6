"""Orders are pending, confirmed or cancelled, and the device agrees, through drops and restarts of either end."""

import errno
import random
from collections import Counter

import pytest

from gazeedge.errors import UserError
from gazeedge.host.companion.orders.machine import (
    MAX_SETTLED,
    TRANSITIONS,
    Event,
    Order,
    OrderBook,
    Phase,
)
from gazeedge.host.companion.orders.sender import OrderSender
from gazeedge.host.companion.orders.spool import OrderSpool
from gazeedge.host.presence import state_folder
from gazeedge.host.recording import schema
from gazeedge.link import events
from gazeedge.link.commands import WITHDRAWN, Answer, Erase, Forget, Freeze, Pause, Reset, TakeSnapshot, Withdraw
from gazeedge.link.messages import DeviceStatus
from gazeedge.study.devices import own_orders
from tools.harness.doubles import HELLO, START_S, Bench, in_loop, stored, stored_samples, until

SETTLED = (Phase.CONFIRMED, Phase.CANCELLED)


class Pair:
    """A real sender and spool, a model of the device, and between them a connection that can lose either direction."""

    def __init__(self, folder):
        self.now_s, self.wall_ahead_s = START_S, 0.0
        self.spool = OrderSpool(folder, lambda: self.now_s + self.wall_ahead_s, lambda: self.now_s)
        self.requests, self.answers, self.up = [], [], False
        self.done, self.withdrawn, self.paused, self.frozen = Counter(), set(), False, False
        self.reported = {}
        self.restart()

    def send_order(self, order_id, command):
        assert self.up
        self.requests.append((order_id, command))

    def restart(self):
        self.requests, self.answers, self.up = [], [], False
        self.sender = OrderSender(self, lambda: self.now_s, self.spool, "P1", self._note)
        self.sender.poll()

    def connect(self):
        if not self.up:
            self.up = True
            self.sender.on_event(events.Connected("boot", HELLO))

    def drop(self):
        self.requests, self.answers, self.up = [], [], False
        self.sender.on_event(events.Disconnected("no answer"))

    def arrive(self, refuse=False):
        if self.requests:
            order_id, command = self.requests.pop(0)
            answer = Answer("busy", refused=True) if refuse else self._obey(order_id, command)
            self.answers += [DeviceStatus(paused="yes" if self.paused else None), events.Answered(order_id, answer)]

    def answer(self):
        for _ in range(min(2, len(self.answers))):
            self.sender.on_event(self.answers.pop(0))

    def settle(self):
        for _ in range(200):
            self.now_s += 1000
            self.connect()
            self.sender.poll()
            self.arrive()
            self.answer()
            if not self.sender.pending():
                return

    def _obey(self, order_id, command):
        if self.done[order_id]:
            return Answer()
        if command == Withdraw() or order_id in self.withdrawn:
            self.withdrawn.add(order_id)
            return Answer(WITHDRAWN)
        self.done[order_id] += 1
        if isinstance(command, Pause):
            self.paused = command.on
        elif isinstance(command, Freeze):
            self.frozen = command.on
        return Answer()

    def _note(self, order):
        before = self.reported.get(order.id)
        if before and not before.pending and order.pending:
            assert order.kind == "reset"  # it stays pending on the disk until a recording has it
        else:
            assert not before or before.pending or before.phase is order.phase
        assert order.pending or self.done[order.id] == (order.phase is Phase.CONFIRMED)
        self.reported[order.id] = order


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr("gazeedge.host.companion.orders.spool.flush_folder", lambda _: None)


def test_a_settled_order_never_changes_and_no_pending_one_is_stuck():
    assert not [phase for phase, _ in TRANSITIONS if phase in SETTLED]
    for lapses in (False, True):
        can_settle = set(SETTLED)
        for _ in Phase:
            answers = {
                phase
                for (phase, event), to in TRANSITIONS.items()
                if event is not Event.ERASED and to[lapses] in can_settle
            }
            can_settle |= answers
        assert can_settle == set(Phase)


@pytest.mark.parametrize("seed", range(40))
def test_any_sequence_of_orders_drops_and_restarts(tmp_path, seed):
    pair, chance, freezes = Pair(tmp_path), random.Random(seed), []

    def give():
        span = Forget(pair.now_s - 9, pair.now_s)
        command = chance.choice([Pause(True), Pause(False), Freeze(True), Freeze(False), Reset(), Erase("P2"), span])
        order = pair.sender.give(command)
        freezes.extend([command.on] if isinstance(command, Freeze) else [])
        assert pair.up or not order.lapses or order.phase is Phase.CANCELLED
        assert pair.sender.paused or command != Pause(True)

    steps = [give, give, pair.connect, pair.connect, pair.drop, pair.restart, lambda: pair.arrive(refuse=True)]
    steps += [pair.arrive, pair.answer] * 3 + [lambda: pair.sender.poll()]
    for _ in range(80):
        pair.now_s += chance.choice([0.01, 0.5, 10.0])
        chance.choice(steps)()
    pair.settle()
    assert not pair.sender.pending()
    assert {key for key, order in pair.reported.items() if order.phase is Phase.CONFIRMED} == set(+pair.done)
    assert pair.frozen == (freezes[-1] if freezes else False)
    assert pair.sender.paused == pair.paused


@pytest.mark.parametrize("heard", [False, True])
@pytest.mark.parametrize("mishap", [Pair.drop, Pair.restart])
def test_a_reset_given_as_the_link_drops_happened_or_never_will(tmp_path, heard, mishap):
    pair = Pair(tmp_path)
    pair.connect()
    order = pair.sender.give(Reset())
    if heard:
        pair.arrive()
    mishap(pair)
    assert [report.state for report in pair.sender.reports()] == ["pending"]
    pair.settle()
    assert pair.sender.report(order).state == ("confirmed" if heard else "cancelled")
    assert pair.done[order.id] == heard


@pytest.mark.parametrize("taken_back", [False, True])
def test_a_late_pause_is_followed_by_forgetting_the_delay(tmp_path, taken_back):
    pair = Pair(tmp_path)
    pair.sender.give(Pause(True))
    pair.now_s += 30
    if taken_back:
        assert pair.sender.give(Pause(False)).problem == "the device is out of reach"
    pair.connect()
    pair.arrive()
    pair.answer()
    assert Forget(START_S, START_S + 30) in [order.command for order in pair.reported.values()]
    assert pair.paused != taken_back


def test_a_span_keeps_its_place_when_the_date_changes_before_the_next_companion(tmp_path, monkeypatch):
    monkeypatch.setattr("gazeedge.host.companion.orders.spool.this_boot", lambda: "same")
    pair = Pair(tmp_path)
    pair.sender.give(Forget(START_S - 900, START_S))
    pair.now_s, pair.wall_ahead_s = START_S + 50, 30 * 86_400.0
    pair.restart()
    assert [order.command for order in pair.sender.pending()] == [Forget(START_S - 900, START_S)]


def test_an_erasure_leaves_no_code_in_the_spool(tmp_path):
    pair = Pair(tmp_path)
    pair.sender.give(Freeze(True))
    pair.sender.participant = None
    pair.sender.give(Erase("P1"))
    pair.settle()
    assert [report.state for report in pair.sender.reports()] == ["cancelled", "confirmed"]
    assert not list(tmp_path.glob("*P1*"))


def test_history_is_bounded_and_scripts_freezes_do_not_crowd_it(tmp_path):
    pair = Pair(tmp_path)
    pair.connect()
    for command in [Pause(True), Pause(False)] * MAX_SETTLED + [Freeze(on, leased=True) for on in (True, False) * 30]:
        pair.now_s += 0.1
        pair.sender.give(command)
        pair.arrive()
        pair.answer()
    kinds = [report.kind for report in pair.sender.reports()]
    assert (len(kinds), kinds.count("freeze") + kinds.count("unfreeze")) == (MAX_SETTLED, 1)
    assert len(list(tmp_path.glob("2 order *"))) == MAX_SETTLED


def test_a_failed_order_waits_longer_each_time():
    book, waits_s, now_s = OrderBook(), [], 0.0
    order = book.give(Order("0" * 16, Erase("P1"), now_s), connected=True)
    for _ in range(9):
        book.apply(order.id, Event.SEND, now_s)
        retry_s = book.apply(order.id, Event.REFUSED, now_s, "the disk refused").retry_s
        assert (book.due(retry_s - 1, None), len(book.due(retry_s, None))) == ([], 1)
        waits_s.append(retry_s - now_s)
        now_s = retry_s
    assert waits_s == [5, 10, 20, 40, 80, 160, 320, 600, 600]


def test_orders_owed_by_version_1_are_found_under_any_name_of_this_computer():
    names = {
        "old-name.local": ["1 100.5 pause owed", "1 101.0 forget 41.0 101.0 owed"],
        "new": ["1 102.0 erase P1. owed"],
    }
    for computer, files in names.items():
        folder = state_folder() / f"companion-{computer}.owed"
        folder.mkdir(parents=True)
        for name in files:
            (folder / name).touch()
    pause, forget, erase = (order.command for order in own_orders().pending())
    assert (pause, erase) == (Pause(True), Erase("P1."))
    assert (forget.start_s, forget.end_s) == pytest.approx((41.0, 101.0), abs=0.1)
    assert own_orders().is_paused()
    assert not list(state_folder().glob("*.owed"))


def test_a_pause_holds_though_the_disk_refuses_it_and_is_stored_when_it_can_be(tmp_path):
    blocked = tmp_path / "state"
    blocked.touch()
    pair = Pair(blocked / "orders")
    pair.sender.give(Pause(True))
    pair.sender.poll()
    assert pair.sender.paused
    blocked.unlink()
    pair.sender.poll()
    pair.restart()
    assert pair.sender.pausing


@in_loop
async def test_a_freeze_with_the_link_down_is_pending_outlives_the_companion_and_is_recorded_when_it_happens(tmp_path):
    spool, path = OrderSpool(tmp_path / "orders"), tmp_path / "a.sqlite"
    first = Bench(spool=spool).companion
    assert (first.freeze(True).state, first.state().frozen) == ("pending", False)
    async with Bench(path, spool=spool).running() as bench:
        bench.wait(7)
        bench.connect()
        await until(lambda: bench.companion.state().frozen)
    assert [(each.t_s, each.change) for each in stored(path, schema.LEARNING_CHANGES)] == [(7, "freeze")]


@in_loop
async def test_learning_is_frozen_while_any_lease_is_held_also_on_a_restarted_device():
    async with Bench().running() as bench:
        companion = bench.companion
        bench.connect()
        first, second = companion.freeze_lease(), companion.freeze_lease()
        await companion.settled(first.__enter__())
        assert second.__enter__() is None
        first.__exit__(None, None, None)
        await companion.settled(companion.freeze(False))
        assert (companion.state().frozen, companion.state().freeze_leases) == (True, 1)
        bench.disconnect()
        bench.connect(freeze_leased=False)
        await until(lambda: companion.state().frozen)
        second.__exit__(None, None, None)
        await until(lambda: not companion.state().frozen)
    assert [each.on for each in bench.link.of(Freeze) if each.leased] == [True, True, False]


@in_loop
async def test_a_killed_companions_lease_lasts_until_its_script_could_have_come_back():
    bench = Bench()
    bench.connect(freeze_leased=True)
    bench.wait(9)
    assert bench.link.of(Freeze) == []
    bench.wait(2)
    assert bench.link.of(Freeze) == [Freeze(False, leased=True)]


@in_loop
async def test_forgetting_on_a_full_disk_is_named_until_it_completes_also_in_the_next_companion(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    spool, path = OrderSpool(tmp_path / "orders", steady=lambda: bench.now_s), tmp_path / "a.sqlite"
    bench = Bench(path)
    with monkeypatch.context() as patch:
        patch.setattr("gazeedge.host.recording.writer.RecordingWriter.forget", full)
        async with (bench := Bench(path, spool=spool)).running():
            bench.connect()
            bench.frame()
            bench.wait(1)
            await bench.recorder.flush()
            with pytest.raises(UserError, match="No space"):
                await bench.companion.forget(60)
            assert any("will be tried again: [Errno 28]" in notice for notice in bench.companion.state().notices)
    assert len(stored_samples(path)) == 1
    async with (bench := Bench(path, spool=spool, start_s=bench.now_s)).running():
        await until(lambda: not any(order.local for order in spool.pending()))
    assert stored_samples(path) == []


@in_loop
async def test_no_learner_state_is_stored_until_the_device_has_forgotten_and_then_a_new_one_is(tmp_path, monkeypatch):
    monkeypatch.setattr("gazeedge.host.companion.core.TICK_S", 0.001)
    async with Bench(tmp_path / "a.sqlite").running() as bench:
        bench.connect()
        await until(lambda: bench.link.of(TakeSnapshot))
        bench.wait(1)
        bench.link.deaf, asked = True, []
        await bench.companion.forget(60)
        bench.companion.enrolled = lambda: asked.append(True) or True
        await until(lambda: len(asked) > 2)
        bench.wait(1)
        bench.link.payloads[TakeSnapshot] = b"as before that time"
        [order] = bench.companion.orders.pending()
        bench.link.obey(order.id, order.command)
        await until(lambda: len(bench.link.of(TakeSnapshot)) > 1)
    assert stored(tmp_path / "a.sqlite", schema.LEARNER_STATES) == [(2, b"as before that time")]
