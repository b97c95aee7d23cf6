"""Writing a Windows shortcut, through the shell's own COM object."""

import ctypes
import sys
from ctypes import byref, c_void_p, wintypes
from pathlib import Path
from uuid import UUID

assert sys.platform == "win32"

_SHELL_LINK, _I_SHELL_LINK_W, _I_PERSIST_FILE = (
    UUID(f"{first:08x}-0000-0000-c000-000000000046").bytes_le for first in (0x21401, 0x214F9, 0x10B)
)
_IN_PROCESS = 1
# Each method's place in its interface's table.
_QUERY_INTERFACE, _RELEASE, _SET_ARGUMENTS, _SET_PATH, _SAVE = 0, 2, 11, 20, 6


def write_shortcut(path: Path, program: Path, arguments: str) -> None:
    """Raises `OSError` if the shell refuses."""
    ole32, link, file = ctypes.OleDLL("ole32"), c_void_p(), c_void_p()
    method, result, text = ctypes.WINFUNCTYPE, ctypes.HRESULT, wintypes.LPCWSTR
    ole32.CoInitialize(None)
    ole32.CoCreateInstance(_SHELL_LINK, None, _IN_PROCESS, _I_SHELL_LINK_W, byref(link))
    method(result, text)(_SET_PATH, "SetPath")(link, str(program))
    method(result, text)(_SET_ARGUMENTS, "SetArguments")(link, arguments)
    method(result, c_void_p, c_void_p)(_QUERY_INTERFACE, "QueryInterface")(link, _I_PERSIST_FILE, byref(file))
    method(result, text, wintypes.BOOL)(_SAVE, "Save")(file, str(path), True)
    for interface in (file, link):
        method(wintypes.ULONG)(_RELEASE, "Release")(interface)
