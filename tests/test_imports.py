"""Which packages may import which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OURS = ("gazeedge", "firmware_py")
ABOVE_THE_CORE = ("gazeedge.host", "gazeedge.cli", "gazeedge.__main__", "firmware_py")


def within(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def imports():
    for path in (path for package in OURS for path in (ROOT / package).rglob("*.py")):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


FORBIDDEN = {
    "the core imports neither the host nor the device": lambda by, of: (
        not within(by, ABOVE_THE_CORE) and within(of, ABOVE_THE_CORE)
    ),
    "the device never imports the host": lambda by, of: (
        within(by, ["firmware_py"]) and within(of, ["gazeedge.host", "gazeedge.cli"])
    ),
    "the host never imports the device": lambda by, of: within(by, ["gazeedge"]) and within(of, ["firmware_py"]),
    "the simulator imports nothing that it tests": lambda by, of: (
        within(by, ["gazeedge.sim"]) and within(of, OURS) and not within(of, ["gazeedge.sim"])
    ),
    "the tracker has no I/O, clock or thread": lambda by, of: (
        within(by, [f"gazeedge.{part}" for part in ("tracker", "glints", "people", "eye", "kappa", "appearance")])
        and within(of, ["time", "datetime", "threading", "asyncio", "socket", "pathlib", "os", "gazeedge.sim"])
    ),
}


@pytest.fixture(scope="module")
def every_import():
    found = list(imports())
    assert ("gazeedge.tracker", "gazeedge.records.Sample") in found
    return found


@pytest.mark.parametrize("rule", FORBIDDEN)
def test_import_directions(every_import, rule):
    assert [pair for pair in every_import if FORBIDDEN[rule](*pair)] == []


def test_help_needs_no_extra_and_no_heavy_library():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['pynput', 'mss', 'pylsl', 'numba', 'matplotlib']));"
        "from gazeedge.cli import main; main(['--help'])"
    )
    assert "replay" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
