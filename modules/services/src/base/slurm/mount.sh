#!/bin/sh
# Written by Muster. Mounts those of its volumes and shares that are not mounted, and fails if one cannot be.
awk '$1 !~ /^#/ && $4 ~ /x-muster/ {print $2}' /etc/fstab | sort | while read -r path; do
  mountpoint --quiet "$path" || mount "$path" || exit
done
