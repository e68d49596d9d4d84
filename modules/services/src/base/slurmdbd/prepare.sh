#!/bin/bash
# Written by Muster. Runs before slurmdbd, which converts the database for good. $1 is the state volume's folder.
set -euo pipefail
umask 077
cd "$1"
mountpoint --quiet .

if [ -e mariadb/restore.sql ]; then
  mariadb <mariadb/restore.sql
  rm mariadb/restore.sql
fi

now=$(slurmdbd -V | awk '{print $NF}')
last=$(cat slurmdbd/version 2>/dev/null || true)
[ "$now" != "$last" ] || exit 0
mkdir -p slurmdbd
if [ -n "$(mariadb --skip-column-names --execute='SHOW TABLES' slurm_acct_db)" ]; then
  kept=slurmdbd/before-$now-$(date --utc +%Y%m%d-%H%M%S)
  rm -rf slurmdbd/new
  mkdir slurmdbd/new
  mariadb-dump --single-transaction --add-drop-database --databases slurm_acct_db | gzip >slurmdbd/new/database.sql.gz
  # A slurmctld that runs may remove a job's files meanwhile.
  [ ! -e slurm ] || tar --create --gzip --ignore-failed-read --file=slurmdbd/new/slurm.tar.gz slurm || [ $? = 1 ]
  sync --file-system .
  mv slurmdbd/new "$kept"
fi
echo "$now" >slurmdbd/version
