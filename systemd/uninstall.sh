#!/bin/bash
# Removes what install.sh made. Packages from apt stay, since other programs may use them.
set -euo pipefail

readonly USAGE="usage: sudo /opt/gazeedge/uninstall.sh [--purge]

Removes the gazeedge-device service. Configuration, pairing and participants' profiles are kept.
  --purge   delete those too, for good"
readonly UNIT=gazeedge-device.service

case "$#:${1-}" in
0:) purge=false ;;
1:--purge) purge=true ;;
1:-h | 1:--help) echo "$USAGE" && exit ;;
*) echo "$USAGE" >&2 && exit 1 ;;
esac
if ((EUID != 0)); then
    echo "This needs root. Run it with sudo." >&2
    exit 1
fi

# First, while the command that switches the LEDs off is still there.
if [[ -e /etc/systemd/system/$UNIT ]]; then
    systemctl disable --now "$UNIT"
    rm "/etc/systemd/system/$UNIT"
    systemctl daemon-reload
fi
rm -rf /opt/gazeedge /var/cache/gazeedge /usr/local/bin/gazeedge-device

if $purge; then
    rm -rf /var/lib/gazeedge /etc/gazeedge "/etc/systemd/system/$UNIT.d"
    if id gazeedge &>/dev/null; then
        userdel gazeedge
    fi
    echo "Removed the service, its configuration, its pairing and every profile."
else
    echo "Removed the service. Kept /etc/gazeedge, /var/lib/gazeedge (pairing and profiles) and the user gazeedge."
    echo "To delete those too, run from a checkout: sudo systemd/uninstall.sh --purge"
fi
