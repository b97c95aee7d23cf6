"""Everything that crosses the link, as MessagePack. Decoding yields a valid message or `BadMessageError`."""

import zlib
from enum import StrEnum
from typing import Annotated, Any, Literal

from msgspec import DecodeError, Meta, Struct, msgpack

from gazeedge.errors import UserError
from gazeedge.link.commands import Command, OrderId, ParticipantCode
from gazeedge.records import ClickCheck, Diagnostics, Sample
from gazeedge.rig import Rig
from gazeedge.snapshots import MAX_SNAPSHOT_BYTES

PROTOCOL_VERSION = 2
MAX_MESSAGE_BYTES = 256 * 1024
MAX_FILL_ENTRIES = 128
MAX_UNANSWERED = 64  # requests that one host may have under way
CHUNK_BYTES = 32 * 1024

Count = Annotated[int, Meta(ge=0, le=2**53)]
Seconds = Annotated[float, Meta(ge=-1e12, le=1e12)]
Identifier = Annotated[str, Meta(max_length=32)]
Picture = Literal["ok", "too_dark", "too_bright", "out_of_focus", "unknown"]


class BadMessageError(ValueError):
    """The bytes are not a message of this protocol."""


class LinkGapReason(StrEnum):
    OVERFLOW = "backlog_overflow"  # the host was away for longer than the backlog holds
    DEVICE_RESTARTED = "device_restarted"
    NOT_WANTED = "not_wanted"  # no host was asking for gaze
    OTHER_PARTICIPANT = "other_participant"
    FORGOTTEN = "forgotten"
    ERASED = "erased"
    PAUSED = "paused"
    CAMERA = "camera"  # it stalled or failed
    SELF_TEST = "self_test"
    HOST_CLOCK = "host_clock"  # it was set back, so these samples would lie before ones already recorded


class Hello(Struct, frozen=True):
    """What the device is. It is sent on every connection, and again when it changes."""

    rig: Rig | None  # None until the device has been set up
    settings_json: str
    software_version: str
    source: Literal["camera", "simulator", "capture"]
    source_zero_s: float | None = None  # the device's time at a simulator's or capture's own t = 0, once it runs


class DeviceStatus(Struct, frozen=True):
    diagnostics: Diagnostics | None = None
    frame_rate_hz: float = 0.0
    dropped_frames: int = 0
    temperature_c: float | None = None
    throttling: tuple[str, ...] = ()  # what is slowing the board now, in words
    paused: str | None = None  # why, if it is
    participant: str | None = None
    notices: tuple[str, ...] = ()  # for the researcher
    picture: Picture = "unknown"  # whether the eyes' image is good enough to track
    freeze_standing: bool = False  # see `Freeze`
    freeze_leased: bool = False
    camera_lost: bool = False  # it should be giving frames, and is busy or missing


class _Message(Struct, frozen=True, array_like=True, tag=True):
    pass


class Gazed(_Message, frozen=True):
    sample: Sample


class Scored(_Message, frozen=True):
    check: ClickCheck


class Break(_Message, frozen=True):
    """There are no samples from `t_s` until the next one."""

    t_s: Seconds
    reason: LinkGapReason


class End(_Message, frozen=True):
    """A finite source has given its last frame."""

    t_s: Seconds


class Withheld(_Message, frozen=True):
    """Stands in for an item that the device no longer has, or that is not this host's to see."""

    reason: LinkGapReason


Item = Gazed | Scored | Break | End | Withheld


class Entry(_Message, frozen=True):
    """One numbered item of the device's output: a datagram when new, and part of a `Filled` when asked for again."""

    boot: Identifier
    seq: Count
    edition: Count  # of the hello that a host needs before it can use this
    item: Item


class Login(_Message, frozen=True):
    version: int
    proof: bytes
    host: Identifier
    participant: ParticipantCode | None
    want_gaze: bool


class Welcome(_Message, frozen=True):
    boot: Identifier
    next_seq: Count
    edition: Count
    hello: Hello


class Report(_Message, frozen=True):
    status: DeviceStatus


class _Deflated(_Message, frozen=True, tag="Deflated"):
    """How a `Report` travels. Its map of κ is nearly all zeros, and would fill six packets."""

    report: bytes


class Remind(_Message, frozen=True):
    """Asks for the present saliency map, which the device has lost or stopped trusting."""


class Probe(_Message, frozen=True):
    host_s: Seconds


class Echo(_Message, frozen=True):
    host_s: Seconds
    device_s: Seconds
    next_seq: Count  # reveals the loss of the latest entries


class Fill(_Message, frozen=True):
    seqs: Annotated[tuple[Count, ...], Meta(max_length=MAX_FILL_ENTRIES)]


class Filled(_Message, frozen=True):
    oldest_seq: Count
    entries: Annotated[tuple[Entry, ...], Meta(max_length=MAX_FILL_ENTRIES)]


class Request(_Message, frozen=True):
    number: Count
    command: Command
    order_id: OrderId | None = None  # the device carries an order out once, whoever sends it and however often


class Reply(_Message, frozen=True):
    """A request's answer, with the next chunk of its payload."""

    number: Count
    refused: bool
    text: str
    payload_bytes: Annotated[int, Meta(ge=0, le=MAX_SNAPSHOT_BYTES)] = 0
    chunk: bytes = b""


class More(_Message, frozen=True):
    """Asks for the next chunk. A payload that moves only when pulled cannot crowd out gaze."""

    number: Count
    offset: Count


ToDevice = Login | Probe | Fill | Request | More
ToHost = Welcome | Report | Remind | Entry | Echo | Filled | Reply
Message = ToDevice | ToHost

_DECODER, _REPORT_DECODER = msgpack.Decoder(Message | _Deflated), msgpack.Decoder(Report)


def encode(message: Message) -> bytes:
    data = msgpack.encode(message, enc_hook=_from_numpy)
    return msgpack.encode(_Deflated(zlib.compress(data, 1))) if isinstance(message, Report) else data


def decode(data: bytes) -> Message:
    if len(data) > MAX_MESSAGE_BYTES:
        raise BadMessageError(f"a message of {len(data)} bytes is too long")
    try:
        message = _DECODER.decode(data)
        if isinstance(message, _Deflated):
            return _REPORT_DECODER.decode(zlib.decompressobj().decompress(message.report, MAX_MESSAGE_BYTES))
        return message
    except (DecodeError, zlib.error, UnicodeDecodeError, RecursionError, UserError) as error:
        raise BadMessageError(str(error)) from error


def _from_numpy(value: Any) -> Any:
    return value.tolist()
