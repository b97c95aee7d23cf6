"""A task of Windows' Task Scheduler, and shortcuts in the Start menu. Neither needs an administrator."""

import getpass
import os
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

from platformdirs import user_config_path

from gazeedge.errors import UserError
from gazeedge.study.autostart.job import ABOUT, MENU, TITLE, Job, run_tool, write_file

LAST_START_S = 600  # after the study's end, one more start completes its last days


def unit_path() -> Path:
    """Our copy of the task. Task Scheduler keeps its own."""
    return user_config_path("gazeedge", appauthor=False) / "companion-task.xml"


def installed_study() -> Path | None:
    study = ElementTree.parse(unit_path()).findtext(".//{*}Documentation") if unit_path().exists() else None
    return Path(study) if study else None


def install(job: Job) -> str | None:
    from gazeedge.study.autostart.shortcuts import write_shortcut  # type: ignore[attr-defined]  # Windows only

    words = [*job.companion_arguments(), *job.menu_arguments(""), str(_pythonw())]
    if variables := [name for word in words for name in re.findall("%([^%]+)%", word) if name in os.environ]:
        raise UserError(f"Windows would replace %{variables[0]}% in a path by that variable; rename the folder")
    remove()
    write_file(unit_path(), task_xml(job).encode("utf-16"))
    if problem := run_tool("schtasks", "/Create", "/TN", _task_name(), "/XML", unit_path(), "/F"):
        unit_path().unlink()
        raise UserError(f"Task Scheduler refused the task: {problem}")
    _menu_folder().mkdir(parents=True)
    for action, name in MENU.items():
        arguments = subprocess.list2cmdline(job.menu_arguments(action))
        write_shortcut(_menu_folder() / f"gazeedge - {name}.lnk", _pythonw(), arguments)
    return run_tool("schtasks", "/Run", "/TN", _task_name())


def remove() -> bool:
    from gazeedge.study.running import running_companion, stop_companion

    study = installed_study()
    if study:
        problem = run_tool("schtasks", "/Delete", "/TN", _task_name(), "/F")
        if problem and not run_tool("schtasks", "/Query", "/TN", _task_name()):  # unless it was deleted by hand
            raise UserError(f"Task Scheduler would not delete the task: {problem}")
        unit_path().unlink()
    shutil.rmtree(_menu_folder(), ignore_errors=True)
    # Deleting a task leaves its process running, and ending it would kill the companion with its file open.
    if study and (running := running_companion()) and running.study:
        stop_companion()
    return study is not None


def task_xml(job: Job) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(loader=PackageLoader("gazeedge.study"), undefined=StrictUndefined, autoescape=True)
    return environment.get_template("companion-task.xml.j2").render(
        title=TITLE,
        about=ABOUT,
        study=job.study,
        user=f"{os.environ['USERDOMAIN']}\\{getpass.getuser()}",
        now=datetime.now(UTC),
        end=datetime.fromtimestamp(job.end_utc_s + LAST_START_S, UTC),
        program=_pythonw(),
        arguments=subprocess.list2cmdline(job.companion_arguments()),
    )


def _task_name() -> str:
    """All users' tasks share one list."""
    return f"gazeedge companion for {getpass.getuser()}"


def _pythonw() -> Path:
    """The Python that opens no console."""
    return Path(sys.executable).with_name("pythonw.exe")


def _menu_folder() -> Path:
    return Path(os.environ["APPDATA"], "Microsoft", "Windows", "Start Menu", "Programs", "gazeedge")
