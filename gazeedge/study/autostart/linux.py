"""A systemd user unit, an autostart entry that starts it, and entries in the applications menu."""

import json
import re
import sys
from importlib.resources import files
from pathlib import Path

from platformdirs import user_config_path, user_data_path

from gazeedge.study.autostart.job import (
    ABOUT,
    MENU,
    RESTART_S,
    STUDY_ENDED,
    TITLE,
    Job,
    run_tool,
    study_in_comment,
    write_file,
)

UNIT = "gazeedge-companion.service"
SESSION = "graphical-session.target"
SESSION_VARIABLES = ("DISPLAY", "XAUTHORITY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE")

_ICONS = {"pause": "media-playback-pause", "resume": "media-playback-start", "forget": "edit-delete"}
# Xfce, Cinnamon and others never start graphical-session.target, but every desktop runs its autostart entries.
_START = f"systemctl --user import-environment {' '.join(SESSION_VARIABLES)}; systemctl --user start {UNIT}"


def unit_path() -> Path:
    return user_config_path() / "systemd" / "user" / UNIT


def installed_study() -> Path | None:
    return study_in_comment(unit_path())


def install(job: Job) -> str | None:
    template = files("gazeedge.study").joinpath("templates", UNIT).read_text(encoding="utf-8")
    command = " ".join(map(_unit_quoted, [sys.executable, *job.companion_arguments()]))
    unit = template.format(study=job.study_comment(), title=TITLE, command=command, wait=RESTART_S, ended=STUDY_ENDED)
    write_file(unit_path(), unit.encode())
    write_file(_autostart_path(), _entry(TITLE, ["sh", "-c", _START], Comment=ABOUT))
    for action, name in MENU.items():
        words = [sys.executable, *job.menu_arguments(action)]
        keys = {"Icon": _ICONS[action], "Categories": "Utility;", "Keywords": "eye;tracker;study;"}
        write_file(_menu_path(action), _entry(f"gazeedge: {name}", words, **keys))
    _link_path().parent.mkdir(exist_ok=True)
    _link_path().unlink(missing_ok=True)
    _link_path().symlink_to(unit_path())
    return (
        _systemctl("daemon-reload")
        or _systemctl("import-environment", *SESSION_VARIABLES)
        or _systemctl("restart", UNIT)
    )


def remove() -> bool:
    ours = (_autostart_path(), _link_path(), unit_path(), *map(_menu_path, MENU))
    paths = [path for path in ours if path.is_symlink() or path.exists()]
    if paths:
        _systemctl("stop", UNIT)  # it fails only where no user manager runs, and so no unit
        for path in paths:
            path.unlink()
        _systemctl("daemon-reload")
    return bool(paths)


def _link_path() -> Path:
    return unit_path().with_name(f"{SESSION}.wants") / UNIT


def _autostart_path() -> Path:
    return user_config_path() / "autostart" / "gazeedge-companion.desktop"


def _menu_path(action: str) -> Path:
    return user_data_path() / "applications" / f"gazeedge-{action}.desktop"


def _entry(name: str, words: list[str], **keys: str) -> bytes:
    keys = {"Type": "Application", "Name": name, "Exec": " ".join(map(_entry_quoted, words))} | keys
    return "".join(["[Desktop Entry]\n", *(f"{key}={value}\n" for key, value in keys.items())]).encode()


def _entry_quoted(word: str) -> str:
    """A desktop entry is unescaped twice: as a string, and then as a command."""
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", word).replace("%", "%%")
    return word if re.fullmatch(r"[\w/.-]+", word) else '"' + quoted.replace("\\", "\\\\").replace("\n", "\\n") + '"'


def _unit_quoted(word: str) -> str:
    """systemd reads C's escapes, and would expand % and $."""
    return json.dumps(word, ensure_ascii=False).replace("%", "%%").replace("$", "$$")


def _systemctl(*arguments: str) -> str | None:
    return run_tool("systemctl", "--user", *arguments)
