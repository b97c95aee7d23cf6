"""Telling the person at the desktop something, when there is no terminal."""

import ctypes
import html
import subprocess
import sys

_MB_ICONWARNING, _MB_ICONINFORMATION, _MB_SETFOREGROUND = 0x30, 0x40, 0x10000
_CRITICAL = 2  # a notification that stays, and shows in spite of "Do not disturb"
_MACOS_ALERT = """on run argv
activate
display dialog (item 2 of argv) with title (item 1 of argv) buttons {"OK"} default button 1
end run"""


def show_message(title: str, text: str, failed: bool) -> None:
    """A dialog on Windows and macOS, and a notification on Linux. It stays until it is dismissed."""
    if sys.platform == "win32":
        icon = _MB_ICONWARNING if failed else _MB_ICONINFORMATION
        ctypes.WinDLL("user32").MessageBoxW(None, text, title, icon | _MB_SETFOREGROUND)
    elif sys.platform == "darwin":
        subprocess.run(["osascript", "-e", _MACOS_ALERT, title, text], check=False, stdout=subprocess.DEVNULL)
    else:
        from jeepney import DBusAddress, new_method_call
        from jeepney.io.blocking import open_dbus_connection
        from jeepney.wrappers import unwrap_msg

        name = "org.freedesktop.Notifications"
        service = DBusAddress("/org/freedesktop/Notifications", name, name)
        picture, hints = "dialog-warning" if failed else "dialog-information", {"urgency": ("y", _CRITICAL)}
        actions: list[str] = []
        body = ("gazeedge", 0, picture, title, html.escape(text, quote=False), actions, hints, 0)
        with open_dbus_connection() as bus:
            unwrap_msg(bus.send_and_get_reply(new_method_call(service, "Notify", "susssasa{sv}i", body), timeout=30))
