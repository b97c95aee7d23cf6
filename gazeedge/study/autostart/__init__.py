"""Starting a study's companion at login, and putting the participant's controls in the desktop's menu.

Everything is installed for this user alone and under gazeedge's own name, with the system's usual means: a systemd
user unit on Linux, a scheduled task on Windows, and a launchd agent on macOS. Each restarts a companion that has
crashed. The module for each system offers `unit_path`, `installed_study`, `install` and `remove`.

The commands import this package before they can log a failure, so it imports nothing heavy.
"""

import sys
from pathlib import Path
from types import ModuleType

from gazeedge.study.autostart import linux, macos, windows
from gazeedge.study.autostart.job import Job
from gazeedge.study.autostart.starts import allow_asking, clear_start_files


def unit_path() -> Path:
    """The file that describes the start at login."""
    return _system().unit_path()


def installed_study() -> Path | None:
    return _system().installed_study()


def install(job: Job) -> str | None:
    """Returns why the companion could not be started now, if so. It starts at the next login all the same."""
    clear_start_files()
    allow_asking()
    return _system().install(job)


def remove() -> bool:
    """Also stops the companion that it started. Returns whether anything was installed."""
    removed = _system().remove()
    clear_start_files()
    return removed


def _system() -> ModuleType:
    return {"win32": windows, "darwin": macos}.get(sys.platform, linux)
