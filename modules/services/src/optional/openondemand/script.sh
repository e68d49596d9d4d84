#!/bin/bash -l
# shellcheck disable=SC2154
cd || exit
export PATH=/opt/muster/jupyter/bin:$PATH
exec python -I -m jupyterlab --no-browser --ip=0.0.0.0 --port="$port" --port-retries=0 --ServerApp.base_url="$JUPYTER_BASE"
