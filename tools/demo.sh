#!/bin/bash
# `up` makes the cluster of environments/local and runs a job on it; `down` removes it with its data.
set -euo pipefail

environment=environments/local
ssh=(ssh -F "$environment/.muster/ssh_config" alice@login-0)
playbook=(ansible-playbook --inventory "$environment/inventory" --extra-vars cluster_auto_approve=true)

if [ "$(id -u)" != 0 ] && ! sudo --reset-timestamp --non-interactive true 2>/dev/null; then
  echo "The nodes are containers, and starting them needs root: give your sudo password as the BECOME password."
  playbook+=(--ask-become-pass)
fi
if [ ! -e "$environment/keys/demo" ]; then
  mkdir -p "$environment/keys"
  ssh-keygen -q -t ed25519 -N '' -C demo -f "$environment/keys/demo"
fi

case $1 in
  up)
    "${playbook[@]}" ansible/provision.yml ansible/site.yml
    echo "Running an MPI job on two nodes, as alice:"
    tar --create --directory "$environment/job" hello.c run.sh | "${ssh[@]}" 'tar --extract && sh run.sh'
    printf '\nThe cluster is up, after %s s. Log in with:\n\n    %s\n\n' "$SECONDS" "${ssh[*]}"
    echo "Leave out alice@ for the admin account. \`make demo-down\` removes the cluster."
    [ "${MUSTER_PROFILE:-}" != demo ] || echo "Its binaries are not optimised. Run \`make setup\` before you make a cluster of your own."
    ;;
  down)
    "${playbook[@]}" ansible/provision.yml --extra-vars 'cluster_state=absent cluster_delete_volumes=all'
    ;;
esac
