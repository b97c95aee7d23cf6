"""What is to be installed, whatever the system."""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from msgspec import Struct

from gazeedge.files import atomic_file

TITLE = "gazeedge eye-tracking companion"
ABOUT = "Records gaze for a study. `gazeedge pause` pauses it, and `gazeedge autostart remove` removes this entry."
STUDY_ENDED = 3  # the companion's exit status, which is no failure
RESTART_S = 30
TIMEOUT_S = 60.0
# Each entry's action, as `gazeedge autostart menu` takes it, and its name in the menu.
MENU = {"pause": "Pause", "resume": "Resume", "forget": "Forget the last 15 minutes"}
FORGET_MINUTES = 15

_STUDY_LINE = re.compile(r"^# Study: (.*)$", re.MULTILINE)
_PYTHON_OPTIONS = ("-P", "-m", "gazeedge")


class Job(Struct, frozen=True):
    """The commands are arguments to Python. All paths are absolute."""

    study: Path
    end_utc_s: float
    host_options: tuple[str, ...] = ()
    pairing: Path | None = None  # if it is not the usual one

    def companion_arguments(self) -> list[str]:
        return [*_PYTHON_OPTIONS, "host", "--quiet", "--study", str(self.study), *self.host_options]

    def menu_arguments(self, action: str) -> list[str]:
        pairing = ["--pairing", str(self.pairing)] if self.pairing else []
        return [*_PYTHON_OPTIONS, "autostart", "menu", action, *pairing]

    def study_comment(self) -> str:
        return f"# Study: {json.dumps(str(self.study))}"


def study_in_comment(path: Path) -> Path | None:
    found = _STUDY_LINE.search(path.read_text(encoding="utf-8")) if path.exists() else None
    return Path(json.loads(found[1])) if found else None


def write_file(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_file(path, private=False) as scratch:
        scratch.write_bytes(content)


def run_tool(*words: str | Path) -> str | None:
    """Run one of the system's commands. Returns what went wrong, if anything."""
    encoding = "oem" if sys.platform == "win32" else "utf-8"
    with tempfile.TemporaryFile() as errors:  # a pipe would be waited on for as long as any service it starts runs
        try:
            quiet = subprocess.DEVNULL
            status = subprocess.call(words, stdin=quiet, stdout=quiet, stderr=errors, timeout=TIMEOUT_S)
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{words[0]}: {error}"
        errors.seek(0)
        return (errors.read().decode(encoding, "replace").strip() or f"{words[0]} failed") if status else None
