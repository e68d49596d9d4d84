"""The ssh command by which Ansible would reach each node, for the deploy binary to start itself."""

from __future__ import annotations

import functools
import os
import shlex
from collections.abc import Mapping
from typing import Any

import ansible.context
from ansible.constants import config
from ansible.playbook.play_context import PlayContext
from ansible.plugins.loader import become_loader, connection_loader

from ansible_collections.muster.hpc.plugins.plugin_utils.variables import HostsVariables, Variables

# Options of Ansible's connection plugin, and what ssh calls them.
OPTIONS = {"port": "Port", "private_key_file": "IdentityFile", "remote_user": "User", "timeout": "ConnectTimeout"}
ONLY_KEYS = ["-o", "KbdInteractiveAuthentication=no", "-o", "PasswordAuthentication=no"]


def routes(variables: HostsVariables, nodes: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    names = [*_ssh_variables(), "muster_cache_dir"]
    found = {}
    for host, values in nodes.items():
        is_made = "ansible_host" in values
        scope = variables.of(host) if is_made or variables.may_have_cache_dir(host) else {}
        given = _rendered(variables, scope, names if is_made else ["muster_cache_dir"])
        found[host] = {"ssh": _command(given) if is_made else ["false"], "cache": given.get("muster_cache_dir")}
    return found


def logins(variables: HostsVariables, hosts: list[str], command_line: PlayContext) -> dict[str, Any]:
    """Ansible's settings for machines that Muster did not make. Nothing is judged here."""
    become_loader.get("sudo", class_only=True)
    names = [
        *_ssh_variables(),
        *config.get_plugin_vars("become", "sudo"),
        "ansible_connection",
        "ansible_become_method",
    ]
    options = {
        "ansible_user": ansible.context.CLIARGS.get("remote_user"),
        "ansible_private_key_file": command_line.private_key_file,
    }
    found = {}
    for host in hosts:
        given = {name: it for name, it in options.items() if it} | _rendered(
            variables, variables.in_inventory(host), names
        )
        found[host] = {
            "connection": given.get("ansible_connection", config.get_config_value("DEFAULT_TRANSPORT")),
            "ssh": _command({"ansible_control_path": "%(directory)s/muster-%%C"} | given),
            "user": _option("remote_user", given) or None,
            "extra_args": _option("ssh_extra_args", given),
            "has_ssh_password": bool(_option("password", given) or command_line.password),
            "become_method": given.get("ansible_become_method", config.get_config_value("DEFAULT_BECOME_METHOD")),
            "become_user": _option("become_user", given, "become", "sudo"),
            "become_password": _option("become_pass", given, "become", "sudo") or command_line.become_pass or None,
        }
    return found


def _ssh_variables() -> list[str]:
    # Loading it is what defines its options.
    connection_loader.get("ssh", class_only=True)
    return list(config.get_plugin_vars("connection", "ssh"))


def _rendered(variables: HostsVariables, scope: Variables, names: list[str]) -> dict[str, Any]:
    return {name: variables.renderer.render(scope[name], scope) for name in names if name in scope}


def _option(name: str, given: dict[str, Any], kind: str = "connection", plugin: str = "ssh") -> str:
    return str(config.get_config_value(name, plugin_type=kind, plugin_name=plugin, variables=given) or "")


def _command(given: dict[str, Any]) -> list[str]:
    option = functools.partial(_option, given=given)
    command = [option("ssh_executable"), *shlex.split(option("ssh_args")), *ONLY_KEYS]
    for name, keyword in OPTIONS.items():
        if value := option(name):
            command += ["-o", f'{keyword}="{os.path.expanduser(value)}"']
    command += shlex.split(option("ssh_common_args")) + shlex.split(option("ssh_extra_args"))
    sockets = os.path.expanduser(option("control_path_dir"))
    os.makedirs(sockets, mode=0o700, exist_ok=True)
    # A hook's tasks then find the connection open.
    return [*command, "-o", f'ControlPath="{option("control_path") % {"directory": sockets}}"', option("host")]
