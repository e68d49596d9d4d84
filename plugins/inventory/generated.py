from __future__ import annotations

DOCUMENTATION = """
name: generated
short_description: Give hosts the addresses and ids that Muster found for them
description:
  - Reads C(zz-muster.yml), which every Muster playbook writes into the environment's inventory folder, and
    C(.muster/hosts.json) in the environment.
  - They are a cache, which only adds variables to hosts that other sources define, and puts them in the groups
    C(muster_nodes), C(muster_control) and C(muster_pool).
author: The Muster authors (!UNKNOWN)
"""

import contextlib
import json
from pathlib import Path
from typing import Any

from ansible.plugins.inventory import BaseInventoryPlugin

from ansible_collections.muster.hpc.plugins.plugin_utils import cache as cached
from ansible_collections.muster.hpc.plugins.plugin_utils.environment import folder_of


class InventoryModule(BaseInventoryPlugin):
    NAME = "muster.hpc.generated"

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        _comment, text = Path(path).read_text(encoding="utf-8").split("\n", 1)
        # Format 1 has the hosts itself.
        hosts = json.loads(text).get("hosts", {})
        with contextlib.suppress(FileNotFoundError):
            hosts = hosts or json.loads((folder_of(Path(path)) / ".muster/hosts.json").read_bytes())
        # Of stacked environments, only the last has the cluster.
        for group in cached.GROUPS:
            inventory.add_group(group)
            for host in list(inventory.groups[group].hosts):
                inventory.groups[group].remove_host(host)
        for name, resolved in hosts.items():
            if host := inventory.hosts.get(name):
                for variable, value in cached.additions(host.vars, resolved).items():
                    # Not `set_variable`, which would merge a mapping with an earlier environment's.
                    host.vars[variable] = cached.as_text(value)
                for group in cached.groups_of(resolved):
                    inventory.add_child(group, name)
