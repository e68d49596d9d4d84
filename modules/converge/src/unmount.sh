# shellcheck shell=sh
# Unmounts a volume. $1 is `end` if the processes that use it are to be ended, $2 has patterns of its device, and the
# other arguments are units that keep it busy.
processes=$1 devices=$2
shift 2
cd / || exit

mount_points() { findmnt --noheadings --output TARGET --source "$device"; }

signal_users() {
  for path in $(mount_points); do
    find /proc/[0-9]*/cwd /proc/[0-9]*/exe /proc/[0-9]*/fd -maxdepth 1 \( -lname "$path" -o -lname "$path/*" \)
    grep -lF " $path/" /proc/[0-9]*/maps
  done | cut -d/ -f3 | sort -u | grep -vx 1 | xargs -r kill -s "$1"
} 2>/dev/null

end_users_and_unmount() {
  for signal in TERM KILL KILL; do
    signal_users $signal
    for _ in $(seq 25); do
      umount --all-targets --recursive "$device" 2>/dev/null && return
      sleep 0.2
    done
  done
  umount --all-targets --recursive "$device"
}

for unit; do systemctl --quiet disable --now "$unit" 2>/dev/null; done
for device in $devices; do
  if [ -b "$device" ] && mount_points >/dev/null; then
    for path in $(mount_points); do
      exportfs -s 2>/dev/null | while read -r folder client; do
        [ "$folder" != "$path" ] || exportfs -u "${client%%(*}:$folder"
      done
    done
    case $processes in
      end) end_users_and_unmount ;;
      *) umount --all-targets "$device" ;;
    esac || { sync; exit 1; }
  fi
done
