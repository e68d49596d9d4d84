from __future__ import annotations

DOCUMENTATION = """
name: nodes
short_description: The nodes that a play configures
description:
  - Returns C(muster_nodes), or a pattern of no hosts when the cluster has been removed. It is for a play's C(hosts).
  - It also leaves the pool's hosts out of all later plays, as C(--limit) would.
    Control configures those, so a hook's play for C(compute) must not try to reach them.
author: The Muster authors (!UNKNOWN)
"""

EXAMPLES = """
- name: Reach the nodes
  hosts: "{{ lookup('muster.hpc.nodes') }}"
  tasks:
    - name: Wait for each node
      muster.hpc.node_facts:
"""

RETURN = """
_raw:
  description: A pattern of hosts.
  type: list
  elements: str
"""

from typing import Any

from ansible.plugins.lookup import LookupBase

from ansible_collections.muster.hpc.plugins.plugin_utils import internals
from ansible_collections.muster.hpc.plugins.plugin_utils.cache import NODES, POOL
from ansible_collections.muster.hpc.plugins.plugin_utils.preload import preload

NOBODY = "!all"


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        variables = variables or {}
        groups = variables.get("groups", {})
        # Naming a group that is absent would warn.
        if NODES not in groups:
            return [NOBODY]
        preload()
        # Ansible has no `hostvars` until a play has run.
        if groups.get(POOL) and "hostvars" in variables:
            internals.leave_out_of_later_plays(variables["hostvars"], variables.get("ansible_limit"), POOL)
        return [NODES]
