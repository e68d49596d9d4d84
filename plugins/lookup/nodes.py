from __future__ import annotations

DOCUMENTATION = """
name: nodes
short_description: The nodes that a play configures
description:
  - Returns C(muster_nodes), or a pattern of no hosts when the cluster has been removed. It is for a play's C(hosts).
  - It also leaves the pool's hosts out of all later plays, as C(--limit) would.
    Control configures those, so a hook's play for C(compute) must not try to reach them.
options:
  _terms:
    description:
      - Only the nodes that run one of these services, since even a task that is skipped costs each host a process.
      - C(unprepared) stands for the nodes whose facts say so.
      - C(slurm_programs) stands for all nodes, when Slurm's settings may name a program that they lack.
      - One other node comes too, and must skip the tasks. Ansible ends the run when all of a play's hosts fail.
    type: list
    elements: str
  outside_limit:
    description: The nodes in service that C(--limit) leaves out. The next use of this lookup restores the limit.
    type: bool
    default: false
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

from ansible_collections.muster.hpc.plugins.plugin_utils.cache import NODES, POOL
from ansible_collections.muster.hpc.plugins.plugin_utils.preload import preload

NOBODY = "!all"
LIMIT = "_muster_limit"


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        groups, hostvars = (variables or {}).get("groups", {}), (variables or {}).get("hostvars")
        # Naming a group that is absent would warn.
        if NODES not in groups:
            return [NOBODY]
        preload()
        # Ansible has none until a play has run.
        if hostvars is None:
            return [NOBODY if kwargs.get("outside_limit") else NODES]
        inventory = hostvars._inventory
        if limit := vars(inventory).pop(LIMIT, None):
            inventory.subset(limit)
        if groups.get(POOL) and f"!{POOL}" not in (inventory._subset or []):
            inventory.subset([*(inventory._subset or ["all", "localhost"]), f"!{POOL}"])
        if not terms and not kwargs.get("outside_limit"):
            return [NODES]
        nodes = [host.name for host in inventory.get_hosts(NODES, ignore_restrictions=True)]
        if terms == ["slurm_programs"]:
            return [NODES if _may_name_programs(nodes, hostvars) else NOBODY]
        chosen = _running(set(terms), nodes, hostvars) if terms else _outside_limit(nodes, hostvars)
        return [",".join(chosen) or NOBODY]


def _running(services: set[str], nodes: list[str], hostvars: Any) -> list[str]:
    def runs_one(name: str) -> bool:
        own = hostvars.raw_get(name)
        is_unprepared = "unprepared" in services and own.get("muster_facts", {}).get("unprepared", False)
        return is_unprepared or not services.isdisjoint(own["muster_node"]["services"])

    chosen = dict.fromkeys(filter(runs_one, nodes))
    bystander = [name for name in nodes if name not in chosen][:1]
    return [*chosen, *bystander] if chosen else []


def _may_name_programs(nodes: list[str], hostvars: Any) -> bool:
    for name in nodes:
        own = hostvars.raw_get(name)
        cluster, files = own.get("muster_cluster", {}), own.get("slurm_files")
        # Control's own runs do not work out the configuration.
        if cluster.get("on_control"):
            return not {"slurm_config", "slurm_plugstack"}.isdisjoint(hostvars.raw_get(cluster["control"]))
        # A node that has failed may not have the result.
        if files:
            return bool(files.get("names_programs"))
    return False


def _outside_limit(nodes: list[str], hostvars: Any) -> list[str]:
    cluster = hostvars.raw_get(nodes[0]).get("muster_cluster", {}) if nodes else {}
    outside = [str(name) for name in cluster.get("outside_limit", [])]
    if outside:
        for name in outside:
            hostvars._variable_manager.set_nonpersistent_facts(name, {"muster_cluster": cluster})
        vars(hostvars._inventory)[LIMIT] = hostvars._inventory._subset
        hostvars._inventory.subset(None)
    return outside
