# shellcheck shell=bash
# Written by Muster. Keeps room for Slurm on the state volume. When the volume runs low, it stops the services that
# store metrics and logs there, and deletes the reserve. When there is room again, it undoes both.
# The arguments: `once` or `always`, the reserve's path and size, the room that it takes to set it aside, and the file
# whose presence keeps those services from starting.
set -u
reserve=$2 size=$3 room=$4 flag=$5
volume=${reserve%/*}

hold_back() {
  [ "$(stat --format=%s "$reserve" 2>/dev/null)" = "$size" ] || fallocate --length="$size" "$reserve" || return
  [ -e "$flag" ] || return
  echo "The state volume has room again. Metrics and logs are stored again."
  rm "$flag"
  for unit in prometheus rsyslog; do
    ! systemctl --quiet is-enabled "$unit" 2>/dev/null || systemctl start --no-block "$unit"
  done
}

give_up() {
  [ -e "$reserve" ] || [ ! -e "$flag" ] || return
  echo "<2>The state volume is nearly full. The rest is kept for Slurm, and no metrics or logs are stored."
  touch "$flag"
  # They stop first, or they would take the reserve too.
  timeout 20 systemctl stop prometheus syslog.socket rsyslog 2>/dev/null
  # XFS frees the room of a deleted file only later.
  [ ! -e "$reserve" ] || truncate --size=0 "$reserve"
  rm -f "$reserve"
}

look() {
  local block blocks needed=$room
  mountpoint --quiet "$volume" || return
  read -r block blocks < <(stat --file-system --format='%S %a' "$volume") || return
  [ ! -s "$reserve" ] || needed=$size
  if ((block * blocks >= needed)); then hold_back; else give_up; fi
}

while :; do
  { flock 9 && look; } 9<"$0"
  [ "$1" = always ] || exit 0
  sleep 5
done
