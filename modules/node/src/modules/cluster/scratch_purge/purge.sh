#!/bin/sh
# Written by Muster. Deletes the files in /scratch that nobody has used for @DAYS@ days, and prints them.
# With --list, it only prints each one's size in bytes, owner and path.
set -eu
mountpoint --quiet /scratch || exit 0
days=@DAYS@
minutes=$((days * 24 * 60))
case ${1-} in
  --list) set -- ;;
  --delete) set -- -delete ;;
  *) echo "Give --list or --delete." >&2 && exit 2 ;;
esac
# A file that was unpacked or moved here has an old time of modification, but a new time of change. Looking into a
# folder counts as reading it, so only an empty one's other times count. Those at the top are users' own, and stay.
exec find /scratch -xdev -ignore_readdir_race -mindepth 1 -mmin "+$minutes" -cmin "+$minutes" \
  \( ! -type d -amin "+$minutes" -o -type d -empty -path '/scratch/*/*' \) -printf '%s %u %p\n' "$@"
