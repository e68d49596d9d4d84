# Starts slurmd again as after a boot, if Slurm has heard of this boot of the node $1 and still waits for one.
# A node that is only slow to register is left alone: it may get its job at any moment, which the restart would end.
# shellcheck shell=sh
booted=$(($(date +%s) - $(cut --delimiter=. --fields=1 /proc/uptime)))
heard=$(SLURM_TIME_FORMAT=%s scontrol --oneliner show node "$1" | sed -n '/POWERING_UP/s/.* BootTime=\([0-9]*\).*/\1/p')
# Both clocks count in whole seconds.
[ "${heard:-0}" -ge $((booted - 3)) ] || exit 0
# For this start alone, since Slurm would take a later one with -b for a crash.
trap 'systemctl unset-environment SLURMD_OPTIONS' EXIT
systemctl set-environment SLURMD_OPTIONS=-b && systemctl restart slurmd
