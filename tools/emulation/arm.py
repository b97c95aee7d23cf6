"""The device's libraries for 64-bit ARM: replays under user-mode QEMU, and the unit on an emulated Pi 3.

Packages are unpacked and not configured, since running their scripts would need a binfmt handler on this PC.
"""

import csv
import lzma
import math
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from firmware_py.hardware.pins import DEFAULT_LED_PINS
from gazeedge.vision.models import cache_path, load_models
from tools.emulation import debian, qemu
from tools.emulation.debian import PYTHON, VENV, output, run, run_inside, write

PACKAGES = (
    "base-files busybox-static coreutils dash kmod libc-bin libopenblas0 linux-image-arm64 mount python3"
    " python3-numpy python3-opencv python3-scipy systemd-sysv udev util-linux"
)
SERVICE_ID = 900  # its user's and its group's
MAX_SHARE_OF_RADIUS = 0.1  # the two sides also have different versions of OpenCV
_EMULATOR = "qemu-aarch64-static"
_SITE = f"{VENV}/lib/python{PYTHON}/site-packages"
_DISK_MODULES = ("crc32c_generic", "ext4", "bcm2835", "sdhci-iproc", "mmc_block")
_INIT = """#!/busybox sh
/busybox mount -t devtmpfs dev /dev
for module in /*.ko; do /busybox insmod $module; done
until card=$(/busybox ls /dev/mmcblk? 2>/dev/null); do /busybox sleep 1; done
/busybox mount -t ext4 $card /root && exec /busybox switch_root /root /usr/lib/systemd/systemd
"""


def install(folder: Path) -> Path:
    """Lay out what `systemd/install.sh` would, and compile the kernels."""
    root, ready = folder / "arm", folder / "arm.ready"
    if not ready.exists():
        _make_root(root)
        ready.touch()
    checkout = debian.copy_checkout(root)
    for package in ("gazeedge", "firmware_py"):
        shutil.rmtree(root / _SITE / package, ignore_errors=True)
        shutil.copytree(checkout / package, root / _SITE / package)
    shutil.copy(checkout / "systemd/environment", root / "opt/gazeedge")
    shutil.copy(checkout / "systemd/gazeedge-device.service", root / "etc/systemd/system")
    load_models()
    (root / "var/cache/gazeedge/models").mkdir(parents=True, exist_ok=True)
    shutil.copy(cache_path(), root / "var/cache/gazeedge/models")
    _python(root, "-m", "firmware_py", "prepare")
    return root


def _make_root(root: Path) -> None:
    debian.bootstrap(root, PACKAGES.split(), "--variant=extract", "--arch=arm64", "--skip=check/qemu")
    for library in ("libblas.so.3", "liblapack.so.3", "libopenblas.so.0"):
        (root / "usr/lib/aarch64-linux-gnu" / library).symlink_to(f"openblas-pthread/{library}")
    for name in ("python3-gpiozero", "python3-lgpio"):
        debian.unpack_pi_library(name, root, "aarch64")
    with tempfile.TemporaryDirectory() as scratch:
        run("apt-get", "download", "-qq", "qemu-user-static", cwd=Path(scratch))
        run("dpkg", "--extract", *Path(scratch).glob("*.deb"), scratch)
        shutil.copy(Path(scratch, "usr/bin", _EMULATOR), root)

    numpy = next(root.glob("usr/lib/python3/dist-packages/numpy-*-info")).stem.replace("-", "==")
    debian.pip_install(root / _SITE, "aarch64", numpy, "-r", debian.CHECKOUT / "systemd/requirements.txt")
    for pips_numpy in (root / _SITE).glob("numpy*"):
        shutil.rmtree(pips_numpy)
    write(root, f"{VENV}/pyvenv.cfg", "home = /usr/bin\ninclude-system-site-packages = true\n")
    write(root, f"{VENV}/bin/gazeedge-device", f"#!/{VENV}/bin/python\nimport firmware_py.__main__\n", 0o755)
    (root / VENV / "bin/python").symlink_to("/usr/bin/python3")
    write(root, "etc/passwd", f"root:x:0:0::/root:/bin/sh\ngazeedge:x:{SERVICE_ID}:{SERVICE_ID}::/:/bin/false\n")
    write(root, "etc/group", f"root:x:0:\nvideo:x:44:\ngpio:x:901:\ngazeedge:x:{SERVICE_ID}:\n")
    write(root, "etc/machine-id", "")
    write(root, "etc/systemd/system/gazeedge-check.service.d/device.conf", "[Unit]\nWants=gazeedge-device.service\n")


def _python(root: Path, *arguments: object, mounted: Path | None = None) -> None:
    lines = (root / "opt/gazeedge/environment").read_text().splitlines()
    variables = [part for line in lines if not line.startswith("#") for part in ("-E", line)]
    run_inside(
        root, f"/{_EMULATOR}", "-cpu", "cortex-a72", *variables, f"/{VENV}/bin/python", *arguments, mounted=mounted
    )


def replay_agrees(root: Path, capture: Path) -> bool:
    here, there = root / "tmp/x86.csv", root / "tmp/arm.csv"
    run(sys.executable, "-m", "gazeedge", "replay", capture, "-o", here)
    _python(root, "-m", "gazeedge", "replay", f"/mnt/{capture.name}", "-o", "/tmp/arm.csv", mounted=capture.parent)
    pairs = list(zip(*(csv.DictReader(path.read_text().splitlines()) for path in (here, there)), strict=True))
    statuses = sum(ours["status"] != theirs["status"] for ours, theirs in pairs)
    with_gaze = [pair for pair in pairs if all(row["x_px"] for row in pair)]
    distances_px = [math.dist(*([float(row["x_px"]), float(row["y_px"])] for row in pair)) for pair in with_gaze]
    worst = max(px / float(ours["radius95_px"]) for px, (ours, _) in zip(distances_px, with_gaze, strict=True))
    click.echo(
        f"{capture.name}: {statuses} of {len(pairs)} statuses differ. Gaze differs by a median of"
        f" {statistics.median(distances_px):.2f} px, and at most {max(distances_px):.2f} px, {worst:.1%} of its radius"
    )
    return not statuses and worst <= MAX_SHARE_OF_RADIUS


def boot(root: Path) -> bool:
    (kernel,) = root.glob("boot/vmlinuz-*")
    version = kernel.name.removeprefix("vmlinuz-")
    run("depmod", "--basedir", root, version)
    run("chown", "-R", f"{SERVICE_ID}:{SERVICE_ID}", root / "var/cache/gazeedge")
    initrd, device_tree = _initrd(root, version), _device_tree(root, version)
    image = qemu.prepare(root, "leds", led_pins=list(DEFAULT_LED_PINS))
    # The first is how a Pi's own kernel behaves. QEMU lacks the power controller that the second would probe.
    # The rest only shorten the boot.
    options = "pinctrl_bcm2835.persist_gpio_outputs=1 initcall_blacklist=bcm2835_power_driver_init"
    options += " module_blacklist=vc4,dwc2 systemd.mask=ldconfig.service systemd.mask=systemd-hwdb-update.service"
    return qemu.boot(
        image,
        *("qemu-system-aarch64", "-M", "raspi3b", "-serial", "stdio", "-kernel", kernel, "-initrd", initrd),
        *("-dtb", device_tree, "-drive", f"file={image},format=raw,if=sd"),
        *("-append", f"console=ttyAMA0 {options} {qemu.KERNEL_OPTIONS}"),
    )


def _initrd(root: Path, version: str) -> Path:
    """Just enough to reach the SD card."""
    needed = output("modprobe", "--dirname", root, "--set-version", version, "--show-depends", "--all", *_DISK_MODULES)
    initrd = root.with_suffix(".initrd")
    with tempfile.TemporaryDirectory() as scratch:
        for order, module in enumerate(dict.fromkeys(re.findall(r"^insmod (\S+)", needed, re.MULTILINE))):
            Path(scratch, f"{order:02}.ko").write_bytes(lzma.decompress(Path(module).read_bytes()))
        shutil.copy(root / "usr/bin/busybox", scratch)
        write(Path(scratch), "init", _INIT, 0o755)
        names = "\n".join(path.name for path in Path(scratch).iterdir()).encode()
        initrd.write_bytes(subprocess.check_output(["cpio", "--quiet", "-o", "-H", "newc"], input=names, cwd=scratch))
    return initrd


def _device_tree(root: Path, version: str) -> Path:
    """With the board's revision, which the firmware would add, and the first serial port free of Bluetooth."""
    tree = root.with_suffix(".dtb")
    shutil.copy(next(root.glob(f"usr/lib/**/*{version}/**/bcm2837-rpi-3-b.dtb")), tree)
    run("fdtput", "--auto-path", "--type", "x", tree, "/system", "linux,revision", "a02082")
    run("fdtput", "--remove", tree, "/soc/serial@7e201000/bluetooth")
    return tree
