"""A session of the desktop's ScreenCast portal, over D-Bus."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from jeepney import DBusAddress, DBusErrorResponse, MatchRule, Properties, message_bus, new_method_call
from jeepney.io.blocking import open_dbus_connection
from jeepney.wrappers import unwrap_msg
from msgspec import Struct

from gazeedge.errors import UserError

CALL_TIMEOUT_S = 30.0  # the first call after login starts the portal

NO_PORTAL = (
    "The desktop's screen-sharing portal does not answer ({}). Start gazeedge from the desktop session, and check that "
    "xdg-desktop-portal, the desktop's own part of it, and PipeWire are installed."
)

_BUS_NAME = "org.freedesktop.portal.Desktop"
_SCREEN_CAST = DBusAddress("/org/freedesktop/portal/desktop", _BUS_NAME, "org.freedesktop.portal.ScreenCast")
_REQUEST, _SESSION = "org.freedesktop.portal.Request", "org.freedesktop.portal.Session"
_SCREEN_SAVERS = ("org.gnome.ScreenSaver", "org.freedesktop.ScreenSaver")
_MONITOR, _CURSOR_HIDDEN, _CURSOR_AS_METADATA, _UNTIL_REVOKED = 1, 1, 4, 2
_SUCCESS, _CANCELLED = 0, 1

Options = dict[str, tuple[str, Any]]


class NotGranted(UserError):
    """The user said no, or did not answer."""


class Grant(Struct, frozen=True):
    node: int  # PipeWire's
    restore_token: str  # good for one more session; empty if this desktop gives none
    has_pointer: bool


class Portal:
    """A connection with at most one session. Closing it ends the sharing."""

    def __init__(self) -> None:
        with _plain_errors():
            self._bus = open_dbus_connection(enable_fds=True)
            closing = MatchRule(type="signal", interface=_SESSION, member="Closed")
            self._closings = self._bus.filter(closing).queue
            self._send(message_bus.AddMatch(closing))
        self._session = ""

    def start(self, restore_token: str, pointer: bool, answer_s: float) -> Grant:
        """Share one monitor. Without a good token the desktop asks the user; the question goes after `answer_s`."""
        with _plain_errors():
            modes = self._send(Properties(_SCREEN_CAST).get("AvailableCursorModes"))[0][1]
            has_pointer = pointer and bool(modes & _CURSOR_AS_METADATA)
            naming: Options = {"session_handle_token": ("s", _new_name())}
            self._session = self._request("CreateSession", "", (), naming)["session_handle"]
            wanted: Options = {"types": ("u", _MONITOR), "persist_mode": ("u", _UNTIL_REVOKED)}
            if mode := _CURSOR_AS_METADATA if has_pointer else modes & _CURSOR_HIDDEN:
                wanted["cursor_mode"] = ("u", mode)
            if restore_token:
                wanted["restore_token"] = ("s", restore_token)
            # Some desktops ask at the first of these, and others at the second.
            self._request("SelectSources", "o", (self._session,), wanted, answer_s)
            started = self._request("Start", "os", (self._session, ""), {}, answer_s)
            return Grant(started["streams"][0][0], started.get("restore_token", ""), has_pointer)

    def open_pipewire(self) -> int:
        """A socket on which only the shared monitor can be seen. The caller owns it."""
        with _plain_errors():
            call = new_method_call(_SCREEN_CAST, "OpenPipeWireRemote", "oa{sv}", (self._session, {}))
            return self._send(call)[0].to_raw_fd()

    def session_closed(self) -> bool:
        """Whether the desktop has ended the sharing."""
        with _plain_errors(), suppress(TimeoutError):
            return bool(self._bus.recv_until_filtered(self._closings, timeout=0))
        return False

    def screen_locked(self) -> bool:
        for name in _SCREEN_SAVERS:
            address = DBusAddress("/" + name.replace(".", "/"), name, name)
            with _plain_errors(), suppress(DBusErrorResponse):  # each desktop has one of them at most
                return self._send(new_method_call(address, "GetActive"))[0]
        return False

    def close(self) -> None:
        self._bus.close()

    def _request(
        self, method: str, types: str, arguments: tuple[str, ...], options: Options, answer_s: float | None = None
    ) -> dict[str, Any]:
        """The result comes later, as a signal from a known path. Give `answer_s` if the user may be asked."""
        name, sender = _new_name(), self._bus.unique_name.removeprefix(":").replace(".", "_")
        path = f"{_SCREEN_CAST.object_path}/request/{sender}/{name}"
        rule = MatchRule(type="signal", interface=_REQUEST, member="Response", path=path)
        self._send(message_bus.AddMatch(rule))
        with self._bus.filter(rule) as responses:
            body = (*arguments, options | {"handle_token": ("s", name)})
            self._send(new_method_call(_SCREEN_CAST, method, types + "a{sv}", body))
            try:
                outcome, results = self._bus.recv_until_filtered(responses, timeout=answer_s or CALL_TIMEOUT_S).body
            except TimeoutError as error:
                if answer_s is None:  # a portal that is slow at login has refused nothing
                    raise
                self._bus.send(new_method_call(DBusAddress(path, _BUS_NAME, _REQUEST), "Close"))
                raise NotGranted("Nobody answered the desktop's question about sharing the screen.") from error
        if outcome == _CANCELLED:
            raise NotGranted("Sharing the screen was refused.")
        if outcome != _SUCCESS:
            raise UserError("The desktop could not share the screen. Its log (`journalctl --user`) may say why.")
        return {key: value for key, (_, value) in results.items()}

    def _send(self, message: Any) -> Any:
        return unwrap_msg(self._bus.send_and_get_reply(message, timeout=CALL_TIMEOUT_S))


def _new_name() -> str:
    return f"gazeedge_{secrets.token_hex(8)}"


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except DBusErrorResponse as error:
        raise UserError(NO_PORTAL.format(error.name.rpartition(".")[2])) from error
    except (OSError, KeyError) as error:  # jeepney raises KeyError if the session's bus has no address
        raise UserError(NO_PORTAL.format("no connection")) from error
