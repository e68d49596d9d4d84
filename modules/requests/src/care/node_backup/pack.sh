# Prints a tar file of the cluster's state. $1 is the state volume's folder, $2 the backup's header, and $3 any option of tar.
# shellcheck shell=sh
set -eu
umask 077
cd "$1"
[ -e muster/secrets.json ] || { echo "the state volume is not mounted, or has no secrets yet" >&2; exit 1; }
[ ! -e slurm.restored ] || { echo "a restore is not finished; run site.yml first" >&2; exit 1; }
exec 9<.
flock 9
rm -rf "$1/backup.new" /var/lib/muster-backup.new
# The copy goes where there is more room, so that a full volume can still be backed up.
free() { df --output=avail "$1" | tail -n 1; }
if [ "$(free .)" -gt "$(free /var/lib)" ]; then
  stage=$1/backup.new how=--link
else
  stage=/var/lib/muster-backup.new how=--reflink=auto
fi
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage/muster"
printf '%s\n' "$2" >"$stage/header"

# A cluster that never had Slurm has neither.
if [ -e slurm ] || [ -e mariadb ]; then
  # slurmctld writes its state within five seconds. Copied after that, it knows every job that the dump does.
  sleep 6 &
  mkdir "$stage/mariadb"
  mariadb-dump --single-transaction --add-drop-database --databases slurm_acct_db >"$stage/mariadb/restore.sql"
  wait
  # slurmctld replaces its files and never writes into them, so links are a copy. A job's may go meanwhile.
  copy() { cp --archive --force $how slurm "$stage"; }
  copy || copy || copy
fi
cp --archive muster/*.json "$stage/muster"
for part in zenith portal/caddy; do
  [ ! -e $part ] || cp --archive --parents $part "$stage"
done
cd "$stage"
tar --create --sort=name ${3+"$3"} header ./*/
