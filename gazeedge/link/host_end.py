"""The host's side of the protocol. It has no socket, clock or thread; every `now_s` is host time."""

import math
import secrets

from gazeedge.link import messages as wire
from gazeedge.link.channel import GOODBYE, HANDSHAKE_TIMEOUT_S, SILENT, STEADY_GAP_S, Address, Channel, Packet
from gazeedge.link.clock import ClockMap
from gazeedge.link.commands import Answer, Command, Erase, WantGaze, check_participant_code
from gazeedge.link.credentials import Credentials
from gazeedge.link.events import Answered, Connected, Disconnected, Event, StreamPosition
from gazeedge.link.outbox import Outbox, QueuedCommand
from gazeedge.link.sequencer import Sequencer
from gazeedge.link.versions import from_refusal

FAST_PROBE_INTERVAL_S = 0.02
PROBE_INTERVAL_S = 0.25
_TIMEOUTS = ("Idle timeout", "Handshake timeout", SILENT)
WOKE = "this computer, or the program, was asleep"
NO_ANSWER = "no answer: the device is off, out of reach, or has another pairing code"


class HostEnd:
    """One participant's link to one device, across any number of connections and of the device's restarts."""

    def __init__(
        self,
        secret: bytes,
        participant: str | None = None,
        resume: StreamPosition | None = None,
        want_gaze: bool = True,
    ) -> None:
        self._credentials = Credentials(secret)
        self._participant = None if participant is None else check_participant_code(participant)
        self._want_gaze = want_gaze
        self._identity = secrets.token_hex(8)
        self._events: list[Event] = []
        self._sequencer = Sequencer(self._events.append, resume)
        self._outbox = Outbox()
        self._channel: Channel | None = None
        self._last_boot: str | None = None
        self._reported_reason: str | None = None
        self._logged_in = self._filling = False
        self._next_probe_s = self._echoed_s = self._steady_until_s = -math.inf
        self.quiet = False  # nothing need be sent before the next probe, which will carry the acknowledgements
        self._unanswered = False  # a packet that could not wait has come since the last one was sent
        self._ran_s = math.inf  # the last `transmit`
        self.connected = False
        self.network_error: str | None = None  # this connection's latest, which would explain a lack of answer

    def use_secret(self, secret: bytes) -> None:
        """For the next connection."""
        self._credentials = Credentials(secret)

    @property
    def needs_connection(self) -> bool:
        return self._channel is None

    @property
    def down_because(self) -> str:
        return self.network_error or self._reported_reason or NO_ANSWER

    @property
    def clock(self) -> ClockMap:
        return self._sequencer.clock

    @property
    def wake_s(self) -> float:
        """When `transmit` is next due, if nothing happens before."""
        if self._channel is None:
            return math.inf
        if self.quiet:
            return self._next_probe_s
        return min(self._channel.wake_s, self._next_probe_s if self.connected else math.inf)

    def has_everything_up_to(self, host_s: float) -> bool:
        """Whether all that the device had published by then has been handed over."""
        return self._echoed_s >= host_s and self._sequencer.caught_up

    def take_events(self) -> list[Event]:
        events = self._events.copy()
        self._events.clear()
        return events

    def submit(self, queued: QueuedCommand) -> None:
        match queued.command:
            case WantGaze(on):
                self._want_gaze = on
            case Erase(self._participant):
                self._want_gaze = False
        self._outbox.add(queued)
        self.quiet = False

    def submit_order(self, order_id: str, command: Command, now_s: float) -> None:
        """Send an order on this connection only. Either `Answered` or `Disconnected` follows."""

        def on_answer(answer: Answer) -> None:
            self._events.append(Answered(order_id, answer))

        self.submit(QueuedCommand(command, now_s, on_answer=on_answer, order_id=order_id, resend=False))

    def withdraw(self, queued: QueuedCommand) -> None:
        self._outbox.withdraw(queued)

    def connect(self, address: Address, now_s: float) -> None:
        self._channel = Channel.to_device(self._credentials, address, now_s)
        self.network_error = None

    def disconnect(self, reason: str) -> None:
        self._channel = None
        self.connected = self._logged_in = self._filling = self.quiet = False
        self._next_probe_s = -math.inf
        self.clock.distrust()
        self._outbox.disconnected()
        versions = from_refusal(reason)
        reason = versions.advice.rstrip(".") if versions and versions.advice else reason
        if reason != self._reported_reason:
            self._reported_reason = reason
            self._events.append(Disconnected(reason, versions))

    def say_goodbye(self, now_s: float, reason: str = GOODBYE) -> list[Packet]:
        """The packet that tells the device not to go on tracking for this host. `reason` is for our own events."""
        if self._channel is None:
            return []
        self._channel.close(GOODBYE)
        packets = self._channel.transmit(now_s)
        self.disconnect(reason)
        return packets

    def receive(self, data: bytes, address: Address, now_s: float) -> None:
        if channel := self._channel:
            messages = list(channel.receive(data, address, now_s))
            steady = now_s < self._steady_until_s
            for message in messages:
                if isinstance(message, wire.Welcome):
                    self._welcome(message)
                elif self.connected:
                    self._handle(channel, message, now_s)
            self._sequencer.release()
            # Sending costs as much as receiving, so a steady stream is not acknowledged packet by packet. But
            # acknowledgements are how the device learns of a loss, so they do not wait while anything is awaited.
            self._unanswered |= not (steady and messages) or channel.closed_because is not None
            self.quiet = self.connected and not self._unanswered and self._outbox.idle and self._sequencer.caught_up

    def transmit(self, now_s: float) -> list[Packet]:
        channel = self._channel
        if channel is None or (self.quiet and now_s < self._next_probe_s):
            return []
        if self.connected:
            self._speak(channel, now_s)
        elif channel.secured and not self._logged_in:  # the proof goes only to a device that has proved itself
            proof = self._credentials.login_proof
            channel.send(wire.Login(wire.PROTOCOL_VERSION, proof, self._identity, self._participant, self._want_gaze))
            self._logged_in = True
        packets = channel.transmit(now_s)
        self._unanswered &= not packets
        slept, self._ran_s = now_s - self._ran_s > HANDSHAKE_TIMEOUT_S, now_s
        if channel.closed_because in _TIMEOUTS:
            self.disconnect(WOKE if slept else self.network_error or NO_ANSWER)
        elif channel.closed_because is not None:
            self.disconnect(channel.closed_because)
        return packets

    def _speak(self, channel: Channel, now_s: float) -> None:
        if now_s >= self._next_probe_s:
            channel.send_datagram(wire.encode(wire.Probe(now_s)))
            self._next_probe_s = now_s + (PROBE_INTERVAL_S if self.clock.settled else FAST_PROBE_INTERVAL_S)
        for request in self._outbox.take_requests(self.clock, now_s):
            channel.send(request)
        if not self._filling and (seqs := self._sequencer.missing()):
            channel.send(wire.Fill(seqs))
            self._filling = True

    def _welcome(self, welcome: wire.Welcome) -> None:
        self._sequencer.welcome(welcome)
        if not self.connected:
            self._outbox.reconnected(same_boot=self._last_boot in (None, welcome.boot))
        self.connected, self._last_boot, self._reported_reason = True, welcome.boot, None
        self._events.append(Connected(welcome.boot, welcome.hello))

    def _handle(self, channel: Channel, message: wire.Message, now_s: float) -> None:
        match message:
            case wire.Entry():
                self._sequencer.add_live(message)
                self._steady_until_s = now_s + STEADY_GAP_S
            case wire.Echo():
                self.clock.add(message.host_s, message.device_s, now_s)
                self._sequencer.expect(message.next_seq)
                self._echoed_s = max(self._echoed_s, message.host_s)
            case wire.Filled():
                self._filling = False
                self._sequencer.add_filled(message.oldest_seq, message.entries)
            case wire.Report(status):
                self._events.append(status)
            case wire.Remind():
                self._outbox.repeat_saliency(now_s)
            case wire.Reply():
                if more := self._outbox.add_reply(message):
                    channel.send(more)
