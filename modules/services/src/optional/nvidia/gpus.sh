#!/bin/bash
# Written by Muster. Makes the devices that gres.conf names. $1 is the number of GPUs, and the rest are the MIG
# instances of each. The driver refuses to undo an instance that a job uses.
set -euo pipefail
gpus=$1
shift
links=/dev/muster-mig

[ ! -e /sys/module/nouveau ] || modprobe --remove nouveau
found=$(nvidia-smi --list-gpus | grep -c ^GPU) || true
((found >= gpus)) || { echo "the driver finds $found of $gpus GPUs; check node_gpus and nvidia_packages" >&2; exit 1; }
nvidia-modprobe --unified-memory --create-nvidia-device-file=0
nvidia-smi --persistence-mode=1 >/dev/null

[ "$(cat $links/made 2>/dev/null)" != "$gpus $*" ] || exit 0
if nvidia-smi --query-gpu=mig.mode.current --format=csv,noheader | grep -q Enabled; then
  # 6 is "there are none".
  nvidia-smi mig --destroy-compute-instance || [ $? = 6 ]
  nvidia-smi mig --destroy-gpu-instance || [ $? = 6 ]
  (($#)) || nvidia-smi --multi-instance-gpu=0
fi
rm -rf $links
mkdir $links
(($# == 0)) || nvidia-smi --multi-instance-gpu=1

link() { # NAME CAPABILITY
  nvidia-modprobe -f "/proc/driver/nvidia/capabilities/${2/\///mig/}/access"
  ln -s "/dev/nvidia-caps/nvidia-cap$(awk -v it="$2/access" '$1 == it {print $2}' /proc/driver/nvidia-caps/mig-minors)" "$links/$1"
}

number=0
for ((minor = 0; minor < gpus && $#; minor++)); do
  # nvidia-smi counts by bus, and the device files by minor number.
  card=$(grep -lE "^Device Minor:\s+$minor$" /proc/driver/nvidia/gpus/*/information | cut -d/ -f6)
  for profile; do
    instance=$(nvidia-smi mig --id="$card" --create-gpu-instance="$profile" --default-compute-instance |
      sed -nE 's/.*created GPU instance ID +([0-9]+).*/\1/p')
    link gi$number "gpu$minor/gi$instance"
    link ci$number "gpu$minor/gi$instance/ci0"
    number=$((number + 1))
  done
done
echo "$gpus $*" >$links/made
