"""Starting a study's companion at login, as a systemd user unit under its own name."""

import json
import re
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

from platformdirs import user_config_path

from gazeedge.errors import UserError
from gazeedge.files import atomic_file

UNIT = "gazeedge-companion.service"
ENTRY = "gazeedge-companion.desktop"
SESSION = "graphical-session.target"
SESSION_VARIABLES = ("DISPLAY", "XAUTHORITY", "XDG_SESSION_TYPE")
TIMEOUT_S = 60.0

_STUDY_LINE = re.compile(r"^# Study: (.*)$", re.MULTILINE)
# Xfce, Cinnamon and others never start graphical-session.target, but every desktop runs its autostart entries.
_ENTRY_TEXT = f"""\
[Desktop Entry]
Type=Application
Name=gazeedge eye-tracking companion
Comment=Records gaze for a study. `gazeedge pause` pauses it, and `gazeedge autostart remove` removes this entry.
Exec=sh -c "systemctl --user import-environment {" ".join(SESSION_VARIABLES)}; systemctl --user start {UNIT}"
"""


def unit_path() -> Path:
    return user_config_path() / "systemd" / "user" / UNIT


def installed_study() -> Path | None:
    found = _STUDY_LINE.search(unit_path().read_text(encoding="utf-8")) if unit_path().exists() else None
    return Path(json.loads(found[1])) if found else None


def install(study: Path, options: list[str]) -> str | None:
    """Returns why the companion could not be started now, if so. It starts at the next login all the same."""
    if sys.platform != "linux":
        raise UserError(
            "this installs a systemd unit, which needs Linux; docs/use/studies.md has recipes for Windows and macOS"
        )
    study = study.resolve()
    words = [sys.executable, "-P", "-m", "gazeedge", "host", "--quiet", "--study", str(study), *options]
    template = files(__package__).joinpath("templates", UNIT).read_text(encoding="utf-8")
    unit = template.format(study=json.dumps(str(study)), command=" ".join(map(_quoted, words)))
    for path, text in ((unit_path(), unit), (_entry_path(), _ENTRY_TEXT)):
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_file(path) as scratch:
            scratch.write_text(text, encoding="utf-8")
    _link_path().parent.mkdir(exist_ok=True)
    _link_path().unlink(missing_ok=True)
    _link_path().symlink_to(unit_path())
    return (
        _systemctl("daemon-reload")
        or _systemctl("import-environment", *SESSION_VARIABLES)
        or _systemctl("restart", UNIT)
    )


def remove() -> bool:
    """Also stops the unit. Returns whether there was one."""
    paths = [path for path in (_entry_path(), _link_path(), unit_path()) if path.is_symlink() or path.exists()]
    if paths:
        _systemctl("stop", UNIT)  # it fails only where no user manager runs, and so no unit
        for path in paths:
            path.unlink()
        _systemctl("daemon-reload")
    return bool(paths)


def _link_path() -> Path:
    return unit_path().with_name(f"{SESSION}.wants") / UNIT


def _entry_path() -> Path:
    return user_config_path() / "autostart" / ENTRY


def _quoted(word: str) -> str:
    """systemd reads C's escapes, and would expand % and $."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$")


def _systemctl(*arguments: str) -> str | None:
    try:
        done = subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True, timeout=TIMEOUT_S)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"systemctl: {error}"
    return (done.stderr.strip() or "systemctl failed") if done.returncode else None
