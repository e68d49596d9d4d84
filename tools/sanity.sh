#!/bin/bash
# Runs the `ansible-test sanity` that is on the PATH, on an installed copy of the tarball.
set -euo pipefail
shopt -s nullglob

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
tools/dist.sh "$stage" >/dev/null
export HOME=$PWD/.cache/sanity ANSIBLE_COLLECTIONS_PATH=$stage PATH=$PATH:$PWD/.cache/checkers/bin
unset ANSIBLE_CONFIG
cd "$stage"
ansible-galaxy collection install ./*.tar.gz </dev/null >/dev/null
cd ansible_collections/muster/hpc

read -r python ansible pip < <(python -c '
import sys
from ansible.release import __version__
from ansible_test._internal.host_configs import NativePythonConfig
from ansible_test._internal.python_requirements import get_venv_packages
python = "%d.%d" % sys.version_info[:2]
print(python, __version__.rsplit(".", 1)[0], get_venv_packages(NativePythonConfig(version=python))["pip"])')

# ansible-test would download a script that installs pip. It takes one from its cache, and Python has its own.
mkdir -p ~/.ansible/test/cache tests/sanity
echo 'import ensurepip; ensurepip.bootstrap(default_pip=True)' >~/.ansible/test/cache/get_pip_"${pip//./_}".py
{
  printf '%s action-plugin-docs # meta/runtime.yml routes modules to it.\n' plugins/action/*.py
  printf '%s validate-modules:missing-gplv3-license # The licence is Apache-2.0.\n' plugins/{callback,modules,inventory,lookup}/*.{py,yml}
  grep -rlP '^#!(?!/bin/sh$)' modules | sed 's/$/ shebang # A node runs it, as root or from a bare environment./'
} >"tests/sanity/ignore-$ansible.txt"

# It takes whatever is in bin/ for Python.
ansible-test sanity --python "$python" --exclude bin/ "$@" </dev/null
