"""Whether a video file was cut short, from the lengths that its container states.

OpenCV cannot tell: it stops quietly at a cut, and for most containers its frame count is only the longest track's
duration times the frame rate.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_MP4_BOXES = {b"ftyp", b"styp", b"moov", b"mdat", b"moof", b"mfra", b"sidx", b"free", b"skip", b"wide"}
_EBML, _SEGMENT, _CLUSTER = 0x1A45DFA3, 0x18538067, 0x1F43B675
_TS_SYNC, _TS_PACKET = 0x47, 188


def is_cut(path: Path) -> bool:
    """False also for a raw stream, which states no lengths, and for a file that ends between two whole fragments."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(2 * _TS_PACKET + 1)
        if head[4:8] in _MP4_BOXES:
            return _mp4_is_cut(file, size)
        if int.from_bytes(head[:4]) == _EBML:
            return _matroska_is_cut(file, size)
        if head.startswith(b"RIFF"):
            return _avi_is_cut(file, size)
        if head.startswith(b"FLV"):  # each tag is followed by its own length
            length = _number(file, size - 4, 4)
            return not (11 <= length < size - 4 and _number(file, size - 3 - length, 3) == length - 11)
        return head[::_TS_PACKET] == bytes([_TS_SYNC] * 3) and size % _TS_PACKET != 0


def shown_s(path: Path) -> float:
    """For how long an MP4's picture plays, after its edit list. Zero if it does not say."""
    with path.open("rb") as file:
        boxes = {kind: (start, end) for kind, start, end in _boxes(file, 0, path.stat().st_size)}
        if b"moov" not in boxes or b"moof" in boxes:
            return 0.0
        ticks_per_s = 0
        for kind, start, end in _boxes(file, *boxes[b"moov"]):
            if kind == b"mvhd":
                ticks_per_s = _number(file, start + (20 if _number(file, start, 1) else 12), 4)
            for part, first, last in _boxes(file, start, end) if kind == b"trak" and ticks_per_s else ():
                if part == b"tkhd" and _number(file, last - 8, 4):  # it has a width
                    ticks = _number(file, first + 28, 8) if _number(file, first, 1) else _number(file, first + 20, 4)
                    return ticks / ticks_per_s
    return 0.0


def _number(file: BinaryIO, position: int, length: int) -> int:
    file.seek(position)
    return int.from_bytes(file.read(length))


def _boxes(file: BinaryIO, position: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """The type of each MP4 box, and where its content starts and ends. It stops at anything that is no box."""
    while position + 8 <= end:
        length, kind, start = _number(file, position, 4), file.read(4), position + 8
        if length == 1:
            length, start = _number(file, start, 8), start + 8
        length = length or end - position
        if length < 8 or not kind.replace(b" ", b"").isalnum():
            return
        position += length
        yield kind, start, position


def _mp4_is_cut(file: BinaryIO, size: int) -> bool:
    """Some phones append data of their own to a whole file. Nothing follows a fragmented one."""
    kind, end, is_fragmented = b"", 0, False
    for kind, _, end in _boxes(file, 0, size):  # noqa: B007 (the last is wanted)
        is_fragmented |= kind == b"moof"
    return kind == b"moof" or (end > size and kind in _MP4_BOXES) or (is_fragmented and end != size)


def _matroska_is_cut(file: BinaryIO, size: int) -> bool:
    """A live recording leaves the segment's length unknown, and perhaps the clusters', but not their parts'."""
    position = 0
    while position < size:
        id_bytes = 9 - _number(file, position, 1).bit_length()
        length_bytes = 9 - _number(file, position + id_bytes, 1).bit_length()
        if id_bytes > 4 or length_bytes > 8:
            return True
        element, unknown = _number(file, position, id_bytes), 2 ** (7 * length_bytes) - 1
        length = _number(file, position + id_bytes, length_bytes) & unknown
        position += id_bytes + length_bytes
        if element == _SEGMENT and length != unknown:
            if position + length > size:
                return True
            size = position + length if length else size
        elif not (element in (_SEGMENT, _CLUSTER) and length == unknown):
            position += length
    return position > size


def _avi_is_cut(file: BinaryIO, size: int) -> bool:
    """One over a gigabyte is several RIFF chunks. One that was written to a pipe has no length."""
    position = 0
    while position < size and _number(file, position, 4).to_bytes(4) == b"RIFF":
        length = int.from_bytes(file.read(4), "little")
        if length in (0, 2**32 - 1):
            return False
        position += 8 + length
    return position > size
