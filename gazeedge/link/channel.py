"""One QUIC connection that carries messages: as datagrams, or length-prefixed on a single reliable stream."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

from aioquic.quic import events
from aioquic.quic.configuration import QuicConfiguration
from aioquic.quic.congestion.base import register_congestion_control
from aioquic.quic.congestion.reno import RenoCongestionControl
from aioquic.quic.connection import QuicConnection
from aioquic.quic.packet_builder import QuicSentPacket
from cryptography.hazmat.primitives.serialization import Encoding

from gazeedge.link.credentials import SERVER_NAME, Credentials
from gazeedge.link.messages import MAX_MESSAGE_BYTES, BadMessageError, Message, decode, encode

Address = Any  # a socket address of either family
Packet = tuple[bytes, Address]

IDLE_TIMEOUT_S = 4.0  # a guess: sixteen probes missed
HANDSHAKE_TIMEOUT_S = 10.0
STEADY_GAP_S = 0.05  # samples closer together than this are a steady stream, whose packets carry the acknowledgements
CONNECTION_ID_BYTES = 8
MIN_WINDOW_BYTES = 64 * 1024
GOODBYE = "goodbye"
SILENT = "the other end fell silent"
_STREAM_ID = 0
_LENGTH_BYTES = 4


class _FlooredReno(RenoCongestionControl):
    """Reno takes Wi-Fi's losses for congestion, and at 20% loss would leave less room than gaze alone needs."""

    def __init__(self, *, max_datagram_size: int) -> None:
        super().__init__(max_datagram_size=max_datagram_size)
        self.congestion_window = MIN_WINDOW_BYTES

    def on_packets_lost(self, *, now: float, packets: Iterable[QuicSentPacket]) -> None:
        super().on_packets_lost(now=now, packets=packets)
        self.congestion_window = max(self.congestion_window, MIN_WINDOW_BYTES)

    def on_persistent_congestion(self) -> None:
        super().on_persistent_congestion()
        self.congestion_window = MIN_WINDOW_BYTES


register_congestion_control("floored-reno", _FlooredReno)


def _configuration(**role: Any) -> QuicConfiguration:
    return QuicConfiguration(
        alpn_protocols=["gazeedge"],
        congestion_control_algorithm="floored-reno",
        connection_id_length=CONNECTION_ID_BYTES,
        idle_timeout=IDLE_TIMEOUT_S,
        max_data=2 * MAX_MESSAGE_BYTES,
        max_datagram_frame_size=1500,
        **role,
    )


class Channel:
    """It closes after `IDLE_TIMEOUT_S` without a message, by a timer of its own.

    QUIC's idle timeout is at least three round trips, and QUIC takes a packet that waited out a sleep for a very long
    round trip. So the timer is checked before any packet is read, and such a packet is never read.
    """

    def __init__(self, quic: QuicConnection, now_s: float) -> None:
        self.quic = quic
        self._silent_at_s = now_s + HANDSHAKE_TIMEOUT_S
        self.connection_ids = {quic.host_cid, quic.original_destination_connection_id}
        self.secured = False  # the handshake is done
        self.closed_because: str | None = None
        self._unread = bytearray()
        self._sample_queued = False
        self._timers_wait_until_s = -math.inf

    @classmethod
    def to_device(cls, credentials: Credentials, address: Address, now_s: float) -> "Channel":
        trusted = credentials.certificate.public_bytes(Encoding.PEM)
        settings = _configuration(
            is_client=True, server_name=SERVER_NAME, cadata=trusted, token=credentials.new_token()
        )
        quic = QuicConnection(configuration=settings)
        quic.connect(address, now_s)
        return cls(quic, now_s)

    @classmethod
    def from_host(cls, credentials: Credentials, connection_id: bytes, now_s: float) -> "Channel":
        settings = _configuration(
            is_client=False, certificate=credentials.certificate, private_key=credentials.device_key
        )
        return cls(QuicConnection(configuration=settings, original_destination_connection_id=connection_id), now_s)

    def send(self, message: Message) -> None:
        if self.quic.can_send_stream_data(_STREAM_ID):
            data = encode(message)
            self.quic.send_stream_data(_STREAM_ID, len(data).to_bytes(_LENGTH_BYTES, "big") + data)

    def send_datagram(self, encoded: bytes) -> None:
        if len(encoded) <= (self.quic.get_datagram_frame_capacity() or 0):
            self.quic.send_datagram_frame(encoded)

    def send_sample(self, encoded: bytes) -> None:
        """A datagram that another will probably follow. QUIC's timers wait for that one, for up to `STEADY_GAP_S`.

        They would only send what it makes needless: a bare acknowledgement, or a probe for the other end's.
        """
        self.send_datagram(encoded)
        self._sample_queued = True

    def close(self, reason: str) -> None:
        """The reason reaches the other end if the next packet does."""
        self.quic.close(reason_phrase=reason[:200])
        self.closed_because = self.closed_because or reason

    def receive(self, data: bytes, address: Address, now_s: float) -> Iterator[Message]:
        if self._fell_silent(now_s):
            return
        self.quic.receive_datagram(data, address, now_s)
        while event := self.quic.next_event():
            try:
                for message in self._read(event):
                    self._silent_at_s = now_s + IDLE_TIMEOUT_S
                    if self.closed_because is None:
                        yield message
            except BadMessageError as error:
                if not isinstance(event, events.DatagramFrameReceived):  # a bad datagram costs only itself
                    self.close(f"bad message: {error}")

    def transmit(self, now_s: float) -> list[Packet]:
        """Run the timer if it is due, and return what must be sent."""
        if not self._fell_silent(now_s) and self.wake_s <= now_s:
            self.quic.handle_timer(now_s)
        packets = self.quic.datagrams_to_send(now_s)
        if len(packets) > 1 or (self._sample_queued and not packets):  # the pacer may be holding data back
            self._timers_wait_until_s = -math.inf
        elif self._sample_queued:
            self._timers_wait_until_s = now_s + STEADY_GAP_S
        self._sample_queued = False
        while event := self.quic.next_event():  # only `receive` gives rise to messages
            self._note(event)
        return packets

    @property
    def wake_s(self) -> float:
        timer_s = self.quic.get_timer()
        return min(math.inf if timer_s is None else max(timer_s, self._timers_wait_until_s), self._silent_at_s)

    def _fell_silent(self, now_s: float) -> bool:
        if silent := now_s >= self._silent_at_s:
            self.close(SILENT)
        return silent

    def _read(self, event: events.QuicEvent) -> Iterator[Message]:
        match event:
            case events.DatagramFrameReceived():
                yield decode(event.data)
            case events.StreamDataReceived() if event.stream_id == _STREAM_ID and self.closed_because is None:
                self._unread += event.data
                yield from self._whole_messages()
            case _:
                self._note(event)

    def _note(self, event: events.QuicEvent) -> None:
        match event:
            case events.HandshakeCompleted():
                self.secured = True
            case events.ConnectionIdIssued():
                self.connection_ids.add(event.connection_id)
            case events.ConnectionIdRetired():
                self.connection_ids.discard(event.connection_id)
            case events.ConnectionTerminated() if self.closed_because is None:
                self.closed_because = event.reason_phrase

    def _whole_messages(self) -> Iterator[Message]:
        while len(self._unread) >= _LENGTH_BYTES:
            size = int.from_bytes(self._unread[:_LENGTH_BYTES], "big")
            if size > MAX_MESSAGE_BYTES:
                raise BadMessageError(f"a message of {size} bytes is too long")
            end = _LENGTH_BYTES + size
            if len(self._unread) < end:
                return
            data = bytes(self._unread[_LENGTH_BYTES:end])
            del self._unread[:end]
            yield decode(data)
