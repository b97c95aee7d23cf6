"""Windows on Microsoft Windows. A program's name is that of its `.exe` file."""

import ctypes
import sys
from ctypes import byref, sizeof, wintypes
from pathlib import PureWindowsPath

from gazeedge.host.desktop.programs.layout import DesktopWindow

assert sys.platform == "win32"

_user32, _kernel32, _dwmapi = (ctypes.WinDLL(name) for name in ("user32", "kernel32", "dwmapi"))
_user32.GetForegroundWindow.restype = wintypes.HWND
_user32.SetThreadDpiAwarenessContext.argtypes = [wintypes.HANDLE]
_kernel32.OpenProcess.restype = wintypes.HANDLE

_EachWindow = ctypes.WINFUNCTYPE(wintypes.BOOL, wintypes.HWND, wintypes.LPARAM)
_DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE = -3
_GWL_EXSTYLE, _WS_EX_TOPMOST, _WS_EX_TRANSPARENT, _WS_EX_LAYERED = -20, 0x8, 0x20, 0x80000
_DWMWA_EXTENDED_FRAME_BOUNDS, _DWMWA_CLOAKED = 9, 14
_PROCESS_QUERY_LIMITED_INFORMATION = 0x1000
_STORE_APP_FRAME = "ApplicationFrameHost"  # owns the frame of a Store app, whose own window is a child of that


class Reader:
    def __init__(self) -> None:
        _user32.SetThreadDpiAwarenessContext(_DPI_AWARENESS_CONTEXT_PER_MONITOR_AWARE)  # real pixels, as mss has

    def read(self) -> list[DesktopWindow]:
        focused = _user32.GetForegroundWindow()
        described = (_describe(window, window.value == focused) for window in _children(None))
        return [each for each in described if each]

    def close(self) -> None:
        """Nothing is held."""


def _children(parent: wintypes.HWND | None) -> list[wintypes.HWND]:
    """With no parent, the top-level windows, frontmost first."""
    found: list[wintypes.HWND] = []

    def note(window: int, _: int) -> bool:
        found.append(wintypes.HWND(window))
        return True

    if parent:
        _user32.EnumChildWindows(parent, _EachWindow(note), None)
    else:
        _user32.EnumWindows(_EachWindow(note), None)
    return found


def _describe(window: wintypes.HWND, focused: bool) -> DesktopWindow | None:
    if not _user32.IsWindowVisible(window) or _user32.IsIconic(window):
        return None
    style, cloaked, box = _user32.GetWindowLongW(window, _GWL_EXSTYLE), wintypes.DWORD(), wintypes.RECT()
    # A cloaked window is on another virtual desktop, or is a suspended Store app.
    _dwmapi.DwmGetWindowAttribute(window, _DWMWA_CLOAKED, byref(cloaked), sizeof(cloaked))
    click_through = style & _WS_EX_TRANSPARENT and style & _WS_EX_LAYERED  # such as a graphics driver's overlay
    if cloaked.value or click_through:
        return None
    if _dwmapi.DwmGetWindowAttribute(window, _DWMWA_EXTENDED_FRAME_BOUNDS, byref(box), sizeof(box)) != 0:
        _user32.GetWindowRect(window, byref(box))  # this includes the invisible border
    width, height = box.right - box.left, box.bottom - box.top
    if min(width, height) <= 1 and not focused:
        return None
    program = _program(window)
    if program == _STORE_APP_FRAME:
        program = next((name for name in map(_program, _children(window)) if name != _STORE_APP_FRAME), "")
    return DesktopWindow(program, box.left, box.top, width, height, focused, bool(style & _WS_EX_TOPMOST))


def _program(window: wintypes.HWND) -> str:
    pid, path = wintypes.DWORD(), ctypes.create_unicode_buffer(1024)
    _user32.GetWindowThreadProcessId(window, byref(pid))
    if process := wintypes.HANDLE(_kernel32.OpenProcess(_PROCESS_QUERY_LIMITED_INFORMATION, False, pid)):
        _kernel32.QueryFullProcessImageNameW(process, 0, path, byref(wintypes.DWORD(len(path))))
        _kernel32.CloseHandle(process)
    return PureWindowsPath(path.value).stem
