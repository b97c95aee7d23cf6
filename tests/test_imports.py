"""Which packages may import which."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OURS = ("gazeedge", "firmware_py")
BASE = ("errors", "files", "records", "rig", "snapshots", "__version__")
COMPANION = ("host", "host.companion", "host.recording", "link")
# What each part may import, besides itself and the base. A module belongs to the longest name that holds it.
ALLOWED = {
    **dict.fromkeys(BASE, ()),
    "__init__": (),
    "sim": (),
    "captures": (),
    "eye": (),
    "vision": ("eye",),
    "kappa": ("eye",),
    "appearance": ("eye", "vision"),
    "tracking": ("eye", "kappa", "appearance"),
    "tracker": ("tracking", "eye", "vision"),
    "startup": ("tracker", "vision"),
    "link": (),
    "host.recording": (),
    "analysis": ("host.recording", "captures", "tracker", "tracking", "kappa", "vision"),
    "host": ("link", "host.recording"),
    "host.companion": COMPANION,
    "host.desktop": ("host", "host.recording", "kappa"),
    "host.validation": COMPANION,
    "host.web": (*COMPANION, "host.desktop", "host.validation"),
    "host.interfaces": (*COMPANION, "host.validation", "host.web"),
    "study": (*COMPANION, "device_state"),
    "device_state": ("link",),
    "firmware_py": ("device_state", "tracker", "tracking", "vision", "link", "captures", "sim", "startup"),
}
ALLOWED["apps"] = tuple(ALLOWED.keys() - {"analysis", "firmware_py"})
ALLOWED["apps.review"] = ("analysis", "host", "host.recording", "host.web")
ALLOWED["cli"] = ("apps", "apps.review", "analysis", *ALLOWED["apps"])
ALLOWED["__main__"] = ("cli",)

TRACKER = ("tracker", "tracking", "eye", "kappa", "appearance", "vision")
MODEL_LOADING = ("gazeedge.vision.models", "gazeedge.vision.convert", "gazeedge.vision.networks")
IO = ("time", "datetime", "threading", "asyncio", "socket", "subprocess", "pathlib", "os", "shutil", "gazeedge.files")


def within(module, packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def imports(packages=OURS):
    for path in (path for package in packages for path in (ROOT / package).rglob("*.py")):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                yield from ((module, f"{node.module}.{alias.name}") for alias in node.names)


def part_of(module):
    name = module.removeprefix("gazeedge.")
    return max((part for part in ALLOWED if within(name, [part])), key=len, default=None)


@pytest.fixture(scope="module")
def every_import():
    found = list(imports())
    assert ("gazeedge.tracker", "gazeedge.records.Sample") in found
    return found


def test_every_module_belongs_to_a_part():
    paths = [path.relative_to(ROOT) for package in OURS for path in (ROOT / package).rglob("*.py")]
    assert [path for path in paths if part_of(".".join(path.with_suffix("").parts)) is None] == []


def test_each_part_imports_only_what_it_may(every_import):
    def allowed(by, of):
        return of == by or of in ALLOWED[by] or (of in BASE and by != "sim")

    assert [(by, of) for by, of in every_import if within(of, OURS) and not allowed(part_of(by), part_of(of))] == []


def test_the_tracker_has_no_io_clock_or_thread(every_import):
    pure = [(by, of) for by, of in every_import if part_of(by) in TRACKER and by not in MODEL_LOADING]
    assert [(by, of) for by, of in pure if within(of, IO)] == []


def test_no_tool_imports_the_tests():
    assert [(by, of) for by, of in imports(["tools"]) if within(of, ["tests"])] == []


@pytest.mark.parametrize("folder", ["gazeedge", "gazeedge/host"])
def test_few_modules_lie_loose(folder):
    assert len(list((ROOT / folder).glob("*.py"))) <= 8


def test_help_needs_no_extra_and_no_heavy_library():
    script = (
        "import sys; sys.modules.update(dict.fromkeys(['pynput', 'mss', 'pylsl', 'numba', 'matplotlib']));"
        "from gazeedge.cli import main; main(['--help'])"
    )
    assert "replay" in subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
