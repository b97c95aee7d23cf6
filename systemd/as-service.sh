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
exec setpriv --reuid gazeedge --regid gazeedge --init-groups --no-new-privs "/opt/gazeedge/venv/bin/$name" "$@"
