"""From a fresh clone: make `.venv`, install into it, then run the demo or the tests.

usage: python3 tools/dev.py demo|test|install [ARGUMENTS FOR THE DEMO OR PYTEST]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(extras: str) -> None:
    """Does nothing if these extras are already installed for this `pyproject.toml`."""
    project = (ROOT / "pyproject.toml").read_bytes()
    stamp = VENV / f"installed{extras}"
    if stamp.exists() and stamp.read_bytes() == project:
        return
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True)
    print(f"Installing gazeedge{extras} into {VENV}", flush=True)
    pip = [str(PYTHON), "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, "--editable", f".{extras}"], cwd=ROOT, check=True)
    stamp.write_bytes(project)


def run(*arguments: str, cwd: Path | None = None) -> int:
    with subprocess.Popen([PYTHON, "-m", *arguments], cwd=cwd) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:
                continue  # it had the Ctrl-C too, and is closing its files


def main(task: str = "", *arguments: str) -> int | str | None:
    if sys.version_info < (3, 11):  # noqa: UP036 (this runs before pip can say so)
        return "gazeedge needs Python 3.11 or later"
    if task not in ("demo", "test", "install"):
        return __doc__
    try:
        install("" if task == "demo" else "[host,dev]")
    except subprocess.CalledProcessError:
        return "The install failed; the cause is above."
    if task == "demo":
        return run("gazeedge", "demo", *arguments)
    return run("pytest", *arguments, cwd=ROOT) if task == "test" else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
