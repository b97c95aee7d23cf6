"""SPA PODs, the binary values with which the two ends of a PipeWire stream agree on a format.

PipeWire builds and parses them with inline C, which its library does not export. Each is a size, a type and a body
padded to 8 bytes. The numbers are those of PipeWire's `spa/` headers, and are part of its stable protocol.
"""

import struct
from collections.abc import Mapping

from msgspec import Struct

PARAM_FORMAT = 4
META_CURSOR = 5

_ID, _INT, _RECTANGLE, _FRACTION, _OBJECT, _CHOICE = 3, 4, 10, 11, 15, 19
_RANGE, _ENUM, _FLAGS = 1, 3, 4
_ENUM_FORMAT, _BUFFERS, _META = (0x40003, 3), (0x40004, 5), (0x40005, 6)  # each an object's type and its parameter
_MEDIA_TYPE, _MEDIA_SUBTYPE, _VIDEO, _RAW = 1, 2, 2, 1
_PIXEL_FORMAT, _SIZE, _FRAME_RATE, _MAX_FRAME_RATE = 0x20001, 0x20003, 0x20004, 0x20005
_RGBX, _BGRX, _RGBA, _BGRA = 7, 8, 11, 12
_BUFFER_COUNT, _DATA_TYPE, _META_TYPE, _META_SIZE = 1, 6, 1, 2
_IN_MEMORY = 1 << 1 | 1 << 2  # MemPtr or MemFd: not on the graphics card
_CURSOR_BYTES, _MAX_CURSOR_BYTES = 28, 28 + 20 + 1024 * 1024 * 4  # the place alone, and with the largest picture


class VideoFormat(Struct, frozen=True):
    """Four bytes to a pixel."""

    width: int
    height: int
    red_first: bool


def wanted_format(max_rate_hz: int) -> bytes:
    return _object(
        _ENUM_FORMAT,
        {
            _MEDIA_TYPE: _pod(_ID, _VIDEO),
            _MEDIA_SUBTYPE: _pod(_ID, _RAW),
            _PIXEL_FORMAT: _choice(_ENUM, _ID, (_BGRX,), (_BGRX,), (_BGRA,), (_RGBX,), (_RGBA,)),
            _SIZE: _choice(_RANGE, _RECTANGLE, (1920, 1080), (1, 1), (16384, 16384)),
            _FRAME_RATE: _choice(_RANGE, _FRACTION, (0, 1), (0, 1), (1000, 1)),
            _MAX_FRAME_RATE: _choice(_RANGE, _FRACTION, (max_rate_hz, 1), (0, 1), (max_rate_hz, 1)),
        },
    )


def wanted_buffers() -> list[bytes]:
    """Buffers in ordinary memory, with room for the pointer's place."""
    buffers = {
        _BUFFER_COUNT: _choice(_RANGE, _INT, (4,), (2,), (32,)),
        _DATA_TYPE: _choice(_FLAGS, _INT, (_IN_MEMORY,)),
    }
    size = _choice(_RANGE, _INT, (_MAX_CURSOR_BYTES,), (_CURSOR_BYTES,), (_MAX_CURSOR_BYTES,))
    return [_object(_BUFFERS, buffers), _object(_META, {_META_TYPE: _pod(_ID, META_CURSOR), _META_SIZE: size})]


def read_format(pod: bytes) -> VideoFormat:
    """The format that was agreed. A choice counts as its first value."""
    values, offset = {}, 16
    while offset < len(pod):
        key, _, size, kind = struct.unpack_from("=4I", pod, offset)
        values[key] = pod[offset + (32 if kind == _CHOICE else 16) : offset + 16 + size]
        offset += 16 + size + -size % 8
    width, height = struct.unpack_from("=2I", values[_SIZE])
    return VideoFormat(width, height, struct.unpack_from("=I", values[_PIXEL_FORMAT])[0] in (_RGBX, _RGBA))


def _pod(kind: int, *words: int, tail: bytes = b"") -> bytes:
    body = struct.pack(f"={len(words)}I", *words) + tail
    return struct.pack("=2I", len(body), kind) + body + bytes(-len(body) % 8)


def _choice(choice: int, kind: int, *values: tuple[int, ...]) -> bytes:
    """The first value is the default."""
    return _pod(_CHOICE, choice, 0, 4 * len(values[0]), kind, *(word for value in values for word in value))


def _object(kind: tuple[int, int], properties: Mapping[int, bytes]) -> bytes:
    return _pod(_OBJECT, *kind, tail=b"".join(struct.pack("=2I", key, 0) + pod for key, pod in properties.items()))
