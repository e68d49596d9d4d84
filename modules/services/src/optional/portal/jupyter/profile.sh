# Written by Muster. A login shell resets PATH, and one in the portal is to have the notebooks' Python.
# shellcheck shell=sh
[ -z "${MUSTER_SESSION:-}" ] || PATH=/opt/muster/jupyter/bin:$PATH:$HOME/.local/bin
