# The end of a portal job's script. The hub's variables, its token among them, come before it.
# It runs twice: as Slurm starts it, and again once the user's shell files have been read.
# The job's comment tells the hub how far it has got. states.py reads it.
# shellcheck shell=bash
jupyter=/opt/muster/jupyter
export PATH=$jupyter/bin:$PATH:/usr/local/bin:/usr/bin:/bin
tell() { scontrol update JobId="$SLURM_JOB_ID" Comment="$1"; }

if [ "$1" != serve ]; then
  XDG_RUNTIME_DIR=$(mktemp --directory)
  export XDG_RUNTIME_DIR
  umask 077
  if dd if=/dev/zero of=.portal.log bs=256K count=1 conv=fsync status=none && chmod 600 .portal.log; then
    exec &>.portal.log
  else
    rm --force .portal.log
    export MUSTER_HOME_IS_FULL=yes
    # X cannot start without a home to write to.
    [ "$MUSTER_SESSION" != desktop ] || { tell home-is-full; exit 1; }
  fi
  umask 022
  if [ "$MUSTER_PLAIN$MUSTER_HOME_IS_FULL" ]; then
    export JUPYTER_CONFIG_DIR=$XDG_RUNTIME_DIR/config JUPYTER_DATA_DIR=$XDG_RUNTIME_DIR/data IPYTHONDIR=$XDG_RUNTIME_DIR/ipython
  fi
  tell shell-files
  # shellcheck disable=SC2016 # The inner shell expands it.
  again='exec /bin/bash "$0" serve'
  [ "$MUSTER_PLAIN" ] || exec bash --login -c "$again" "$0"
  exec bash -c ". /etc/profile; $again" "$0"
fi

tell loading
SHELL=$(getent passwd "$USER" | cut -d: -f7)
export SHELL MUSTER_SERVER=$$ JUPYTER_RUNTIME_DIR=$XDG_RUNTIME_DIR/jupyter
# With -I, neither a file in the home nor PYTHONPATH can take the place of a library.
port=$(python -I -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
export JUPYTERHUB_SERVICE_URL=http://0.0.0.0:$port$JUPYTERHUB_SERVICE_PREFIX
{
  until (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do sleep 0.1; done
  until tell "$port"; do sleep 1; done
} &
exec python -I $jupyter/bin/jupyterhub-singleuser
