"""The peers' environments, kept in the user's cache."""

import functools
import platform
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import NamedTuple

import platformdirs


class Peer(NamedTuple):
    package: str
    needs: tuple[str, ...]  # what it imports; its declared dependencies would add JAX, and OpenCV's windows


_MEDIAPIPE_VERSION = "0.10.18" if platform.machine() == "aarch64" else "0.10.21"  # the last with an aarch64 wheel
MEDIAPIPE = Peer(
    f"mediapipe=={_MEDIAPIPE_VERSION}",
    ("absl-py", "attrs", "flatbuffers", "matplotlib", "numpy<2", "opencv-python-headless<4.12", "protobuf>=4.25.3,<5"),
)
PUPIL_LABS = Peer("pupil-detectors==2.0.2", ("cysignals", "numpy", "opencv-python-headless"))


def python_of(peer: Peer) -> list[str] | None:
    """The command that runs the peer's Python offline. None if it cannot be installed on this computer."""
    folder = Path(platformdirs.user_cache_dir("gazeedge"), "peers", peer.package.replace("==", "-"))
    python, stamp = str(folder / "bin" / "python"), folder / "installed"
    if not stamp.exists():
        print(f"Installing {peer.package} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--only-binary=:all:"]
        for arguments in (("--no-deps", peer.package), ("--no-warn-conflicts", *peer.needs)):
            install = subprocess.run([*pip, *arguments], capture_output=True, text=True)
            if install.returncode:
                print(f"Going on without {peer.package}. pip says:\n{install.stderr}", file=sys.stderr)
                return None
        stamp.touch()
    return [*no_network(), python]


@functools.cache
def no_network() -> tuple[str, ...]:
    """A prefix that gives a command an empty network namespace, where the system allows one."""
    prefix = ("unshare", "--map-root-user", "--net")
    is_allowed = shutil.which("unshare") and not subprocess.run([*prefix, "true"], capture_output=True).returncode
    return prefix if is_allowed else ()
