"""Frame times for a raw video stream, such as `rpicam-vid` writes, which has no container to hold them."""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from gazeedge.errors import UserError

_HEAD_BYTES = 2**16
_SPS = re.compile(rb"\x00\x00\x01[\x27\x47\x67](.{8,256})", re.DOTALL)  # H.264's sequence parameter set
_HIGH_PROFILES = {44, 83, 86, 100, 110, 118, 122, 128, 134, 135, 138, 139, 244}


def raw_frame_times_s(video: Path, frames: int) -> Iterator[float] | None:
    """From a `.pts` file beside the video, or else the stream's stated rate. None if the video has a container."""
    with video.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head.startswith((b"\x00\x00\x00\x01", b"\x00\x00\x01", b"\xff\xd8")) or head[4:8] in (
        b"ftyp",
        b"moov",
        b"mdat",
    ):
        return None
    listing = video.with_suffix(".pts")
    if listing.exists():
        times_s = _listed_s(listing)
        if len(times_s) != frames:
            raise UserError(f"{video}: truncated or damaged: it has {frames} frames, and {listing.name} {len(times_s)}")
        return iter(times_s)
    if rate_hz := _stated_rate_hz(head):
        return (number / rate_hz for number in itertools.count())
    raise UserError(
        f"{video}: a raw stream that does not say when its frames were taken. Record with `rpicam-vid --save-pts "
        f"{listing.name}`, or put it in a container: `ffmpeg -r RATE -i {video.name} -c copy video.mkv`"
    )


def _listed_s(listing: Path) -> list[float]:
    """One time a line in milliseconds, after a comment: the "timecode format v2"."""
    try:
        with listing.open(encoding="utf-8-sig") as lines:
            times_ms = [float(line) for line in lines if line.strip() and not line.startswith("#")]
    except ValueError as error:
        raise UserError(f"{listing}: each line must be a time in milliseconds") from error
    return [(t_ms - times_ms[0]) / 1000 for t_ms in times_ms]


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._bits = iter("".join(f"{byte:08b}" for byte in data.replace(b"\x00\x00\x03", b"\x00\x00")))

    def take(self, count: int = 1) -> int:
        return int("0" + "".join([next(self._bits) for _ in range(count)]), 2)

    def golomb(self, count: int = 1) -> int:
        """The last of some Exp-Golomb numbers."""
        value = 0
        for _ in range(count):
            zeros = 0
            while not self.take():
                zeros += 1
            value = 2**zeros - 1 + self.take(zeros)
        return value


def _stated_rate_hz(head: bytes) -> float | None:
    """Reads an H.264 sequence parameter set as far as its timing (ITU-T H.264, 7.3.2.1.1 and E.1.1)."""
    if not (found := _SPS.search(head)):
        return None
    bits = _Bits(found[1])
    with suppress(StopIteration, ZeroDivisionError):
        profile = bits.take(24) >> 16
        bits.golomb()
        if profile in _HIGH_PROFILES:
            bits.take(int(bits.golomb() == 3))  # the chroma format, which may have a flag
            bits.golomb(2)  # bit depths
            if bits.take(2) & 1:  # scaling matrices, which cameras do not put here
                return None
        bits.golomb()
        if (order_type := bits.golomb()) == 0:
            bits.golomb()
        elif order_type == 1:
            bits.take()
            bits.golomb(bits.golomb(3))
        bits.golomb()  # reference frames
        bits.take()
        bits.golomb(2)  # the size
        bits.take(1 if bits.take() else 2)  # interlacing
        bits.golomb(4 * bits.take())  # cropping
        if bits.take():  # there is usability information
            bits.take(32 * (bits.take() and bits.take(8) == 255))  # the aspect ratio
            bits.take(bits.take())  # overscan
            bits.take(24 * (bits.take() and bits.take(5) & 1))  # the signal's type and colours
            bits.golomb(2 * bits.take())  # the chroma's place
            if bits.take():
                tick, ticks_per_s = bits.take(32), bits.take(32)
                return ticks_per_s / (2 * tick)
    return None
