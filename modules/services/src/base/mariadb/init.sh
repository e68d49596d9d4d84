#!/bin/sh
# Written by Muster. Makes the data directory $1 if there is none; it appears only when it is whole.
set -eu
[ ! -e "$1" ] || exit 0
rm -rf "$1.new"
mariadb-install-db --no-defaults --datadir="$1.new" --skip-test-db --auth-root-socket-user=root >/dev/null
mv "$1.new" "$1"
