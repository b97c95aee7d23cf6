"""The device's side of the protocol. It has no socket, clock or thread."""

import secrets

from msgspec import Struct
from msgspec.structs import replace

from gazeedge.link import messages as wire
from gazeedge.link.backlog import BACKLOG_ENTRIES, Backlog
from gazeedge.link.channel import GOODBYE, Address, Packet
from gazeedge.link.commands import Answer, Command, Erase, Forget, Personal, SelectParticipant, SetSaliency, WantGaze
from gazeedge.link.dedup import PAYLOAD_LOST, RequestDeduplicator
from gazeedge.link.listener import Listener, Session
from gazeedge.link.saliency_lease import SaliencyLease
from gazeedge.snapshots import MAX_SNAPSHOT_BYTES

LINGER_S = 300.0  # how long tracking outlives a host that vanished; the backlog holds all of it
SILENCE_S = 1.0  # four probes missed
MAX_OPEN_ORDERS = 512
MAX_HELD_PAYLOAD_BYTES = MAX_SNAPSHOT_BYTES + 4 * 2**20  # for each host


class ReceivedCommand(Struct, frozen=True):
    """Something for the frame loop to do, and then answer."""

    command: Command | SelectParticipant
    host: str | None = None
    number: int = 0
    order_id: str | None = None
    host_offset_s: float | None = None  # that host's time less the device's


class _Claim(Struct):
    """The host for which the device is tracking."""

    session: Session
    heard_s: float
    silent: bool = False

    @property
    def due_s(self) -> float:
        """When it falls silent, or else lapses."""
        return self.heard_s + (LINGER_S if self.silent else SILENCE_S)


class DeviceEnd:
    """Takes packets and the device's time. Gives packets to send, and commands for the frame loop."""

    def __init__(self, secret: bytes, hello: wire.Hello, backlog_entries: int = BACKLOG_ENTRIES) -> None:
        self.boot = secrets.token_hex(8)
        self._listener = Listener(secret)
        self._backlog = Backlog(self.boot, backlog_entries)
        self._requests = RequestDeduplicator()
        self._screen = SaliencyLease()
        self._hello, self._edition = hello, 0
        self._orders: list[ReceivedCommand] = []
        self._open_orders = 0
        self._participant: str | None = None
        self._claim: _Claim | None = None
        self._released_s: float | None = None
        self.host_offset_s: float | None = None  # host time less the device's, for the latest host to have gaze

    @property
    def gaze_wanted(self) -> bool:
        return self._claim is not None

    @property
    def host_silent(self) -> bool:
        """Whether the device is tracking for a host that it cannot hear."""
        return self._claim is not None and self._claim.silent

    @property
    def wake_s(self) -> float:
        """When `transmit` is next due, if nothing happens before."""
        claim_due_s = self._claim.due_s if self._claim else float("inf")
        return min([claim_due_s, *(session.channel.wake_s for session in self._listener.sessions)])

    def take_orders(self) -> list[ReceivedCommand]:
        orders, self._orders = self._orders, []
        return orders

    def answer(self, order: ReceivedCommand, answer: Answer) -> None:
        if order.host is None:
            return
        self._open_orders -= 1
        self._purge(order.command)  # again, for the frames that were in hand when the request came
        self._settle(order.host, order.number, answer)

    def publish(self, item: wire.Item, participant: str | None) -> None:
        encoded = self._backlog.append(item, participant, self._edition)
        for session in self._listener.hosts:
            if session.participant == participant:
                session.channel.send_sample(encoded)

    def report(self, status: wire.DeviceStatus) -> None:
        for session in self._listener.hosts:
            own = session.participant == status.participant
            session.channel.send(wire.Report(status if own else replace(status, diagnostics=None)))

    def introduce(self, hello: wire.Hello) -> None:
        self._hello, self._edition = hello, self._edition + 1
        for session in self._listener.hosts:
            self._welcome(session)

    def close(self) -> None:
        for session in self._listener.sessions:
            session.channel.close("the device's service stopped")

    def receive(self, data: bytes, address: Address, now_s: float) -> None:
        for session, message in self._listener.receive(data, address, now_s):
            match message:
                case wire.Login():
                    self._welcome(session)
                    self._want_gaze(session, message.want_gaze, now_s)
                case wire.Probe(host_s):
                    session.host_offset_s = host_s - now_s
                    self._renew_claim(session, now_s)
                    if self._claim and self._claim.session is session:
                        self.host_offset_s = session.host_offset_s
                    session.channel.send_datagram(wire.encode(wire.Echo(host_s, now_s, self._backlog.next_seq)))
                case wire.Fill(seqs):
                    session.channel.send(self._backlog.fill(seqs, session.participant))
                case wire.Request():
                    self._consider(session, message, now_s)
                case wire.More(number, offset):
                    _send_chunk(session, number, offset)

    def transmit(self, now_s: float) -> list[Packet]:
        packets, ended = self._listener.transmit(now_s)
        for session in ended:
            if session.host is not None and session.channel.closed_because == GOODBYE:
                self._want_gaze(session, False, now_s)
        if (claim := self._claim) and now_s >= claim.due_s:
            if claim.silent:
                self._release(now_s)
            else:
                claim.silent = True
                self._show(self._screen.unwatched(claim.heard_s))
        return packets

    def _welcome(self, session: Session) -> None:
        session.channel.send(wire.Welcome(self.boot, self._backlog.next_seq, self._edition, self._hello))

    def _want_gaze(self, session: Session, on: bool, now_s: float) -> None:
        """The latest host to ask is the one whose participant is tracked."""
        session.wants_gaze = on
        if on:
            self._select(session.participant)
            last, self._claim = self._claim, _Claim(session, now_s)
            if last is None or last.session is not session or last.silent:
                self._show(self._screen.watched_by(session.host, now_s))
                session.channel.send(wire.Remind())
            if self._released_s is not None:
                self.publish(wire.Break(self._released_s, wire.LinkGapReason.NOT_WANTED), session.participant)
                self._released_s = None
        elif self._claim and self._claim.session.host == session.host:
            self._release(now_s)

    def _renew_claim(self, session: Session, now_s: float) -> None:
        """A host that wants gaze keeps its claim, or takes over from one that has gone."""
        claimant = self._claim.session.host if self._claim else None
        others = (other.host for other in self._listener.hosts if other is not session)
        if session.wants_gaze and claimant not in others:
            self._want_gaze(session, True, now_s)

    def _release(self, now_s: float) -> None:
        self._claim, self._released_s = None, now_s
        self._show(self._screen.unwatched(now_s))

    def _show(self, stand_in: SetSaliency | None) -> None:
        if stand_in:
            self._orders.append(ReceivedCommand(stand_in))

    def _select(self, participant: str | None) -> None:
        if participant != self._participant:
            self._participant = participant
            self._orders.append(ReceivedCommand(SelectParticipant(participant)))

    def _consider(self, session: Session, request: wire.Request, now_s: float) -> None:
        host, number, command = session.host, request.number, request.command
        assert host is not None
        if not self._requests.is_new(host, number):
            if answer := self._requests.answer_to(host, number):
                _reply(session, number, answer)
        elif isinstance(command, WantGaze):
            self._want_gaze(session, command.on, now_s)
            self._settle(host, number, Answer())
        elif refusal := self._refusal(session, command):
            self._settle(host, number, Answer(refusal, refused=True))
        else:
            if isinstance(command, Personal):
                self._select(session.participant)
            elif isinstance(command, Erase):
                self._stop_tracking(command.participant, now_s)
            if isinstance(command, SetSaliency):
                command = self._screen.told(host, command)
            self._purge(command)
            self._orders.append(ReceivedCommand(command, host, number, request.order_id, session.host_offset_s))
            self._open_orders += 1

    def _refusal(self, session: Session, command: Command) -> str | None:
        if self._open_orders >= MAX_OPEN_ORDERS:
            return "the device is not keeping up with commands"
        if isinstance(command, Personal) and self._claim and session.participant != self._participant:
            return "the device is tracking another participant"
        return None

    def _stop_tracking(self, participant: str, now_s: float) -> None:
        for session in self._listener.hosts:
            if session.participant == participant:
                session.wants_gaze = False
                session.payloads.clear()
        if self._participant == participant:
            self._participant = None
            self._release(now_s)

    def _purge(self, command: Command | SelectParticipant) -> None:
        match command:
            case Erase(participant):
                self._backlog.erase(participant)
            case Forget(start_s, end_s):
                self._backlog.forget(start_s, end_s)

    def _settle(self, host: str, number: int, answer: Answer) -> None:
        self._requests.record(host, number, answer)
        for session in self._listener.hosts:
            if session.host == host:
                _reply(session, number, answer)


def _reply(session: Session, number: int, answer: Answer) -> None:
    size = len(answer.payload)
    if size > min(MAX_SNAPSHOT_BYTES, MAX_HELD_PAYLOAD_BYTES - sum(map(len, session.payloads.values()))):
        session.channel.send(wire.Reply(number, True, "the answer is too large to send now"))
        return
    if size > wire.CHUNK_BYTES:
        session.payloads[number] = answer.payload
    session.channel.send(wire.Reply(number, answer.refused, answer.text, size, answer.payload[: wire.CHUNK_BYTES]))


def _send_chunk(session: Session, number: int, offset: int) -> None:
    payload = session.payloads.get(number)
    if payload is None:
        _reply(session, number, PAYLOAD_LOST)
        return
    end = offset + wire.CHUNK_BYTES
    session.channel.send(wire.Reply(number, False, "", len(payload), payload[offset:end]))
    if end >= len(payload):
        del session.payloads[number]
