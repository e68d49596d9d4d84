"""The action behind the deploy host's modules that answer for one host at a time."""

from __future__ import annotations

from typing import Any

from ansible_collections.muster.hpc.plugins.action.deploy import ActionModule as DeployAction
from ansible_collections.muster.hpc.plugins.plugin_utils import cache
from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import encode
from ansible_collections.muster.hpc.plugins.plugin_utils.delivery import Delivery

Result = dict[str, Any]


class ActionModule(DeployAction):
    BYPASS_HOST_LOOP = False

    def _on_host(self, with_facts: bool) -> Result:
        variables, groups = self._vars, self._vars["group_names"]
        is_node = not {cache.NODES, cache.POOL}.isdisjoint(groups)
        return {
            "name": variables["inventory_hostname"],
            "is_node": is_node,
            "groups": groups,
            "muster_node": None if is_node else self._templar.template(variables.get("muster_node", {})) or None,
            "muster_facts": variables["muster_facts"] if with_facts else None,
            "control": next(iter(variables["groups"].get("control", [])), ""),
            "all_hosts": [] if is_node else variables["groups"]["all"],
        }

    def _on_call(self, request: Result) -> Result:
        """Runs a node's module over the task's own connection."""
        try:
            return Delivery(self, self._vars).run(encode(request))
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
