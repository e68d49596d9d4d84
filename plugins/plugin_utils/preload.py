"""Ansible forks a process for each task of each host. What is loaded before that is loaded once."""

from __future__ import annotations

from contextlib import suppress
from functools import cache

from ansible.errors import AnsibleError
from ansible.plugins import loader

from ansible_collections.muster.hpc.plugins.plugin_utils.delivery import hashes_of_builds

PLUGINS = [
    (loader.action_loader, ["muster.hpc.node", "muster.hpc.node_patiently", "muster.hpc.deploy_for_host"]),
    (loader.lookup_loader, ["muster.hpc.template", "ansible.builtin.template", "ansible.builtin.file"]),
    (loader.connection_loader, ["ssh"]),
    (loader.become_loader, ["sudo"]),
    (loader.shell_loader, ["sh"]),
]


@cache
def preload() -> None:
    for plugins, names in PLUGINS:
        for name in names:
            plugins.get(name, class_only=True)
    # The task that needs the binaries says what is wrong with them.
    with suppress(AnsibleError):
        hashes_of_builds()
