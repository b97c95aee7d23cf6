"""Run the device's software under emulation. Needs root on x86-64 Debian, and these packages:

\b
    mmdebstrap debian-archive-keyring e2fsprogs kmod cpio device-tree-compiler qemu-system-x86 qemu-system-arm

FOLDER keeps the root file systems, about 3 GB each, so that a later run only installs the checkout again.
"""

from pathlib import Path

import click

from tools.emulation import arm, x86

_folder = click.argument("folder", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@_folder
def systemd(folder: Path) -> None:
    """Run the installer, then boot the unit under real systemd with the kernel's test camera."""
    raise SystemExit(not x86.boot(x86.install(folder)))


@main.command("arm")
@_folder
@click.argument("captures", nargs=-1, required=True, type=click.Path(exists=True, resolve_path=True, path_type=Path))
def replay_on_arm(folder: Path, captures: tuple[Path, ...]) -> None:
    """Replay captures on an emulated Cortex-A72, and compare the gaze with this PC's."""
    root = arm.install(folder)
    agreed = [arm.replay_agrees(root, capture) for capture in captures]
    raise SystemExit(not all(agreed))


@main.command()
@_folder
def gpio(folder: Path) -> None:
    """Boot the unit on an emulated Pi 3, kill it with the LEDs lit, and watch the pins."""
    raise SystemExit(not arm.boot(arm.install(folder)))


if __name__ == "__main__":
    main()
