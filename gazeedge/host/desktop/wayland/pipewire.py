"""Reading a PipeWire video stream through the system's `libpipewire`. The structures mirror those of its headers."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from functools import cache

import cv2
import numpy as np

from gazeedge.errors import UserError
from gazeedge.host.desktop.wayland import pods

OnPointer = Callable[[float, float], None]  # in the frame's pixels

_INPUT = 0
_AUTOCONNECT, _MAP_BUFFERS, _DONT_RECONNECT = 1 << 0, 1 << 2, 1 << 7
_UNCONNECTED = 0  # a stream's state; an error is below it
_CORRUPTED = 1
_PROPERTIES = b"media.type=Video media.category=Capture media.role=Screen"


class _Chunk(Structure):
    _fields_ = (("offset", c_uint32), ("size", c_uint32), ("stride", c_int32), ("flags", c_int32))


class _Data(Structure):
    _fields_ = (
        ("type", c_uint32),
        ("flags", c_uint32),
        ("fd", c_int64),
        ("mapoffset", c_uint32),
        ("maxsize", c_uint32),
        ("data", c_void_p),
        ("chunk", POINTER(_Chunk)),
    )


class _Meta(Structure):
    _fields_ = (("type", c_uint32), ("size", c_uint32), ("data", c_void_p))


class _Cursor(Structure):
    _fields_ = (("id", c_uint32), ("flags", c_uint32), ("x", c_int32), ("y", c_int32))


class _Buffer(Structure):
    _fields_ = (("n_metas", c_uint32), ("n_datas", c_uint32), ("metas", POINTER(_Meta)), ("datas", POINTER(_Data)))


_StateChanged = CFUNCTYPE(None, c_void_p, c_int, c_int, c_char_p)
_ParamChanged = CFUNCTYPE(None, c_void_p, c_uint32, c_void_p)
_BufferRemoved = CFUNCTYPE(None, c_void_p, c_void_p)
_Process = CFUNCTYPE(None, c_void_p)


class _Events(Structure):
    _fields_ = (
        ("version", c_uint32),
        ("destroy", c_void_p),
        ("state_changed", _StateChanged),
        ("control_info", c_void_p),
        ("io_changed", c_void_p),
        ("param_changed", _ParamChanged),
        ("add_buffer", c_void_p),
        ("remove_buffer", _BufferRemoved),
        ("process", _Process),
        ("drained", c_void_p),
    )


_SIGNATURES: dict[str, list[type]] = {  # each returns a pointer, or a value that is not needed
    "pw_thread_loop_new": [c_char_p, c_void_p],
    "pw_context_new": [c_void_p, c_void_p, c_size_t],
    "pw_context_connect_fd": [c_void_p, c_int, c_void_p, c_size_t],
    "pw_properties_new_string": [c_char_p],
    "pw_stream_new": [c_void_p, c_char_p, c_void_p],
    "pw_stream_add_listener": [c_void_p] * 4,
    "pw_stream_connect": [c_void_p, c_int, c_uint32, c_int, c_void_p, c_uint32],
    "pw_stream_update_params": [c_void_p, c_void_p, c_uint32],
    "pw_stream_queue_buffer": [c_void_p, c_void_p],
    **{f"pw_thread_loop_{verb}": [c_void_p] for verb in ("get_loop", "start", "stop", "lock", "unlock", "destroy")},
    **{name: [c_void_p] for name in ("pw_stream_dequeue_buffer", "pw_stream_destroy", "pw_context_destroy")},
}


@cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL("libpipewire-0.3.so.0")
    except OSError as error:
        raise UserError("Under Wayland the screen comes through PipeWire. Install the package pipewire.") from error
    for name, arguments in _SIGNATURES.items():
        function = getattr(library, name)
        function.argtypes, function.restype = arguments, c_void_p
    library.pw_init(None, None)
    return library


class VideoStream:
    """The newest frame of a node, and the pointer's place with each.

    A compositor sends a frame only when the screen changes. The newest one's buffer is held rather than copied, so a
    frame that nobody asks for costs almost nothing. The `_on_…` methods run on PipeWire's thread, with its lock held.
    """

    def __init__(self, socket_fd: int, node: int, max_rate_hz: int, on_pointer: OnPointer) -> None:
        """Takes over the file descriptor."""
        self.ended = False
        self._on_pointer, self._pw = on_pointer, _library()
        self._format: pods.VideoFormat | None = None
        self._held: int | None = None
        self._hook = (c_void_p * 16)()  # room for a `spa_hook`
        self._events = _Events(
            state_changed=_StateChanged(self._on_state),
            param_changed=_ParamChanged(self._on_param),
            remove_buffer=_BufferRemoved(self._on_buffer_removed),
            process=_Process(self._on_buffers),
        )
        with ExitStack() as stack:
            pw = self._pw
            self._loop = _made(pw.pw_thread_loop_new(b"gazeedge", None))
            stack.callback(pw.pw_thread_loop_destroy, self._loop)
            context = _made(pw.pw_context_new(pw.pw_thread_loop_get_loop(self._loop), None, 0))
            stack.callback(pw.pw_context_destroy, context)
            core = _made(pw.pw_context_connect_fd(context, socket_fd, None, 0))
            self._stream = _made(pw.pw_stream_new(core, b"gazeedge", pw.pw_properties_new_string(_PROPERTIES)))
            stack.callback(pw.pw_stream_destroy, self._stream)
            pw.pw_stream_add_listener(self._stream, self._hook, ctypes.byref(self._events), None)
            flags, wanted = (
                _AUTOCONNECT | _MAP_BUFFERS | _DONT_RECONNECT,
                (c_char_p * 1)(pods.wanted_format(max_rate_hz)),
            )
            pw.pw_stream_connect(self._stream, _INPUT, node, flags, wanted, 1)
            pw.pw_thread_loop_start(self._loop)
            stack.callback(pw.pw_thread_loop_stop, self._loop)
            self._open = stack.pop_all()

    def frame(self) -> np.ndarray | None:
        """A copy, as blue, green, red and an unused channel. None until a frame has come."""
        with self._locked():
            if self._held is None or self._format is None:
                return None
            data, width, height = _contents(self._held).datas[0], self._format.width, self._format.height
            chunk, memory = data.chunk.contents, (ctypes.c_uint8 * data.maxsize).from_address(data.data)
            strides = chunk.stride or 4 * width, 4, 1
            pixels = np.ndarray((height, width, 4), np.uint8, memoryview(memory), chunk.offset, strides)
            return cv2.cvtColor(pixels, cv2.COLOR_RGBA2BGRA) if self._format.red_first else pixels.copy()

    def close(self) -> None:
        self._open.close()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._pw.pw_thread_loop_lock(self._loop)
        try:
            yield
        finally:
            self._pw.pw_thread_loop_unlock(self._loop)

    def _on_state(self, _: int, _old: int, state: int, _error: bytes | None) -> None:
        self.ended |= state <= _UNCONNECTED

    def _on_param(self, _: int, kind: int, pod: int | None) -> None:
        if kind == pods.PARAM_FORMAT and pod:
            self._hold(None)  # it is in the old format
            self._format = pods.read_format(ctypes.string_at(pod, 8 + c_uint32.from_address(pod).value))
            wanted = pods.wanted_buffers()
            self._pw.pw_stream_update_params(self._stream, (c_char_p * len(wanted))(*wanted), len(wanted))

    def _on_buffer_removed(self, _: int, buffer: int) -> None:
        if buffer == self._held:
            self._held = None

    def _on_buffers(self, _: int) -> None:
        while buffer := self._pw.pw_stream_dequeue_buffer(self._stream):
            contents = _contents(buffer)
            for meta in contents.metas[: contents.n_metas]:
                if meta.type == pods.META_CURSOR and (cursor := _Cursor.from_address(meta.data)).id:
                    self._on_pointer(cursor.x, cursor.y)
            data = contents.datas[0]
            if data.data and data.chunk.contents.size and not data.chunk.contents.flags & _CORRUPTED:
                self._hold(buffer)
            else:  # it brought only the pointer
                self._pw.pw_stream_queue_buffer(self._stream, buffer)

    def _hold(self, buffer: int | None) -> None:
        if self._held:
            self._pw.pw_stream_queue_buffer(self._stream, self._held)
        self._held = buffer


def _contents(pw_buffer: int) -> _Buffer:
    return POINTER(_Buffer).from_address(pw_buffer).contents


def _made(pointer: int | None) -> int:
    if not pointer:
        raise UserError("PipeWire would not connect, so the screen cannot be seen. Check that it is running.")
    return pointer
