#!/bin/bash
# Runs the program of this file's name as the service's user, with its groups and environment. Installed as
# /usr/local/bin/gazeedge-device, so that `pair` and `doctor` see the service's state and leave nothing of root's in it.
set -euo pipefail

name=${0##*/}
if ((EUID != 0)); then
    echo "This needs the service's files. Run: sudo $name $*" >&2
    exit 1
fi

set -a
# shellcheck source=systemd/environment
source /opt/gazeedge/environment
set +a
umask 077
install -d -m 700 -o gazeedge -g gazeedge "$HOME"
cd "$HOME" # lgpio needs a working directory that it can write to
as_service=(setpriv --reuid gazeedge --regid gazeedge --init-groups --no-new-privs)
if [[ ! "$name ${1-}" =~ ^gazeedge-device\ (run|doctor|capture)$ ]]; then
    exec "${as_service[@]}" "/opt/gazeedge/venv/bin/$name" "$@"
fi

# These light the LEDs, and a Pi keeps a pin driven after its process has crashed or been killed.
status=0
"${as_service[@]}" "/opt/gazeedge/venv/bin/$name" "$@" || status=$?
if ((status > 128)); then
    "${as_service[@]}" /opt/gazeedge/venv/bin/python -I -m firmware_py.switch_off || true
fi
exit "$status"
