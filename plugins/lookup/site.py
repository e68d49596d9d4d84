from __future__ import annotations

DOCUMENTATION = """
name: site
short_description: The plays of site.yml
description:
  - Returns a playbook that configures the cluster, and pauses for the environment's hooks and for other makers' roles.
  - It has no play for what the cluster does not use, so that without any of those the run is one task.
author: The Muster authors (!UNKNOWN)
options:
  on_control:
    description: The plays for the nodes that control has launched or rebuilt.
    type: bool
    default: false
"""

EXAMPLES = """
- name: Configure the cluster
  ansible.builtin.import_playbook: "{{ lookup('muster.hpc.site') }}"
"""

RETURN = """
_raw:
  description: The playbook's path.
  type: list
  elements: path
"""

from pathlib import Path
from typing import Any

from ansible.plugins.lookup import LookupBase

from ansible_collections.muster.hpc.plugins.plugin_utils.binaries import COLLECTION
from ansible_collections.muster.hpc.plugins.plugin_utils.environment import Environment
from ansible_collections.muster.hpc.plugins.plugin_utils.hooks import hooks_of
from ansible_collections.muster.hpc.plugins.plugin_utils.playbooks import joined

PARTS = COLLECTION / "playbooks" / "parts"


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: dict[str, Any] | None = None, **kwargs: Any) -> list[str]:
        variables, on_control = variables or {}, kwargs.get("on_control")
        hooks = hooks_of(Environment(variables.get("ansible_inventory_sources", [])), self._loader)

        def makers(group: str) -> list[Path]:
            return [PARTS / f"{group}.yml"] if variables.get("groups", {}).get(group) else []

        pauses = {
            "pre_hook": hooks["pre"],
            "enrolment": makers("freeipa"),
            "post_hook": ([] if on_control else makers("openondemand")) + hooks["post"],
        }
        imports: list[tuple[Path, dict[str, Any]]] = [(path, {}) for path in hooks["first"] if not on_control]
        since = ""
        for pause, playbooks in pauses.items():
            if playbooks:
                imports.append((PARTS / "converge.yml", {"converge_from": since, "converge_until": pause}))
                imports += [(path, {}) for path in [PARTS / "hand_over.yml", *playbooks]]
                since = pause
        imports.append((PARTS / "converge.yml", {"converge_from": since, "converge_until": ""}))
        return [str(joined(imports))]
