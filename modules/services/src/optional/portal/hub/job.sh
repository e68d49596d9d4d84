# The end of a portal job's script. The hub's variables, its token among them, come before it.
# shellcheck shell=bash
chmod 600 .portal.log
export PATH=/opt/muster/jupyter/bin:$PATH SHELL
SHELL=$(getent passwd "$USER" | cut -d: -f7)
XDG_RUNTIME_DIR=$(mktemp --directory)
export XDG_RUNTIME_DIR JUPYTER_RUNTIME_DIR=$XDG_RUNTIME_DIR/jupyter
# With -I, neither a file in the home nor PYTHONPATH can take the place of a library.
port=$(python -I -c 'import socket; print(socket.create_server(("", 0)).getsockname()[1])')
export JUPYTERHUB_SERVICE_URL=http://0.0.0.0:$port$JUPYTERHUB_SERVICE_PREFIX
scontrol update JobId="$SLURM_JOB_ID" Comment="$port"
exec python -I /opt/muster/jupyter/bin/jupyterhub-singleuser
