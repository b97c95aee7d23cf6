"""Opening a page in the user's browser without showing its token to other users."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazeedge.host.signals import interrupting_on_signals

LAUNCH_S = 20.0  # long enough for a cold browser to read the file


def can_open() -> bool:
    """With no desktop, `webbrowser` would start a text browser in our own terminal."""
    has_desktop = sys.platform in ("win32", "darwin") or any(map(os.getenv, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return has_desktop and os.access(Path.home(), os.W_OK)


@contextmanager
def opening(url: str) -> Iterator[None]:
    """Anyone can read a command line, so the browser is given a private file that redirects. Stay for `LAUNCH_S`.

    The file is in the home folder because a confined browser, such as Ubuntu's, reads no hidden or temporary one.
    """
    with tempfile.TemporaryDirectory(prefix="gazeedge-page-", dir=Path.home()) as folder:
        launcher = Path(folder) / "open.html"
        launcher.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">', encoding="utf-8")
        threading.Thread(target=webbrowser.open, args=(launcher.as_uri(),), daemon=True).start()  # it may block
        yield


@contextmanager
def opening_from_command(url: str, wanted: bool = True) -> Iterator[None]:
    """For a command that handles no signals itself, and would leave the file behind."""
    if wanted and can_open():
        with interrupting_on_signals(), opening(url):
            yield
    else:
        yield
