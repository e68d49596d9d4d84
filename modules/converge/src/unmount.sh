# shellcheck shell=sh
# Unmounts a volume or shares. $1 is `end` if the processes that use them are to be ended, $2 has patterns of the
# volume's device or the shares' mount points or sources, and the other arguments are units that keep the volume busy.
processes=$1 targets=$2
shift 2
cd / || exit

mount_points() { findmnt --noheadings --output TARGET "$found_by" "$target"; }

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
      umount "$@" --recursive "$target" 2>/dev/null && return
      sleep 0.2
    done
  done
  umount "$@" --recursive "$target"
}

unmount_volume() {
  for path in $(mount_points); do
    exportfs -s 2>/dev/null | while read -r folder client; do
      [ "$folder" != "$path" ] || exportfs -u "${client%%(*}:$folder"
    done
  done
  case $processes in
    end) end_users_and_unmount --all-targets ;;
    *) umount --all-targets "$target" ;;
  esac
}

for unit; do systemctl --quiet disable --now "$unit" 2>/dev/null; done
for target in $targets; do
  # The kernel may list a share under another source than it was mounted from.
  case $target in *:/*) target=$(awk -v source="$target" '$1 == source { print $2; exit }' /etc/fstab) ;; esac
  case $target in
    '') ;;
    /dev/*) found_by=--source && [ -b "$target" ] && mount_points >/dev/null && { unmount_volume || { sync; exit 1; }; } ;;
    *) found_by=--mountpoint && mount_points >/dev/null && { end_users_and_unmount || exit 1; } ;;
  esac
done
exit 0
