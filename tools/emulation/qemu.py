"""Booting a root file system in QEMU, so that it runs `in_guest` and powers off."""

import subprocess
from pathlib import Path

import click
import msgspec

from gazeedge.startup.compiling import typical_rig
from tools.emulation.debian import GUEST_CHECKOUT, VENV, run, write
from tools.emulation.in_guest import PASSED, PREFIX

IMAGE_GB = 4  # an emulated SD card's size must be a power of two
BOOT_LIMIT_S = 3600
# The guest's clock counts instructions, one to the nanosecond, so that a slow or busy PC trips no watchdog.
CLOCK = ("-accel", "tcg", "-icount", "shift=0")
FRAME_PX = (640, 360)
KERNEL_OPTIONS = "rw quiet panic=-1 systemd.unit=gazeedge-check.service systemd.journald.forward_to_console=1"

_CHECK_UNIT = """[Unit]
Wants=multi-user.target
After=basic.target
SuccessAction=reboot-immediate
FailureAction=reboot-immediate
[Service]
Type=oneshot
WorkingDirectory=/{checkout}
ExecStart=/{venv}/bin/python -u -m tools.emulation.in_guest {check}
StandardOutput=tty
TTYPath=/dev/console
"""


def prepare(root: Path, check: str, led_pins: list[int]) -> Path:
    """Give the installed service the kernel's test camera and a rig, and return a disk image."""
    width_px, height_px = FRAME_PX
    camera = f'[camera]\ndriver = "usb"\nfps = 10\nusb_size_px = [{width_px}, {height_px}]\n'
    write(root, "etc/gazeedge/device.toml", f"{camera}[lights]\npins = {led_pins}\n")
    write(root, "etc/modules-load.d/camera.conf", "vivid\n")
    write(root, "etc/modprobe.d/camera.conf", "options vivid node_types=0x1 num_inputs=1 input_types=0\n")
    write(root, "etc/udev/rules.d/99-gpio.rules", 'SUBSYSTEM=="gpio", GROUP="gpio", MODE="0660"\n')
    write(root, "var/lib/gazeedge/rig.toml", msgspec.toml.encode(typical_rig(FRAME_PX)).decode())
    unit = _CHECK_UNIT.format(checkout=GUEST_CHECKOUT, venv=VENV, check=check)
    write(root, "etc/systemd/system/gazeedge-check.service", unit)
    for console in ("serial-getty@.service", "console-getty.service"):
        write(root, f"etc/systemd/system/{console}", "")  # an empty unit is masked

    image = root.with_suffix(".img")
    image.unlink(missing_ok=True)
    run("mke2fs", "-q", "-t", "ext4", "-d", root, image, f"{IMAGE_GB}G")
    return image


def boot(image: Path, *command: object) -> bool:
    """Show what the guest reports, and return whether it passed. Its whole console goes to a file beside the image."""
    quiet = (*CLOCK, "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot")
    arguments = ["timeout", "--foreground", BOOT_LIMIT_S, *command, *quiet]
    log_path, passed = image.with_suffix(".log"), False
    with (
        log_path.open("w", buffering=1) as log,
        subprocess.Popen(
            list(map(str, arguments)), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, errors="replace"
        ) as qemu,
    ):
        for line in qemu.stdout or ():
            log.write(line)
            if report := line.partition(PREFIX)[2].strip():
                click.echo(report)
                passed |= report == PASSED
    image.unlink()
    if not passed:
        click.echo(f"FAILED; the console is in {log_path}")
    return passed
