"""The ssh command by which Ansible would reach each node, for the deploy binary to start itself."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from typing import Any

from ansible.constants import config
from ansible.plugins.loader import connection_loader

from ansible_collections.muster.hpc.plugins.plugin_utils.variables import HostsVariables

# Options of Ansible's connection plugin, and what ssh calls them.
OPTIONS = {"port": "Port", "private_key_file": "IdentityFile", "remote_user": "User", "timeout": "ConnectTimeout"}
ONLY_KEYS = ["-o", "KbdInteractiveAuthentication=no", "-o", "PasswordAuthentication=no"]


def routes(variables: HostsVariables, nodes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    # Loading it is what defines its options.
    connection_loader.get("ssh", class_only=True)
    names = [*config.get_plugin_vars("connection", "ssh"), "muster_cache_dir"]
    found = {}
    for host, values in nodes.items():
        scope = variables.of(host)
        given = {name: variables.render(scope[name], scope) for name in names if name in scope}
        ssh = _command(given) if "ansible_host" in values else ["false"]
        found[host] = {"ssh": ssh, "cache": given.get("muster_cache_dir")}
    return found


def _command(given: dict[str, Any]) -> list[str]:
    def option(name: str) -> str:
        return str(config.get_config_value(name, plugin_type="connection", plugin_name="ssh", variables=given) or "")

    command = [option("ssh_executable"), *shlex.split(option("ssh_args")), *ONLY_KEYS]
    for name, keyword in OPTIONS.items():
        if value := option(name):
            command += ["-o", f'{keyword}="{os.path.expanduser(value)}"']
    command += shlex.split(option("ssh_common_args")) + shlex.split(option("ssh_extra_args"))
    sockets = os.path.expanduser(option("control_path_dir"))
    os.makedirs(sockets, mode=0o700, exist_ok=True)
    # A hook's tasks then find the connection open.
    return [*command, "-o", f'ControlPath="{option("control_path") % {"directory": sockets}}"', option("host")]
