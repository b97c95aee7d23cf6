"""What passes between `autostart install`, a companion with no terminal, and `gazeedge status`."""

import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from gazeedge.errors import UserError
from gazeedge.host.presence import state_file, state_folder

ASKING_S = 180.0


@contextmanager
def failure_logged() -> Iterator[None]:
    """Keep the error that ends the block. The participant's log cannot, as it is opened only once the study is read."""
    try:
        yield
    except Exception as error:
        text = str(error) if isinstance(error, UserError | OSError) else traceback.format_exc()
        with suppress(OSError):
            _write("failure.log", f"{datetime.now():%Y-%m-%d %H:%M:%S} Stopped: {text.strip()}\n")
        raise


def last_failure() -> str | None:
    """When and why an unattended companion last failed, unless one has started since."""
    with suppress(FileNotFoundError):
        return state_file("failure.log").read_text(encoding="utf-8").strip()
    return None


def allow_asking() -> None:
    """Desktops grant a permission to whatever started the program, so one given to a terminal may not hold at login.

    The installed companion therefore asks for itself, but only in the minutes after installing.
    """
    _write("may-ask", "")


def may_ask() -> bool:
    with suppress(FileNotFoundError):
        return 0 <= time.time() - state_file("may-ask").stat().st_mtime < ASKING_S
    return False


def clear_start_files() -> None:
    for suffix in ("failure.log", "may-ask"):
        with suppress(OSError):
            state_file(suffix).unlink()


def _write(suffix: str, text: str) -> None:
    state_folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    state_file(suffix).write_text(text, encoding="utf-8", errors="backslashreplace")
