"""Reads the whole inventory once, for the deploy binary. Nothing is judged here."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError

from ansible_collections.muster.hpc.plugins.plugin_utils import cache, internals
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import encode
from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment
from ansible_collections.muster.hpc.plugins.plugin_utils.rendering import Renderer


def gather(
    templar: Any,
    task_vars: Mapping[str, Any],
    environment: Environment,
    groups: list[str],
    variables: list[str],
    most_hosts: int,
) -> dict[str, Any]:
    hostvars = task_vars["hostvars"]
    inventory = internals.inventory_of(hostvars)
    present = [inventory.groups[name] for name in groups if name in inventory.groups]
    members = {host.name: host for group in present for host in group.get_hosts()}
    hosts, renderer = {}, Renderer(templar)
    variable_names: dict[str, str] = {}
    too_many = len(members) if len(members) > most_hosts else None
    for name, host in () if too_many else members.items():
        # This process is a fork, so the playbook's own inventory keeps them.
        cache.remove_from(host.vars)
        own = hostvars.raw_get(name)
        for variable in own:
            variable_names.setdefault(variable, name)
        # Not through `hostvars`, where Ansible 2.15 leaves a template that fails as its text.
        rendered = _rendered(renderer, {**own, "hostvars": hostvars}, variables)
        hosts[name] = {"groups": [group.name for group in host.get_groups()], **rendered}
    parsed = {os.path.abspath(source) for source in internals.parsed_sources(hostvars)}
    limited = [host.name for host in inventory.get_hosts("all", ignore_restrictions=True) if host.name in members]
    return {
        "environment_folder": str(environment.folder),
        "generated_file": str(environment.generated_file),
        "inventory": {
            "environment": environment.folder.name,
            "unparsed": [str(path) for path in environment.inventory_files() if str(path) not in parsed],
            "hosts": hosts,
            "too_many": too_many,
            "groups": {} if too_many else inventory.get_groups_dict(),
            "variable_files": list(environment.variable_files()),
            "children": {group.name: [child.name for child in group.child_groups] for group in present},
            "variable_names": variable_names,
            "limit": limited if task_vars.get("ansible_limit") else None,
        },
    }


def _rendered(renderer: Renderer, own: Mapping[str, Any], variables: list[str]) -> dict[str, Any]:
    values, unreadable = {}, {}
    for name in variables:
        if name in own:
            try:
                if renderer.is_plain(own[name]):
                    values[name] = own[name]
                    continue
                values[name] = renderer.render_whole(own[name], own)
                # A vaulted value fails only when it is read.
                encode(values[name])
            except AnsibleError as error:
                values.pop(name, None)
                unreadable[name] = str(error)
    return {"vars": values, "unreadable": unreadable}
