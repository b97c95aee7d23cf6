"""The client for experiment scripts, and for commands that talk to the running companion."""

import http.client
import socket
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self

import msgspec

from gazeedge.errors import UserError
from gazeedge.host.presence import LOOPBACK, Address, NotRunning, find_companion
from gazeedge.host.state import Gaze, OrderReport, State

TIMEOUT_S = 30.0
RENEW_S = 0.25
DEADLINE_HEADER = "Gazeedge-Deadline"  # Unix seconds, after which the caller has given up

_BROKEN = (OSError, http.client.HTTPException)
_Connection = http.client.HTTPConnection
_Response = http.client.HTTPResponse


class NotDone(UserWarning):
    """A marker or trial was not stored, or a freeze is pending. It is a warning, so that the session goes on."""


class Noted(msgspec.Struct, frozen=True):
    """What became of a marker, or of a trial's start."""

    t_s: float
    text: str  # the marker, or the trial's stimulus
    stored: bool = True
    problem: str | None = None  # why not
    number: int | None = None  # a stored trial's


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
        """Put a marker in the recording, or warn `NotDone`. Returns its time, on the clock of `Gaze.t_s`."""
        noted: Noted = self.call("mark", {"text": str(text)}, Noted)
        if not noted.stored:
            warnings.warn(str(noted.problem), NotDone, stacklevel=2)
        return noted.t_s

    @contextmanager
    def trial(self, /, stimulus: object = "", **conditions: object) -> Iterator[Noted]:
        """Record this block as a trial, or warn `NotDone`. Gives its `number`, and its start as `t_s`.

        The stimulus and conditions are stored as text. The trial also ends if the script dies.
        """
        request = {"stimulus": str(stimulus), "conditions": {name: str(value) for name, value in conditions.items()}}
        with closing(_Lease(self, "trial", request, renew=False)) as lease:
            noted = msgspec.convert(lease.value, Noted)
            if not noted.stored:
                warnings.warn(str(noted.problem), NotDone, stacklevel=3)
            yield noted

    def target(self, x_px: float, y_px: float, duration_s: float = 1.0, start_s: float | None = None) -> None:
        """Teach the tracker that something draws the eye to this point of the rig's screen, from now or `start_s`.

        It returns at once, and the target teaches when its time is over. The person may ignore some.
        """
        place = {"x_px": float(x_px), "y_px": float(y_px), "duration_s": float(duration_s)}
        self.call("target", place if start_s is None else place | {"start_s": float(start_s)})

    def switch_participant(self, participant: str | Path) -> None:
        """Go on with another participant's profile and recording. Give a code or, in a study, their study file."""
        if isinstance(participant, Path) or str(participant).lower().endswith(".toml"):
            participant = Path(participant).expanduser().resolve()  # the companion has another working folder
        self.call("switch-participant", {"participant": str(participant)})

    def freeze(self, on: bool = True) -> OrderReport:
        """Returns the order, confirmed by the device or still pending."""
        return self.call("freeze", {"on": bool(on)}, OrderReport)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Learn nothing from what is shown inside this block. Warns `NotDone` if the device has not confirmed that.

        Learning stays frozen while any script is inside such a block, or `freeze` is on. A script that dies lets go.
        """
        with closing(_Lease(self, "frozen", {}, renew=True)) as lease:
            if not lease.value:
                warnings.warn("the device has not yet confirmed that learning is frozen", NotDone, stacklevel=3)
            yield

    def pause(self, on: bool = True) -> OrderReport:
        """Returns the order, confirmed by the device or still pending."""
        return self.call("pause", {"on": bool(on)}, OrderReport)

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
        connection, response = self._open("GET", name)
        return _items(connection, response, item_type)

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self, method: str, name: str, body: bytes | None = None) -> tuple[_Connection, _Response]:
        """A connection of its own, for a reply that stays open. Only its start has a time limit."""
        address = self._find()
        connection = http.client.HTTPConnection(LOOPBACK, address.port, self._timeout_s)
        try:
            response = _request(connection, address, method, name, body)
        except BaseException as error:
            connection.close()
            if isinstance(error, _BROKEN):
                raise NotRunning(f"the companion does not answer ({error})") from error
            raise
        connection.sock.settimeout(None)
        return connection, response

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


class _Lease:
    """A call that holds while its connection is open. With `renew`, a companion that restarts is asked again."""

    def __init__(self, client: Client, name: str, request: object, renew: bool) -> None:
        self._client, self._name, self._body = client, name, msgspec.json.encode(request)
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._take()
        threading.Thread(target=self._keep, args=(renew,), daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
        try:
            with suppress(UserError):  # a companion that has gone holds nothing
                self._client.call("release", {"lease": self._lease})
        finally:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)  # this also wakes `_keep`

    def _take(self) -> None:
        self._connection, self._response = self._client._open("POST", self._name, self._body)
        self._socket = self._connection.sock
        try:
            held = msgspec.json.decode(self._response.readline())
        except (*_BROKEN, msgspec.DecodeError) as error:
            self._connection.close()
            raise NotRunning(f"the companion does not answer ({error})") from error
        self._lease, self.value = held["lease"], held["value"]

    def _keep(self, renew: bool) -> None:
        while True:
            with closing(self._connection), suppress(*_BROKEN):
                self._response.read()
            if not renew or self._closed.wait(RENEW_S):
                return
            with self._lock, suppress(UserError):
                if not self._closed.is_set():
                    self._take()


def _request(connection: _Connection, address: Address, method: str, name: str, body: bytes | None = None) -> _Response:
    headers = {
        "Authorization": f"Bearer {address.token}",
        DEADLINE_HEADER: str(time.time() + (connection.timeout or 0)),
    }
    connection.request(method, f"/api/{name}", body, headers)
    response = connection.getresponse()
    if response.status != http.client.OK:
        with closing(connection):
            raise UserError(response.read().decode(errors="replace"))
    return response


def _items(connection: _Connection, response: _Response, item_type: Any) -> Iterator[Any]:
    decoder = msgspec.json.Decoder(item_type)
    with closing(connection), suppress(*_BROKEN):
        while (line := response.readline()).endswith(b"\n"):
            yield decoder.decode(line)
