"""The install scripts, short of running them as root, and their list of requirements."""

import re
import subprocess
import sys

import pytest

from tests.test_imports import ROOT, imports, within
from tools.check_platforms import DEVICE_REQUIREMENTS, FROM_APT, declared_requirements, pip_requirements

SCRIPTS = sorted(ROOT.glob("systemd/*.sh"))
PACKAGE_OF = {"cv2": "opencv", "tomli_w": "tomli-w"}
USED_INDIRECTLY = {"tomli-w", "pip"}  # by msgspec, and as a program that fetches the models


def libraries_of_the_device():
    """Whatever can be reached from the service or from `gazeedge models`, imports within functions included."""
    pairs = [(module.removesuffix(".__init__"), name) for module, name in imports()]
    reached = {"firmware_py", "gazeedge.cli.models"} | {by for by, _ in pairs if within(by, ["firmware_py"])}
    while more := {name for by, name in pairs if any(within(wanted, [by]) for wanted in reached)} - reached:
        reached |= more
    names = {name.partition(".")[0] for name in reached} - sys.stdlib_module_names - {"gazeedge", "firmware_py"}
    return {PACKAGE_OF.get(name, name) for name in names}


def test_the_requirements_are_exactly_what_the_device_imports():
    from_apt = re.findall(r"^# apt: python3-(\S+)$", DEVICE_REQUIREMENTS.read_text(), re.MULTILINE)
    from_pip = [requirement.partition(">")[0] for requirement in pip_requirements()]
    assert {*from_apt, *from_pip} == libraries_of_the_device() | USED_INDIRECTLY


def test_the_requirements_agree_with_pyproject_and_leave_apts_libraries_alone():
    assert set(pip_requirements()) <= {line for name, line in declared_requirements().items() if name not in FROM_APT}


def test_shellcheck_finds_nothing(program):
    result = subprocess.run([program("shellcheck"), "-x", *SCRIPTS], cwd=ROOT, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("install.sh --help", 0, "--models FILE"),
        ("install.sh --models", 1, "usage:"),
        ("install.sh --models absent.whl", 1, "absent.whl: no such file"),
        ("install.sh --uninstall", 1, "usage:"),
        ("uninstall.sh --help", 0, "--purge"),
        ("uninstall.sh --prune", 1, "usage:"),
        ("uninstall.sh --purge --help", 1, "usage:"),
    ],
)
def test_help_and_mistakes_are_answered_before_anything_is_run(program, tmp_path, command, status, message):
    for harmless in ("dirname", "realpath"):
        (tmp_path / harmless).symlink_to(program(harmless))
    script, *arguments = command.split()
    only_those = {"PATH": str(tmp_path)}
    result = subprocess.run([ROOT / "systemd" / script, *arguments], env=only_those, capture_output=True, text=True)
    assert result.returncode == status
    assert message in result.stdout + result.stderr
