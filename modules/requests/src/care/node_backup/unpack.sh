# Puts the tar file on standard input in place of the state in the folder $1, which is set aside as $2. $3 is any option of tar.
# shellcheck shell=sh
set -eu
umask 077
cd "$1"
mountpoint --quiet . || { echo "the state volume is not mounted at $1" >&2; exit 1; }
rm -rf restore.new
trap 'rm -rf restore.new' EXIT
mkdir restore.new
# Owners go by name; where a package has yet to make one, its role hands the files over.
tar --extract ${3+"$3"} --same-owner --directory=restore.new
rm restore.new/header
# No slurmctld finds it under this name. The module slurm_conf gives it the usual one, once its jobs are held.
[ ! -e restore.new/slurm ] || mv restore.new/slurm restore.new/slurm.restored

# Control must not mend itself into what it was before.
rm -f /etc/muster/manifest.json
for unit in muster-drift muster-backup.timer muster-backup muster-agent jupyterhub muster-directory muster-restore slurmctld slurmdbd mariadb; do
  # One that waits to start again must stop too.
  systemctl stop "$unit" 2>/dev/null || ! systemctl --quiet is-active "$unit"
done
# The secrets go last and come last: while they are missing beside other state, site.yml stops.
mkdir "$2"
for part in slurm slurm.restored mariadb zenith portal slurmdbd muster; do
  [ ! -e "$part" ] || mv "$part" "$2"
done
for part in slurm.restored mariadb zenith portal muster; do
  [ ! -e "restore.new/$part" ] || mv "restore.new/$part" .
done
rmdir restore.new
sync --file-system .
rmdir "$2" 2>/dev/null || echo "$1/$2"
