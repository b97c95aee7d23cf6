"""The client for experiment scripts, and for commands that talk to the running companion."""

import http.client
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any, Self

import msgspec

from gazeedge.errors import UserError
from gazeedge.host.presence import LOOPBACK, Address, NotRunning, find_companion
from gazeedge.host.recording.entries import Marker
from gazeedge.host.state import Gaze, State

TIMEOUT_S = 30.0

_BROKEN = (OSError, http.client.HTTPException)


class Client:
    """Finds this user's companion, and finds it again if it restarts. Threads may share one. Raises `UserError`."""

    def __init__(self, address: Address | None = None, timeout_s: float = TIMEOUT_S) -> None:
        self._find = (lambda: address) if address else find_companion
        self._timeout_s = timeout_s
        self._lock = threading.Lock()
        self._aim(self._find())

    def samples(self) -> Iterator[Gaze]:
        """Each sample from now until the companion stops. A slow reader loses some: see `Gaze.skipped`."""
        return self.stream("samples", Gaze)

    def latest(self) -> Gaze | None:
        """The newest sample, or None if there has been none for half a second."""
        return self.call("latest", reply_type=Gaze | None)

    def mark(self, text: str) -> float:
        """Put a marker in the recording. Returns its time, on the clock of `Gaze.t_s`."""
        return self.call("mark", {"text": str(text)}, Marker).t_s

    def freeze(self, on: bool = True) -> None:
        self.call("freeze", {"on": bool(on)})

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Learn nothing from what is shown inside this block. Learning that was frozen before it stays so."""
        before = self.state().frozen
        self.freeze()
        try:
            yield
        finally:
            self.freeze(before)

    def pause(self, on: bool = True) -> None:
        self.call("pause", {"on": bool(on)})

    def state(self) -> State:
        return self.call("state", reply_type=State)

    def call(self, name: str, request: object = None, reply_type: Any = Any) -> Any:
        """Make any of the companion's calls."""
        body = msgspec.json.encode({} if request is None else request)
        with self._lock:
            reply = self._post(name, body)
        return reply if reply_type is bytes else msgspec.json.decode(reply, type=reply_type)

    def stream(self, name: str, item_type: Any) -> Iterator[Any]:
        """Follow any of the companion's streams, from this call on."""
        address = self._find()
        connection = http.client.HTTPConnection(LOOPBACK, address.port)
        try:
            response = _request(connection, address, "GET", name)
        except _BROKEN as error:
            raise NotRunning(f"the companion does not answer ({error})") from error
        return _items(connection, response, item_type)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _aim(self, address: Address) -> None:
        self._address = address
        self._connection = http.client.HTTPConnection(LOOPBACK, address.port, self._timeout_s)

    def _post(self, name: str, body: bytes) -> bytes:
        if self._connection.sock is None:
            self._aim(self._find())
        try:
            return _request(self._connection, self._address, "POST", name, body).read()
        except _BROKEN as error:
            self._connection.close()
            if self._find() == self._address:  # it may have acted, so it is not asked twice
                raise UserError(f"the companion does not answer ({error})") from error
        except BaseException:  # such as Ctrl-C: the reply that is left unread would spoil the next call
            self._connection.close()
            raise
        return self._post(name, body)


def _request(
    connection: http.client.HTTPConnection, address: Address, method: str, name: str, body: bytes | None = None
) -> http.client.HTTPResponse:
    connection.request(method, f"/api/{name}", body, {"Authorization": f"Bearer {address.token}"})
    response = connection.getresponse()
    if response.status != http.client.OK:
        with closing(connection):
            raise UserError(response.read().decode(errors="replace"))
    return response


def _items(connection: http.client.HTTPConnection, response: http.client.HTTPResponse, item_type: Any) -> Iterator[Any]:
    decoder = msgspec.json.Decoder(item_type)
    with closing(connection), suppress(*_BROKEN):
        while (line := response.readline()).endswith(b"\n"):
            yield decoder.decode(line)
