#!/bin/bash
# Installs or upgrades the service on 64-bit Raspberry Pi OS, Bookworm or Trixie.
set -euo pipefail
umask 022

readonly USAGE="usage: sudo systemd/install.sh [--models FILE]

Installs or upgrades the gazeedge-device service. Configuration, pairing and profiles are kept.
  --models FILE   take the face models from MediaPipe 0.10.21's wheel instead of downloading it"
HERE=$(dirname "$(realpath "$0")")
readonly HERE PREFIX=/opt/gazeedge UNIT=gazeedge-device.service
readonly PIP=("$PREFIX/venv/bin/python" -I -m pip --no-input --no-cache-dir --disable-pip-version-check)

fail() {
    echo "$1" >&2
    exit 1
}

step() {
    doing=$1
    echo "==> $doing"
}

finish() {
    local status=$?
    rm -rf "$scratch"
    if ((status != 0)); then
        echo "Stopped at: $doing. Configuration, pairing and profiles are safe. Mend the cause and run this again." >&2
    fi
}

read_arguments() {
    models=
    case "$#:${1-}" in
    0:) ;;
    1:-h | 1:--help) echo "$USAGE" && exit ;;
    2:--models)
        [[ -f $2 ]] || fail "$2: no such file"
        models=$(realpath -- "$2")
        ;;
    *) fail "$USAGE" ;;
    esac
}

check_system() {
    ((EUID == 0)) || fail "This needs root. Run it with sudo."
    [[ $(dpkg --print-architecture) == *64 ]] || fail "This needs the 64-bit Raspberry Pi OS, for onnxruntime and Numba."
    /usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
        fail "This needs Python 3.11 or later, as in Raspberry Pi OS Bookworm and Trixie."
}

install_system_packages() {
    local packages
    mapfile -t packages < <(sed -n 's/^# apt: //p' "$HERE/requirements.txt")
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends python3-venv "${packages[@]}"
}

# Prints pip constraints that hold NumPy and SciPy at apt's versions.
system_versions() {
    /usr/bin/python3 -I - <<'PYTHON'
import sys

import cv2, numpy, scipy

for module in (cv2, numpy, scipy):
    if not module.__file__.startswith("/usr/lib/"):
        sys.exit(f"{module.__file__} hides apt's {module.__name__}, which breaks picamera2; remove it with pip")
print(f"numpy=={numpy.__version__}\nscipy=={scipy.__version__}")
PYTHON
}

# From a copy, since a build would leave root's files in the checkout.
build_wheel() {
    system_versions >"$scratch/constraints.txt"
    /usr/bin/python3 -m venv --system-site-packages "$PREFIX/venv"
    mkdir "$scratch/source"
    cp -r "$HERE"/../{pyproject.toml,README.md,LICENSE,gazeedge,firmware_py} "$scratch/source"
    "${PIP[@]}" wheel --quiet --no-deps --wheel-dir "$scratch" "$scratch/source"
}

install_program() {
    if [[ -e /etc/systemd/system/$UNIT ]]; then
        systemctl stop "$UNIT"
    fi
    # The conflicts that pip would report are the host's libraries, which the device does without.
    "${PIP[@]}" install --quiet --only-binary=:all: --no-warn-conflicts \
        --constraint "$scratch/constraints.txt" --requirement "$HERE/requirements.txt"
    "${PIP[@]}" install --quiet --no-deps --force-reinstall "$scratch"/gazeedge-*.whl
    install -m 644 "$HERE/environment" "$PREFIX/environment"
    install -m 755 "$HERE/uninstall.sh" "$PREFIX/uninstall.sh"
    install -m 755 "$HERE/as-service.sh" /usr/local/bin/gazeedge-device
    install -m 755 "$HERE/as-service.sh" "$PREFIX/gazeedge"
}

make_user_and_folders() {
    if ! id gazeedge &>/dev/null; then
        useradd --system --user-group --no-create-home --home-dir /var/cache/gazeedge --shell /usr/sbin/nologin gazeedge
    fi
    usermod --append --groups video,gpio gazeedge
    install -d -m 700 -o gazeedge -g gazeedge /var/lib/gazeedge
    if [[ ! -e /etc/gazeedge/device.toml ]]; then
        install -D -m 644 "$HERE/device.toml" /etc/gazeedge/device.toml
    fi
}

fetch_models() {
    if [[ $models ]]; then
        chmod 755 "$scratch" # the service's user cannot read the administrator's home
        install -m 644 "$models" "$scratch/models.whl"
        "$PREFIX/gazeedge" models fetch --from "$scratch/models.whl"
    else
        "$PREFIX/gazeedge" models fetch || fail "To use that file here, run: sudo $0 --models FILE"
    fi
}

start_service() {
    install -m 644 "$HERE/$UNIT" "/etc/systemd/system/$UNIT"
    systemctl daemon-reload
    systemctl enable "$UNIT"
    systemctl restart "$UNIT" || fail "The service is installed, but did not start. To learn why, run:
  sudo systemctl stop gazeedge-device && sudo gazeedge-device doctor"
}

main() {
    read_arguments "$@"
    check_system
    scratch=$(mktemp -d)
    trap finish EXIT

    step "Installing system packages"
    install_system_packages
    step "Building gazeedge"
    build_wheel
    step "Making the service's user and folders"
    make_user_and_folders
    step "Installing into $PREFIX"
    install_program
    step "Getting the face models"
    fetch_models
    step "Compiling kernels"
    /usr/local/bin/gazeedge-device prepare
    step "Starting the service"
    start_service
    echo "The service is running, and starts on boot. To pair a PC, run: sudo gazeedge-device pair"
}

main "$@"
