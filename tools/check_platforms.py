"""Check, from any Linux PC, that the project suits a Raspberry Pi and other PCs. Needs uv, from the `dev` extra.

usage: python -m tools.check_platforms oldest|aarch64|desktops

  oldest    run tests of the core and the link with each of the device's dependencies at its lower bound
  aarch64   resolve the device's dependencies as aarch64 wheels, beside each Raspberry Pi OS's NumPy and SciPy
  desktops  check that what pip would choose on Windows and on both kinds of Mac has wheels, and type-check for them
"""

import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
DEVICE_REQUIREMENTS = ROOT / "systemd" / "requirements.txt"
UV = (sys.executable, "-m", "uv", "--quiet")
FROM_APT = ("numpy", "scipy", "opencv-python-headless")
TEST_TOOLS = ("pytest", "hypothesis")
# Not the tests of pages: their text is drawn in OpenCV's font, which differs between its versions.
OLDEST_TESTS = (
    "tests/eye",
    "tests/kappa/test_posterior.py",
    "tests/kappa/test_saliency.py",
    "tests/kappa/test_evidence.py",
    "tests/ocular/test_detector.py",
    "tests/appearance/test_paper.py",
    "tests/appearance/test_clicks.py",
    "tests/capture",
    "tests/profiles/test_snapshots.py",
    "tests/link/test_sockets.py",
    "tests/tracking/test_learning.py::test_lens_distortion_and_roll_are_undone",
    "tests/systemd/test_device_alone.py",
)
DESKTOPS = ("x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-apple-darwin")
ON_DESKTOPS = (
    *(f"gazeedge/{name}" for name in ("host/desktop", "host/presence.py", "study/autostart", "apps/child.py")),
    *(f"firmware_py/{name}" for name in ("cli.py", "parent.py", "sources/webcam_search.py")),
)


class System(NamedTuple):
    name: str
    python: str
    platform: str
    from_apt: tuple[str, ...]


SYSTEMS = (
    System("Bookworm", "3.11", "aarch64-manylinux_2_36", ("numpy==1.24.2", "scipy==1.10.1")),
    System("Trixie", "3.13", "aarch64-manylinux_2_40", ("numpy==2.2.4", "scipy==1.15.3")),  # uv knows no 2.41
)


def declared_requirements() -> dict[str, str]:
    """The run-time requirements in `pyproject.toml` that hold on every system, by name."""
    return {re.split("[<>=]", each)[0]: each for each in project()["dependencies"] if ";" not in each}


def project() -> dict[str, Any]:
    return tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def pip_requirements() -> list[str]:
    """What the install script gives to pip."""
    return re.findall(r"^\w\S+", DEVICE_REQUIREMENTS.read_text(encoding="utf-8"), re.MULTILINE)


def resolve(requirements: list[str], *options: str, wheels_only: bool = True) -> list[str]:
    """Exact versions."""
    command = [*UV, "pip", "compile", "-", "--no-header", "--no-annotate", *options]
    command += ["--only-binary=:all:"] if wheels_only else []
    return subprocess.check_output(command, input="\n".join(requirements), text=True).split()


def check_oldest() -> None:
    declared = declared_requirements()
    wanted = [*pip_requirements(), *(declared[name] for name in FROM_APT)]
    versions = resolve(wanted, "--python", sys.executable, "--resolution=lowest-direct")
    print("Testing with", *versions, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        python = f"{folder}/venv/bin/python"
        subprocess.run([*UV, "venv", "--python", sys.executable, f"{folder}/venv"], check=True)
        subprocess.run([*UV, "pip", "install", "--python", python, *versions, *TEST_TOOLS], check=True)
        # Kernels and models are made afresh, so that the old Numba and the old onnx do that work.
        caches = {"NUMBA_CACHE_DIR": f"{folder}/kernels", "GAZEEDGE_MODELS": f"{folder}/models"}
        tests = [
            python,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            "-k",
            "not plot and not thousand",
            *OLDEST_TESTS,
        ]
        subprocess.run(tests, cwd=ROOT, env=os.environ | caches, check=True)


def check_aarch64() -> None:
    for system in SYSTEMS:
        target = ("--python-version", system.python, "--python-platform", system.platform)
        print(f"{system.name}:", *resolve([*pip_requirements(), *system.from_apt], *target), flush=True)


def check_desktops() -> None:
    """pip takes the newest release even if it has no wheel, so the choice must be the same with wheels alone."""
    wanted = [*project()["dependencies"], *project()["optional-dependencies"]["host"]]
    for platform in DESKTOPS:
        target = ("--python-version", "3.12", "--python-platform", platform)
        if compiled := set(resolve(wanted, *target, wheels_only=False)) - set(resolve(wanted, *target)):
            sys.exit(f"{platform} has no wheels for {', '.join(sorted(compiled))}; cap them in pyproject.toml")
        print(f"{platform}: every choice has a wheel", flush=True)
    for system in ("win32", "darwin"):
        mypy = [sys.executable, "-m", "mypy", f"--platform={system}", "--follow-imports=silent"]
        subprocess.run([*mypy, *ON_DESKTOPS], cwd=ROOT, check=True)


def main(*arguments: str) -> str | None:
    check = {"oldest": check_oldest, "aarch64": check_aarch64, "desktops": check_desktops}.get(" ".join(arguments))
    if check is None:
        return __doc__
    try:
        check()
    except subprocess.CalledProcessError:
        return f"The {arguments[0]} check failed; the cause is above."
    return None


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
