#!/bin/sh
# Written by Muster. Slurm runs it before each task, and sets the variables that it prints.
# A job inherits those of the login session, which name what this node lacks or loses at a logout.
echo "unset XDG_SESSION_ID"
case ${DBUS_SESSION_BUS_ADDRESS-} in
  *=/run/user/*) echo "unset DBUS_SESSION_BUS_ADDRESS" ;;
esac
[ -S "${SSH_AUTH_SOCK-}" ] || echo "unset SSH_AUTH_SOCK"
# The Open MPI of Debian's testing is set to use only loopback, with which no job spans two nodes.
if [ -z "${OMPI_MCA_btl_tcp_if_include-}" ] && grep -qsx btl_tcp_if_include=lo /etc/openmpi/openmpi-mca-params.conf; then
  echo "export OMPI_MCA_btl_tcp_if_include="
fi

sites_scripts() {
  [ -d /usr/local/libexec/muster-scripts.d/task_prolog ] || exit 0
  exec /usr/local/libexec/muster-scripts prolog_task
}
case ${XDG_RUNTIME_DIR-} in
  "" | /run/user/*) ;;
  *) [ ! -d "$XDG_RUNTIME_DIR" ] || sites_scripts ;;
esac
# A /tmp of the job's own belongs to its user, and goes with the job. Elsewhere nothing would remove the folder.
folder=/tmp/.runtime
# shellcheck disable=SC3065,SC3067 # dash and bash have both tests.
if [ -O /tmp ] && [ ! -k /tmp ] && { [ -d $folder ] || /bin/mkdir -m 700 $folder 2>/dev/null || [ -d $folder ]; }; then
  echo "export XDG_RUNTIME_DIR=$folder"
else
  echo "unset XDG_RUNTIME_DIR"
fi
sites_scripts
