"""Lets the real picamera2 package run on a computer that has neither a Pi's DMA heap nor its display library."""

import mmap
import os
import sys
from contextlib import nullcontext
from typing import Any
from unittest.mock import MagicMock


class MemoryAllocator:
    """picamera2's allocator interface, on anonymous files. Like its DMA allocator, it keeps each buffer mapped."""

    def __init__(self) -> None:
        self._buffers: dict[Any, list[Any]] = {}
        self._maps: dict[Any, mmap.mmap] = {}

    def allocate(self, configuration: Any, _use_case: str) -> None:
        for stream in configuration:
            self._buffers[stream.stream] = [self._yuv420_buffer(stream) for _ in range(stream.buffer_count)]

    def buffers(self, stream: Any) -> list[Any]:
        return self._buffers[stream]

    def sync(self, _allocator: object, buffer: Any, _write: bool) -> Any:
        return nullcontext(self._maps[buffer])

    def acquire(self, _buffers: object) -> None:
        """Nothing is unmapped while the allocator lives."""

    release = acquire

    def _yuv420_buffer(self, stream: Any) -> Any:
        import libcamera

        luma = stream.stride * stream.size.height
        descriptor = os.memfd_create("frame")
        os.ftruncate(descriptor, luma * 3 // 2)
        planes = [libcamera.FrameBuffer.Plane() for _ in range(3)]
        for plane, offset, length in zip(planes, (0, luma, luma * 5 // 4), (luma, luma // 4, luma // 4), strict=True):
            plane.fd, plane.offset, plane.length = descriptor, offset, length
        buffer = libcamera.FrameBuffer(planes)
        self._maps[buffer] = mmap.mmap(descriptor, luma * 3 // 2)
        return buffer


def adapt_picamera2() -> None:
    """Call it before picamera2 is first imported."""
    sys.modules.setdefault("kms", MagicMock())  # imported for previews, which we never show
    import picamera2.picamera2

    picamera2.picamera2.DmaAllocator = MemoryAllocator
