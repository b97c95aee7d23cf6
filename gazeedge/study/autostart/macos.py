"""A launchd agent, and small applications for it and for the participant's controls.

macOS gives permissions to applications. From macOS 15, a bare Python started by launchd is refused the local network
and nobody is asked. So the agent starts an application named gazeedge, which runs the companion as its child: macOS
then asks for, and lists, each permission under that name.
"""

import json
import plistlib
import shlex
import shutil
import sys
import time
from pathlib import Path

from gazeedge.errors import UserError
from gazeedge.study.autostart.job import MENU, RESTART_S, STUDY_ENDED, Job, run_tool, study_in_comment, write_file

LABEL = "gazeedge.companion"
UNLOAD_S = 30.0

_NETWORK_REASON = "gazeedge receives gaze from the study's eye tracker, which is on the local network."
_CAMERA_REASON = "gazeedge measures where you look, for a study that uses this computer's camera. It keeps no video."
# AppleScript's `do shell script` polls while it waits, at a tenth of a core. C's `system` does not.
_APPLET = 'ObjC.import("stdlib"); $.exit($.system({command}) === 0 ? 0 : 1);'


def unit_path() -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"


def installed_study() -> Path | None:
    return study_in_comment(_script_path())


def install(job: Job) -> str | None:
    _unload()
    command = shlex.join([sys.executable, *job.companion_arguments()])
    write_file(_script_path(), f"{job.study_comment()}\n{command} || [ $? = {STUDY_ENDED} ]\n".encode())
    application = _script_path().with_name("gazeedge.app")
    if not application.exists():  # a new signature would lose the permissions, so what may change is in the script
        _build_application(application, LABEL, ["/bin/sh", str(_script_path())])
    for action, name in MENU.items():
        words = [sys.executable, *job.menu_arguments(action)]
        _build_application(_menu_folder() / f"gazeedge - {name}.app", f"gazeedge.{action}", words)
    agent = {
        "Label": LABEL,
        "AssociatedBundleIdentifiers": [LABEL],
        "ProgramArguments": [str(application / "Contents" / "MacOS" / "applet")],
        "LimitLoadToSessionType": "Aqua",
        "ProcessType": "Interactive",  # otherwise its timers and disk writes are throttled
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ThrottleInterval": RESTART_S,
        "Umask": 0o077,
    }
    write_file(unit_path(), plistlib.dumps(agent))
    return run_tool("launchctl", "bootstrap", _domain(), unit_path())


def remove() -> bool:
    installed = unit_path().exists()
    _unload()
    unit_path().unlink(missing_ok=True)
    for folder in (_script_path().parent, _menu_folder()):
        shutil.rmtree(folder, ignore_errors=True)
    return installed


def _build_application(path: Path, identifier: str, words: list[str]) -> None:
    """macOS's own script compiler makes it, since an application whose program is a script has no identity."""
    shutil.rmtree(path, ignore_errors=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    source = _APPLET.format(command=json.dumps(f"exec {shlex.join(words)}"))
    problem = run_tool("osacompile", "-l", "JavaScript", "-o", path, "-e", source)
    if not problem:
        info_path = path / "Contents" / "Info.plist"
        info = {
            "CFBundleIdentifier": identifier,
            "LSUIElement": True,
            "NSLocalNetworkUsageDescription": _NETWORK_REASON,
            "NSCameraUsageDescription": _CAMERA_REASON,
        }
        info_path.write_bytes(plistlib.dumps(plistlib.loads(info_path.read_bytes()) | info))
        problem = run_tool("codesign", "--force", "--sign", "-", path)
    if problem:
        shutil.rmtree(path, ignore_errors=True)
        raise UserError(f"{path}: macOS could not make this application: {problem}")


def _unload() -> None:
    """`bootout` may return before the agent has gone, and until then `bootstrap` fails."""
    service, deadline_s = f"{_domain()}/{LABEL}", time.monotonic() + UNLOAD_S
    run_tool("launchctl", "bootout", service)  # it fails if the agent is not loaded
    while not run_tool("launchctl", "print", service) and time.monotonic() < deadline_s:
        time.sleep(0.2)


def _domain() -> str:
    return f"gui/{Path.home().stat().st_uid}"


def _script_path() -> Path:
    return Path.home() / "Library" / "Application Support" / "gazeedge" / "login" / "companion.sh"


def _menu_folder() -> Path:
    return Path.home() / "Applications" / "gazeedge controls"
