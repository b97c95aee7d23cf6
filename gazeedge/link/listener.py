"""Sorts the device's packets by connection, and opens one only for a host that knows the secret."""

from collections import deque
from dataclasses import dataclass, field

from aioquic.buffer import Buffer
from aioquic.quic.configuration import SMALLEST_MAX_DATAGRAM_SIZE
from aioquic.quic.packet import QuicHeader, QuicPacketType, pull_quic_header

from gazeedge.link.channel import CONNECTION_ID_BYTES, Address, Channel, Packet
from gazeedge.link.credentials import Credentials
from gazeedge.link.messages import PROTOCOL_VERSION, Login, Message
from gazeedge.link.versions import refusal

MAX_HOSTS = 8
MAX_HANDSHAKES = 8
LOGIN_TIMEOUT_S = 10.0
TOKEN_MEMORY = 1024


@dataclass(eq=False)
class Session:
    channel: Channel
    opened_s: float
    host: str | None = None  # None until it has logged in
    participant: str | None = None
    wants_gaze: bool = False
    host_offset_s: float | None = None  # host time less the device's, by the latest probe
    payloads: dict[int, bytes] = field(default_factory=dict)  # being pulled, by request number


class Listener:
    """The device's open connections. It gives out only the messages of hosts that have logged in."""

    def __init__(self, secret: bytes) -> None:
        self._credentials = Credentials(secret)
        self._used_tokens: deque[bytes] = deque(maxlen=TOKEN_MEMORY)
        self.sessions: list[Session] = []

    @property
    def hosts(self) -> list[Session]:
        """The sessions that have logged in and are open."""
        return [each for each in self.sessions if each.host is not None and each.channel.closed_because is None]

    def receive(self, data: bytes, address: Address, now_s: float) -> list[tuple[Session, Message]]:
        """The messages in a packet that come from a paired host, starting with its `Login`."""
        try:
            header = pull_quic_header(Buffer(data=data), host_cid_length=CONNECTION_ID_BYTES)
        except ValueError:
            return []
        known = (each for each in self.sessions if header.destination_cid in each.channel.connection_ids)
        session = next(known, None) or self._open(header, len(data), now_s)
        if session is None:
            return []
        messages = session.channel.receive(data, address, now_s)
        return [(session, each) for each in messages if session.host is not None or self._log_in(session, each)]

    def transmit(self, now_s: float) -> tuple[list[Packet], list[Session]]:
        """The packets to send, and the sessions that have just ended."""
        packets = []
        for session in self.sessions:
            if session.host is None and now_s > session.opened_s + LOGIN_TIMEOUT_S:
                session.channel.close("no login")
            packets += session.channel.transmit(now_s)
        ended = [each for each in self.sessions if each.channel.closed_because is not None]
        self.sessions = [each for each in self.sessions if each not in ended]
        return packets, ended

    def _open(self, header: QuicHeader, size_bytes: int, now_s: float) -> Session | None:
        if header.packet_type != QuicPacketType.INITIAL or size_bytes < SMALLEST_MAX_DATAGRAM_SIZE:
            return None
        if not self._credentials.accepts_token(header.token) or header.token in self._used_tokens:
            return None
        self._used_tokens.append(header.token)
        waiting = [each for each in self.sessions if each.host is None]
        if len(waiting) >= MAX_HANDSHAKES:
            self.sessions.remove(waiting[0])
        self.sessions.append(Session(Channel.from_host(self._credentials, header.destination_cid, now_s), now_s))
        return self.sessions[-1]

    def _log_in(self, session: Session, login: Message) -> bool:
        if not isinstance(login, Login) or not self._credentials.accepts_login(login.proof):
            session.channel.close("not paired")
            return False
        if login.version != PROTOCOL_VERSION:
            session.channel.close(refusal(login.version))
            return False
        for earlier in self.hosts:
            if earlier.host == login.host:
                earlier.channel.close("replaced by a new connection")
        if len(self.hosts) >= MAX_HOSTS:
            session.channel.close(f"the device already serves {MAX_HOSTS} programs")
            return False
        session.host, session.participant = login.host, login.participant
        return True
