#!/bin/bash
# Written by Muster. Gives a directory user a home and a Slurm account.
# Standard input has the user's name in a munge credential of root's.
set -euo pipefail
read -r -t 10 -n 4096 credential
{ read -r _ _ sender; read -r; name=$(cat); } < <(unmunge --keys=UID <<<"$credential")
[ "$sender" = "(0)" ]

IFS=: read -r name _ _ _ _ home _ < <(getent --service=sss passwd -- "$name")
[[ $name =~ ^[[:alnum:]_][[:alnum:]_.@-]*$ ]]
exec 9>/run/muster-homes.lock
flock 9
homes=$(/usr/local/bin/muster homes)
if [[ $home = "$homes"/* && ! -e $home ]] && mountpoint --quiet "$homes"; then
  mkhomedir_helper "$name" 0077
  # Under SELinux, what a service makes has the label of /home itself, with which sshd reads no key.
  ! selinuxenabled 2>/dev/null || restorecon -R -- "$home"
fi
systemctl --quiet is-enabled slurmdbd 2>/dev/null || exit 0
is_known() { [ -n "$(sacctmgr --noheader show association "User=$name")" ]; }
# The user may have joined an account's group since the last run. One whose home is elsewhere is not found that way.
is_known || /usr/local/bin/muster members >&2 || true
is_known || sacctmgr --immediate --quiet add user "Name=$name" Account=users
