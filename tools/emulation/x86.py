"""The real installer and the unchanged unit, under real systemd on an emulated PC."""

import shutil
from pathlib import Path

from tools.emulation import debian, qemu
from tools.emulation.debian import GUEST_CHECKOUT, run_inside, write

PACKAGES = "systemd-sysv udev kmod dbus passwd python3 python3-venv ca-certificates linux-image-amd64"
_CONTROL = "Package: {}\nVersion: 99\nArchitecture: all\nMaintainer: gazeedge\nDescription: from its wheel\n"


def install(folder: Path) -> Path:
    """Run `systemd/install.sh` in a chroot. There systemctl enables the unit, and ignores the order to start it."""
    root, ready = folder / "x86", folder / "x86.ready"
    if not ready.exists():
        debian.bootstrap(root, PACKAGES.split(), "--variant=apt")
        run_inside(root, "groupadd", "--system", "gpio")
        for name in debian.PI_LIBRARIES:
            _install_as_package(name, root)
        ready.touch()
    debian.copy_checkout(root)
    run_inside(root, "env", "SYSTEMD_OFFLINE=1", f"/{GUEST_CHECKOUT}/systemd/install.sh")
    return root


def _install_as_package(name: str, root: Path) -> None:
    tree = root / "tmp" / name
    debian.unpack_pi_library(name, tree, "x86_64")
    write(tree, "DEBIAN/control", _CONTROL.format(name))
    debian.run("dpkg-deb", "-Znone", "--build", tree)
    shutil.rmtree(tree)
    run_inside(root, "dpkg", "--install", f"/tmp/{name}.deb")


def boot(root: Path) -> bool:
    image = qemu.prepare(root, "unit", led_pins=[])
    return qemu.boot(
        image,
        *("qemu-system-x86_64", "-cpu", "Nehalem", "-m", 1024, "-serial", "stdio"),
        *("-kernel", root / "vmlinuz", "-initrd", root / "initrd.img", "-drive", f"file={image},format=raw,if=virtio"),
        *("-append", f"root=/dev/vda console=ttyS0 {qemu.KERNEL_OPTIONS}"),
    )
