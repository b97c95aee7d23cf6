"""Debian 13 root file systems that stand in for Raspberry Pi OS, and running commands inside them."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SUITE = "trixie"
PYTHON = "3.13"
VENV = "opt/gazeedge/venv"
GUEST_CHECKOUT = "usr/src/gazeedge"
# What Raspberry Pi OS packages and Debian does not, or not in the same version.
PI_LIBRARIES = {
    "python3-gpiozero": ("gpiozero==2.0.1", "colorzero"),
    "python3-lgpio": ("lgpio",),
    "python3-picamera2": ("picamera2", "videodev2"),
}
# Kernels that are compiled outside the guest must suit its processor too.
PORTABLE_KERNELS = "NUMBA_CPU_NAME=generic"
_FOR_DOWNLOADS = ("etc/resolv.conf", "etc/ssl/certs/ca-certificates.crt")


def run(*command: object, cwd: Path | None = None) -> None:
    subprocess.run(list(map(str, command)), cwd=cwd, check=True)


def output(*command: object) -> str:
    return subprocess.check_output(list(map(str, command)), text=True)


def write(root: Path, name: str, text: str, mode: int = 0o644) -> None:
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)
    (root / name).chmod(mode)


def bootstrap(root: Path, packages: list[str], *options: str) -> None:
    """From the mirror that this PC's apt uses."""
    mirror = output("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian").split()[0]
    shutil.rmtree(root, ignore_errors=True)
    root.parent.mkdir(parents=True, exist_ok=True)
    run("mmdebstrap", "--mode=root", *options, f"--include={','.join(packages)}", SUITE, root, mirror)


def pip_install(target: Path, machine: str, *arguments: object, python: str = PYTHON) -> None:
    """Wheels for the guest's processor and Python."""
    platforms = [
        f"--platform={tag}_{machine}" for tag in ("manylinux2014", *(f"manylinux_2_{n}" for n in range(17, 41)))
    ]
    options = ("--quiet", "--no-compile", "--only-binary=:all:", "--upgrade", f"--python-version={python}", *platforms)
    run(sys.executable, "-m", "pip", "install", f"--target={target}", *options, *arguments)


def unpack_pi_library(name: str, root: Path, machine: str) -> None:
    """lgpio has no wheel for Python 3.13, but its 3.12 one works there."""
    target = root / "usr/lib/python3/dist-packages"
    pip_install(target, machine, "--no-deps", *PI_LIBRARIES[name], python="3.12")
    for library in target.glob("_lgpio.*.so"):
        library.rename(target / "_lgpio.so")


def copy_checkout(root: Path) -> Path:
    copy = root / GUEST_CHECKOUT
    shutil.rmtree(copy, ignore_errors=True)
    for name in output("git", "-C", CHECKOUT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (CHECKOUT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name)
    with (copy / "systemd/environment").open("a") as environment:
        environment.write(f"{PORTABLE_KERNELS}\n")
    return copy


def run_inside(root: Path, *command: object, mounted: Path | None = None) -> None:
    """In a chroot whose mounts end with the command. `mounted` appears at /mnt, read-only.

    There is no /sys: this PC's would crash ARM's onnxruntime, which only warns of its absence.
    """
    for name in _FOR_DOWNLOADS:
        write(root, name, Path("/", name).read_text())
    for name in ("proc", "dev", "mnt"):
        (root / name).mkdir(exist_ok=True)
    mounts = ["mount -t proc proc proc", "mount --rbind /dev dev"]
    mounts += [f"mount --bind -o ro {shlex.quote(str(mounted))} mnt"] if mounted else []
    script = " && ".join([*mounts, 'exec chroot . "$@"'])
    environment = {name: value for name, value in os.environ.items() if name.endswith(("_proxy", "_PROXY", "_CERT"))}
    environment |= {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin", "LANG": "C.UTF-8"}
    unshared = ["unshare", "--mount", "sh", "-c", script, "sh", *map(str, command)]
    subprocess.run(unshared, cwd=root, env=environment, check=True)
