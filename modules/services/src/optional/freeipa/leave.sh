#!/bin/sh
# Ends the node's enrolment in FreeIPA. It runs when the node has left the group freeipa.
set -eu

status=0
if [ -e /etc/ipa/default.conf ]; then
  # It also works when the server cannot be reached. The status 2 means that the node is not enrolled.
  ipa-client-install --uninstall --unattended || status=$?
fi

# The uninstaller leaves sssd running on some nodes, and the users must be shut out even if it has failed.
if systemctl cat sssd.service >/dev/null 2>&1; then
  systemctl --quiet disable --now sssd.service
fi
rm -f /var/lib/sss/mc/*

[ "$status" = 0 ] || [ "$status" = 2 ]
