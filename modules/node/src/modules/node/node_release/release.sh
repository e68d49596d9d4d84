# shellcheck shell=bash
# The parts of a release that no module of Muster's would do: `stop` comes first, and `remove` last.
set -euo pipefail
shopt -s nullglob
part=$1 originals=$2 gate=$3 own_name=$4
system=/etc/systemd/system
daemons=(slurmd sackd slurmctld slurmdbd munge)
[ ! -e $system/mariadb.service.d/muster.conf ] || daemons+=(mariadb)

stop() {
  local unit
  for unit in "$system"/muster-*.{timer,socket,path,service} "${daemons[@]}"; do
    systemctl --quiet disable --now "${unit##*/}" 2>/dev/null || true
  done
  rm -f "$gate"
  # A disk stays mounted, by a line that is no longer Muster's.
  sed -i -E '/^([^ ]+) \1 /!s/,x-muster\.volumes / /' /etc/fstab
}

remove() {
  sed -i "\|file=$gate|d" /etc/pam.d/sshd
  # Where sshd can use no other PAM service, its own includes Muster's.
  ! grep -q sshd-jobs /etc/pam.d/sshd || cp -a "$originals/etc/pam.d/sshd" /etc/pam.d/
  rm -f "$originals/etc/pam.d/sshd"
  rm -rf "$system"/muster-* "$system"/*.d/{,*-}muster*.conf /etc/{systemd,mysql,security,ssh,apt}/*.d/{,*-}muster* \
    /etc/{sudoers,tmpfiles,sysctl,logrotate,exports,nfs.conf,profile,my.cnf,pam}.d/{,*-}muster* /etc/mysql/muster* \
    /etc/ssh/muster_* /etc/pam.d/sshd-jobs /usr/local/libexec/muster-* /usr/local/bin/muster /var/cache/muster \
    /etc/munge/munge.key /etc/slurm/* /var/lib/slurm/slurmd/conf-cache /run/slurm/conf
  rm -f /etc/apt/apt.conf.d/99muster-* /etc/needrestart/conf.d/muster.conf
  for flag in /etc/apparmor.d/force-complain/*; do ! grep -qs Muster "$flag" || rm "$flag"; done
  # By that of the users, a later cluster knows whom the release has locked.
  find /etc/muster -mindepth 1 ! -name machine.json ! -name basic_users.json -delete
  # Its settings name control. Debian keeps its own in /usr/share.
  [ ! -e /usr/share/chrony/chrony.conf ] || cp /usr/share/chrony/chrony.conf /etc/chrony/
  if [ -d "$originals/etc" ]; then cp -a "$originals"/etc/* /etc/; fi
  [ -z "$own_name" ] || grep -qxF -- "$own_name" /etc/hosts || printf '%s\n' "$own_name" >>/etc/hosts
  systemctl daemon-reload
  systemctl --quiet reset-failed 'muster-*' 'slurm*' || true
  for unit in chrony chronyd; do systemctl try-restart $unit 2>/dev/null || true; done
  /usr/sbin/sshd -t
  systemctl reload ssh 2>/dev/null || systemctl reload sshd
}

"$part"
